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
    n_states, discount = checks.whole("n_states", n_states, 2), _discount(horizon)
    # Under TV the goal leaks too, which shortens the horizon that its lead over waiting has.
    leak = (
        1
        - discount
        + (
            discount * float(ball.radius)
            if isinstance(ball, revi.TV) and ball.support == "all"
            else 0
        )
    )
    worse = discount / (leak + discount / horizon) - 2 * checks.positive("epsilon", epsilon)
    if worse <= 0:
        raise ValueError(
            f"epsilon is {epsilon}, and this gate needs one below {worse / 2 + epsilon:.4g}."
        )
    chances = [
        nominal_for(ball, w) for w in (leak * worse / (discount * (horizon - worse)), 1 / horizon)
    ]
    leaves = np.append(np.tile(chances, n_states - 1), [1, 1])
    pairs = np.arange(2 * n_states)
    where = (np.r_[pairs, pairs], np.r_[pairs // 2, np.full(pairs.size, n_states - 1)])
    P = sp.csr_array((np.r_[1 - leaves, leaves], where))
    return revi.MDP.from_arrays(P, np.arange(n_states) == n_states - 1, discount=discount)


def hub(n_states: int, *, horizon: float = 10) -> revi.MDP:
    """Return one wide row: the last state leads evenly to the others, which absorb and pay."""
    spokes = checks.whole("n_states", n_states, 2) - 1
    P = sp.vstack([sp.eye_array(spokes, n_states), sp.csr_array([[1 / spokes] * spokes + [0]])])
    return revi.MDP.from_arrays(
        P, np.append((np.arange(spokes) + 0.5) / spokes, 0), discount=_discount(horizon)
    )


def trap(radius: float, *, horizon: float = 10) -> revi.MDP:
    """Return a state that pays 1, and whose rare fall to a sink KL raises to `1 / horizon`."""
    discount, worst = _discount(horizon), 1 / horizon
    falls = math.exp(
        brentq(
            lambda log_p: _kl(worst, math.exp(log_p)) - radius, -700, math.log(worst), xtol=1e-14
        )
    )
    return revi.MDP.from_arrays([[[1, 0]], [[falls, 1 - falls]]], [0, 1], discount=discount)


def dense(n_states: int, *, horizon: float = 10) -> revi.MDP:
    """Return four rows over all states, uniform on the simplex and fixed for each size."""
    rows = np.random.default_rng(n_states).dirichlet(
        np.ones(checks.whole("n_states", n_states, 4)), 4
    )
    P = sp.vstack([sp.csr_array(rows), sp.csr_array((n_states - 4, n_states))])
    return revi.MDP.from_arrays(
        P, np.zeros(n_states), discount=_discount(horizon), terminal=range(4, n_states)
    )


def fork(discount: float, stay_reward: float) -> revi.MDP:
    """Return a choice with no chance: stay for a small reward, or go to state 1 for 1 a step."""
    P = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    return revi.MDP.from_arrays(P, [[stay_reward, 0], [1, 1]], discount=discount)


def nominal_for(ball: revi.Ball | None, worst: float) -> float:
    """Return the probability of a good outcome that the ball lowers to exactly `worst`."""

    def excess(p: float) -> float:
        return (p if ball is None else ball.worst_case([1 - p, p], [0, 1])[0]) - worst

    if excess(1 - 1e-15) < 0:
        raise ValueError(f"{ball} lowers every probability below {worst:.4g}. Use a smaller ball.")
    return float(brentq(excess, 0, 1 - 1e-15, xtol=1e-17, rtol=1e-15))


def _kl(q: float, p: float) -> float:
    return q * math.log(q / p) + (1 - q) * math.log((1 - q) / (1 - p))


def _discount(horizon: float) -> float:
    if not checks.real("horizon", horizon) > 1:
        raise ValueError(f"horizon is 1 / (1 - discount), so it must be above 1, not {horizon}.")
    return 1 - 1 / horizon
