"""Instances that are hard enough to show each scaling.

On an easy instance the policy's loss is zero, and any bound passes.
"""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse as sp
from scipy.optimize import brentq

import revi
from revi import checks

DENSE_ROWS = 4
ALMOST_ONE = 1 - 1e-15  # A probability of 1 has no other outcome for a ball to move mass to.
LOWEST_LOG_PROBABILITY = -700  # Near the logarithm of the smallest double.


def gate(ball: revi.Ball | None, *, horizon: float = 10, epsilon: float = 0.1) -> revi.MDP:
    """Return two states: 0 waits and pays nothing, and 1 is an absorbing goal that pays 1.

    In the worst case, action 1 leaves with probability `1 / horizon`. Action 0 leaves so much
    less often that it loses exactly `2 * epsilon`, and ties go to it.
    """
    return star(ball, 2, horizon=horizon, epsilon=epsilon)


def star(
    ball: revi.Ball | None, n_states: int, *, horizon: float = 10, epsilon: float = 0.1
) -> revi.MDP:
    """Return copies of the gate's waiting state, each sampled on its own, and one goal, last."""
    n_states = checks.whole("n_states", n_states, 2)
    discount = _discount(horizon)
    goal = n_states - 1
    leaving_chances = _leaving_chances(ball, horizon, epsilon)
    n_actions = len(leaving_chances)

    P = sp.lil_array((n_states * n_actions, n_states))
    for action, chance in enumerate(leaving_chances):
        for state in range(goal):
            pair = state * n_actions + action
            P[pair, state] = 1 - chance
            P[pair, goal] = chance
        P[goal * n_actions + action, goal] = 1.0
    rewards = np.zeros(n_states)
    rewards[goal] = 1.0
    return revi.MDP.from_arrays(P.tocsr(), rewards, discount=discount)


def _leaving_chances(ball: revi.Ball | None, horizon: float, epsilon: float) -> list[float]:
    """Return the nominal chance that each of the gate's actions reaches the goal.

    Waiting with a worst-case chance `q` of leaving is worth
    ``discount * q * horizon / (decay + discount * q)``, where `decay` is ``1 - discount``.
    """
    discount = _discount(horizon)
    loss = 2 * checks.positive("epsilon", epsilon)
    decay = 1 - discount
    if isinstance(ball, revi.TV) and ball.support == "all":
        # The goal leaks too, which shortens the horizon that its lead over waiting has.
        decay += discount * float(ball.radius)

    best_chance = 1 / horizon
    best_value = discount / (decay + discount / horizon)
    worse_value = best_value - loss
    if worse_value <= 0:
        raise ValueError(
            f"epsilon is {epsilon}, and this gate needs one below {best_value / 2:.4g}."
        )
    worse_chance = decay * worse_value / (discount * (horizon - worse_value))
    return [nominal_for(ball, worse_chance), nominal_for(ball, best_chance)]


def hub(n_states: int, *, horizon: float = 10) -> revi.MDP:
    """Return one wide row: the last state leads evenly to the others, which absorb and pay."""
    n_spokes = checks.whole("n_states", n_states, 2) - 1
    spoke_rows = sp.eye_array(n_spokes, n_states)
    hub_row = np.append(np.full(n_spokes, 1 / n_spokes), 0)
    P = sp.vstack([spoke_rows, sp.csr_array([hub_row])])
    spoke_rewards = (np.arange(n_spokes) + 0.5) / n_spokes  # Spread evenly over (0, 1).
    return revi.MDP.from_arrays(P, np.append(spoke_rewards, 0), discount=_discount(horizon))


def trap(radius: float, *, horizon: float = 10) -> revi.MDP:
    """Return a state that pays 1, and whose rare fall to a sink KL raises to `1 / horizon`."""
    discount = _discount(horizon)
    worst_chance = 1 / horizon

    def excess(log_chance: float) -> float:
        return _binary_kl(worst_chance, math.exp(log_chance)) - radius

    # The chance is exponentially small, so we solve for its logarithm.
    log_chance = brentq(excess, LOWEST_LOG_PROBABILITY, math.log(worst_chance), xtol=1e-14)
    chance = math.exp(log_chance)
    sink_row = [1, 0]
    paying_row = [chance, 1 - chance]
    return revi.MDP.from_arrays([[sink_row], [paying_row]], [0, 1], discount=discount)


def dense(n_states: int, *, horizon: float = 10) -> revi.MDP:
    """Return four rows over all states, uniform on the simplex and fixed for each size."""
    rng = np.random.default_rng(seed=n_states)
    n_states = checks.whole("n_states", n_states, DENSE_ROWS)
    rows = rng.dirichlet(np.ones(n_states), DENSE_ROWS)
    terminal = range(DENSE_ROWS, n_states)
    empty_rows = sp.csr_array((len(terminal), n_states))
    P = sp.vstack([sp.csr_array(rows), empty_rows])
    rewards = np.zeros(n_states)
    return revi.MDP.from_arrays(P, rewards, discount=_discount(horizon), terminal=terminal)


def fork(discount: float, stay_reward: float) -> revi.MDP:
    """Return a choice with no chance: stay for a small reward, or go to state 1 for 1 a step."""
    to_state_0 = [1, 0]
    to_state_1 = [0, 1]
    P = [[to_state_0, to_state_1], [to_state_1, to_state_1]]
    R = [[stay_reward, 0], [1, 1]]
    return revi.MDP.from_arrays(P, R, discount=discount)


def nominal_for(ball: revi.Ball | None, worst: float) -> float:
    """Return the probability of a good outcome that the ball lowers to exactly `worst`."""

    def excess(p: float) -> float:
        if ball is None:
            return p - worst
        lowered, _ = ball.worst_case([1 - p, p], [0, 1])
        return lowered - worst

    if excess(ALMOST_ONE) < 0:
        raise ValueError(f"{ball} lowers every probability below {worst:.4g}. Use a smaller ball.")
    # To nearly the last digit, since a long horizon magnifies an error in the probability.
    return float(brentq(excess, 0, ALMOST_ONE, xtol=1e-17, rtol=1e-15))


def _binary_kl(q: float, p: float) -> float:
    """Return the KL divergence of a coin with chance `q` from one with chance `p`."""
    return q * math.log(q / p) + (1 - q) * math.log((1 - q) / (1 - p))


def _discount(horizon: float) -> float:
    if not checks.real("horizon", horizon) > 1:
        raise ValueError(f"horizon is 1 / (1 - discount), so it must be above 1, not {horizon}.")
    return 1 - 1 / horizon
