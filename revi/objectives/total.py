"""The sum of all rewards at discount 1, as the limit of discounts that rise to 1.

Sweeps at discount 1 can settle on the wrong fixed point where a loop pays nothing, and a greedy
policy can take that loop for ever. Under a discount, waiting has a cost.
"""

from __future__ import annotations

import math

import numpy as np

from revi.array_types import Floats, Ints, Policy
from revi.bellman_operator import Bellman
from revi.kernels.backup.proof import DEFAULT_TOL
from revi.kernels.loss import policy_loss
from revi.objectives.base import Answer, Effort, Objective, check_result

# Each is 1 less a discount. Bounded values move 1000 times less at each step, and others more.
_LEAKS = (2.0**-10, 2.0**-20, 2.0**-30, 2.0**-40)
_TIE = 1e-12  # A share of the largest value: what the last leak leaves, far above rounding.
_SETTLING = 0.5  # A last move under this share of the one before shows a limit. So does one under
_NEGLIGIBLE = 1e-6  # this share of the largest value
_NEGLIGIBLE_AT_ZERO = 1e-20  # or, where all values are 0, this share of the least reward.


class Total(Objective):
    """For discount 1 with no horizon. It proves no error bound."""

    def answer(self, bellman: Bellman, policy: Policy | None, effort: Effort) -> Answer:
        if effort.method != "auto":
            raise ValueError(
                f'At discount 1, {effort.method} has no stopping rule. Use method="auto".'
            )
        best = _limit(bellman, policy, effort.threads)
        if policy is not None or bellman.is_shared:
            return best
        lowest = _lowest_that_end(bellman, best)
        if (lowest == best.policy).all():
            return best
        try:  # The ball may hold another worst case, under which these actions never end.
            followed = _limit(bellman, lowest, effort.threads)
        except ValueError:
            return best
        if policy_loss(best.values, followed.values) > best.slack:
            return best
        return Answer.stationary(best.values, lowest, best.iterations, best.error_bound)

    def values_near(
        self, bellman: Bellman, policy: Policy | None, near: Floats, effort: Effort
    ) -> Floats:
        found = bellman.fixed_point(
            policy, tol=effort.tol, threads=effort.threads, start=near, discount=1 - _LEAKS[-1]
        )
        return found.values


def _limit(bellman: Bellman, policy: Policy | None, threads: int) -> Answer:
    values = np.zeros(bellman.n_states)
    changes = []
    rounds = 0
    for leak in _LEAKS:
        found = bellman.fixed_point(policy, threads=threads, start=values, discount=1 - leak)
        changes.append(found.values - values)
        values = found.values
        rounds += found.result.rounds
    before, last = np.abs(changes[-2]), np.abs(changes[-1])
    negligible = max(
        _NEGLIGIBLE * np.abs(values).max(), _NEGLIGIBLE_AT_ZERO * bellman.allowance.least_reward
    )
    if last.max() > max(_SETTLING * before.max(), negligible):
        state = bellman.names.states[int(last.argmax())]
        raise ValueError(
            f"At discount 1 the value of state {state!r} is unbounded, or too slow to settle: "
            "rewards go on for ever, or for over 1e9 steps. Give a discount below 1 or a horizon, "
            "or mark terminal states."
        )
    check_result(DEFAULT_TOL, found.result)
    # What is left of the discount's effect is linear in the leak.
    values = values + changes[-1] * _LEAKS[-1] / (_LEAKS[-2] - _LEAKS[-1])
    return Answer.stationary(values, found.policy, rounds, math.inf)


def _lowest_that_end(bellman: Bellman, best: Answer) -> Ints:
    """Return the lowest of each state's best actions under which the episode still ends."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    n_states = end = bellman.n_states  # One more node stands for every end.
    worst = bellman.worst_rows(best.values)
    q_values = worst.q_values.reshape(n_states, -1)
    tied = q_values >= q_values.max(axis=1, keepdims=True) - _TIE * np.abs(best.values).max()
    pair = worst.pair[worst.mass > 0]
    successor = np.minimum(worst.successor[worst.mass > 0], end)
    state, action = np.divmod(pair, q_values.shape[1])
    is_final = np.bincount(state, successor != state, n_states) == 0  # Terminal, or absorbing.
    successor = np.where(np.append(is_final, True)[successor], end, successor)

    # Tied actions join from the lowest up, and a state takes the first that leads to an end.
    policy = best.policy.copy()
    is_tied = tied.ravel()[pair]
    rank = (tied.cumsum(axis=1) - 1).ravel()[pair]
    ends = np.arange(n_states + 1) == end
    for highest_rank in range(int(rank.max(initial=0)) + 1):
        used = np.flatnonzero(is_tied & (rank <= highest_rank) & ~ends[state])
        if not used.size:
            break
        edges = (successor[used], state[used])
        backward = csr_array((np.ones(used.size), edges), shape=(n_states + 1, n_states + 1))
        steps = dijkstra(backward, indices=np.flatnonzero(ends), unweighted=True, min_only=True)
        nearer = used[steps[successor[used]] < steps[state[used]]]
        settled, first = np.unique(state[nearer], return_index=True)
        policy[settled] = action[nearer[first]]
        ends = np.isfinite(steps)
    return policy
