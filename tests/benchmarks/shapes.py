"""Models of many shapes, as `(P, R, discount)` with sparse `(S * A, S)` rows."""

import numpy as np
import scipy.sparse as sp
import scipy.stats


def arrays(successors, weights, rewards, discount):
    """Build from `(S, A, width)` successors, and weights that broadcast to them."""
    n_states, n_actions, width = successors.shape
    weights = np.broadcast_to(weights, successors.shape).reshape(-1, width)
    start = np.arange(0, successors.size + 1, width, dtype=np.int32)
    P = sp.csr_array(
        (
            (weights / weights.sum(1, keepdims=True)).ravel(),
            successors.ravel().astype(np.int32),
            start,
        ),
        shape=(n_states * n_actions, n_states),
    )
    P.sum_duplicates()
    P.eliminate_zeros()
    return P, np.broadcast_to(rewards, (n_states, n_actions)).astype(float), discount


def garnet(n_states, n_actions, width, discount, seed=0):
    """Random rows and rewards. With `width == n_states` the rows are dense."""
    rng, shape = np.random.default_rng(seed), (n_states, n_actions, width)
    successors = rng.integers(n_states, size=shape) if width < n_states else np.indices(shape)[2]
    return arrays(successors, rng.exponential(size=shape), rng.random(shape[:2]), discount)


def blind(n_states, n_actions, width, discount, seed=0):
    """A garnet whose rewards say nothing about the best action."""
    P, R, _ = garnet(n_states, n_actions, width, discount, seed)
    return P, R[:, :1].repeat(n_actions, 1), discount


def inventory(capacity, most_ordered, discount, seed=0):
    """Stock and orders against random demand: banded, with actions that nearly tie."""
    a, b = 2 + np.random.default_rng(seed).random(2)
    stock, order, demand = np.indices((capacity, most_ordered, most_ordered))
    p = scipy.stats.betabinom.pmf(np.arange(most_ordered), most_ordered - 1, a, b)
    held = np.minimum(stock + order, capacity - 1)
    left = np.maximum(held - demand, 0)
    profit = 3 * (held - left) - order - 5 * (order > 0) - 0.02 * held
    return arrays(left, p, profit @ p / most_ordered, discount)


def lake(size, discount, seed=0, holes=0.02):
    """A slippery grid with absorbing holes, and a goal in the far corner."""
    state, action, slip = np.indices((size * size, 4, 3))
    turn = 1j ** (action + slip - 1)
    row = (state // size + turn.imag.round().astype(int)).clip(0, size - 1)
    column = (state % size + turn.real.round().astype(int)).clip(0, size - 1)
    stuck = np.random.default_rng(seed).random(size * size) < holes
    stuck[[0, -2, -1]] = False, False, True
    successors = np.where(stuck[state], state, row * size + column)
    return arrays(
        successors, 1.0, ((successors == size * size - 1) & ~stuck[state]).mean(2), discount
    )


def river(length, discount, seed=0):
    """A long slow chain: swim against the current for a large reward, or drift to a small one."""
    state, _, move = np.indices((length, 2, 3))
    rewards = np.zeros((length, 2))
    rewards[0, 0], rewards[-1, 1] = 0.005, 1.0
    weights = np.array([[1.0, 0.0, 0.0], [0.05, 0.6, 0.35]])
    return arrays((state + move - 1).clip(0, length - 1), weights, rewards, discount)


def queue(length, discount, seed=0):
    """A queue near its capacity, where faster service costs more."""
    state, _, move = np.indices((length, 4, 3))
    rate = np.array([0.2, 0.3, 0.35, 0.5])
    weights = np.stack([rate, 0.7 - rate, np.full(4, 0.3)], axis=1)
    rewards = -state[..., 0] / length - rate**2
    return arrays((state + move - 1).clip(0, length - 1), weights, rewards, discount)


def periodic(period, per_phase, discount, seed=0):
    """States in phases, each of which leads only to the next."""
    rng, shape = np.random.default_rng(seed), (period * per_phase, 5, 5)
    phase = (np.indices(shape)[0] // per_phase + 1) % period
    successors = phase * per_phase + rng.integers(per_phase, size=shape)
    return arrays(successors, rng.exponential(size=shape), rng.random(shape[:2]), discount)


def forest(ages, discount, seed=0):
    """Wait for a forest to age, at the risk of fire, or cut it: every state leads to the first."""
    state, action, burns = np.indices((ages, 2, 2))
    successors = np.where(action | burns, 0, np.minimum(state + 1, ages - 1))
    return arrays(
        successors,
        np.array([0.999, 0.001]),
        action[..., 0] * np.sqrt(state[..., 0] / ages),
        discount,
    )


def torus(size, discount, seed=0):
    """A noisy walk with random rewards, and no state that absorbs."""
    state, action, move = np.indices((size * size, 4, 4))
    row = state // size + np.array([0, 1, 0, -1])[move]
    column = state + np.array([1, 0, -1, 0])[move]
    rewards = np.random.default_rng(seed).random((size * size, 1))
    return arrays(row % size * size + column % size, 1.0 + 2 * (move == action), rewards, discount)


def shuffled(model, seed=0):
    """The same model with its states numbered at random."""
    P, R, discount = model
    old = np.random.default_rng(seed).permutation(len(R))
    P = P[np.arange(R.size).reshape(R.shape)[old].ravel()][:, old]
    P.sort_indices()
    return P, R[old], discount


SHAPES = {
    "garnet2k": lambda seed: garnet(2000, 10, 10, 0.95, seed),
    "garnet20k": lambda seed: garnet(20000, 10, 20, 0.99, seed),
    "dense500": lambda seed: garnet(500, 10, 500, 0.95, seed),
    "inventory": lambda seed: inventory(1000, 50, 0.995, seed),
    "lake200": lambda seed: lake(200, 0.999, seed),
    "shuffled-lake": lambda seed: shuffled(lake(120, 0.999, seed)),
    "river": lambda seed: river(2000, 0.999),
    "shuffled-queue": lambda seed: shuffled(queue(3000, 0.999)),
    "periodic": lambda seed: periodic(12, 400, 0.99, seed),
    "blind": lambda seed: blind(5000, 10, 10, 0.95, seed),
    "blind-dense": lambda seed: blind(400, 8, 400, 0.95, seed),
    "garnet-0.9999": lambda seed: garnet(5000, 5, 5, 0.9999, seed),
    "deterministic": lambda seed: garnet(10000, 4, 1, 0.99, seed),
    "two-actions": lambda seed: garnet(20000, 2, 3, 0.9, seed),
    "forest": lambda seed: forest(5000, 0.999),
    "torus": lambda seed: torus(80, 0.995, seed),
    "tiny": lambda seed: garnet(20, 3, 4, 0.95, seed),
}
