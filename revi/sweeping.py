"""Calls that take a given number of sweeps: one backup, Algorithm 1, and finite horizons."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from revi import checks, solver
from revi.balls.base import Ball
from revi.balls.nominal import checked_ball
from revi.kernels import sweeps
from revi.kernels.compiling import EPSILON, Floats
from revi.kernels.rows import DUAL_ROUNDINGS, UNDERFLOW
from revi.model import MDP, checked_model
from revi.solution import Solution


def bellman(mdp: MDP, ball: Ball | None, values: ArrayLike) -> Floats:
    """Return one robust backup of `values`.

    ``Q(s, a) = min over q in the ball of q @ (reward + discount * values[successor])``

    Parameters
    ----------
    values : array_like, shape (S,)
        A terminal state counts as 0, whatever is given for it.

    Returns
    -------
    ndarray, shape (S, A)
        `-inf` where an action is not available.
    """
    start = _checked_values(checked_model(mdp), "values", values)
    return pair_values(mdp, checked_ball(ball), start)


def value_iteration(
    mdp: MDP,
    ball: Ball | None = None,
    *,
    iterations: int,
    trace: bool = False,
    start: ArrayLike | None = None,
    in_place: bool = False,
) -> Solution:
    """Run robust value iteration: the paper's Algorithm 1, on this model.

    From ``Q_0 = 0``, take ``Q_(k+1) = bellman(mdp, ball, V_k)`` with ``V_k = max over a of Q_k``,
    exactly `iterations` times. The policy is greedy for the last Q.

    Parameters
    ----------
    trace : bool
        Keep every `V_k`, as ``.trace[k]``.
    start : array_like, shape (S,), optional
        `V_0`, in place of zeros.
    in_place : bool
        Let each state see the new values of the states before it (Gauss-Seidel).
    """
    n_states, kernel_ball = checked_model(mdp).n_states, checked_ball(ball)
    iterations = checks.whole("iterations", iterations)
    first = np.zeros(n_states) if start is None else _checked_values(mdp, "start", start)
    traced = iterations + 1 if trace else 0
    result = _sweep(mdp, kernel_ball, iterations, first, traced=traced, in_place=bool(in_place))
    values, previous = result.values[:n_states], result.previous[:n_states]
    size = max(np.abs(values).max(), np.abs(previous).max())
    if mdp.discount == 1:
        bound = math.inf
    elif iterations:
        change = mdp.discount * np.abs(values - previous).max()
        bound = (change + _rounding(mdp, kernel_ball, size) + result.limits[1]) / (1 - mdp.discount)
    else:
        bound = size + (
            kernel_ball._reward_size(kernel_ball._opened(mdp)) + _rounding(mdp, kernel_ball, size)
        ) / (1 - mdp.discount)
    q_values = result.q_values.reshape(n_states, -1)
    if kernel_ball.rectangular == "state" and iterations:
        q_values = pair_values(mdp, kernel_ball, previous)
    return Solution(
        mdp,
        ball,
        values,
        as_policy(mdp, kernel_ball, result.policy),
        iterations,
        float(bound),
        result.trace if trace else None,
        _ahead=previous,
        _q_values=q_values,
    )


def plan_ahead(mdp: MDP, ball: Ball | None, horizon: int) -> Solution:
    """Return the optimum over `horizon` steps, by backward induction."""
    result = _sweep(mdp, checked_ball(ball), horizon, 0.0, policies=horizon)
    return _over_horizon(
        mdp, ball, result, as_policy(mdp, checked_ball(ball), result.policies), horizon, None
    )


def evaluate_ahead(
    mdp: MDP, ball: Ball | None, policy: Any, horizon: int, by_step: bool
) -> Solution:
    """Return the worst case of a checked policy over `horizon` steps."""
    kernel_ball = checked_ball(ball)
    iterates = make_iterates(mdp, kernel_ball)
    opened = kernel_ball._opened(mdp)
    run = partial(
        sweeps.value_iteration,
        kernel_ball._bind(opened),
        opened._table,
        kernel_ball._scratch(opened),
        kernel_ball._cost(mdp),
    )
    for now in policy[::-1] if by_step else [policy]:
        run(iterates._replace(given=solver.weights(mdp, now)), 1 if by_step else horizon, False)
    return _over_horizon(mdp, ball, iterates, policy, horizon, now)


def pair_radii(mdp: MDP, ball: Ball, values: Floats, policy: Any = None) -> Ball:
    """Return the ball for each pair that a shared budget comes to, at its worst for these values.

    That is against `policy` if there is one, and otherwise at the saddle point.
    """
    if ball.rectangular == "pair":
        return ball
    given = np.empty(0) if policy is None else solver.weights(mdp, policy)
    split = ball.with_radius(
        _sweep(mdp, ball, 1, values, given=given).budget.reshape(mdp.n_states, -1)
    )
    split._rectangular = "pair"
    return split


def pair_values(mdp: MDP, ball: Ball, values: Floats, policy: Any = None) -> Floats:
    """Return the `(S, A)` backup of checked values."""
    return _sweep(mdp, pair_radii(mdp, ball, values, policy), 1, values).q_values.reshape(
        mdp.n_states, -1
    )


def make_iterates(
    mdp: MDP, ball: Ball, start: Any = 0.0, traced: int = 0, policies: int = 0
) -> sweeps.Iterates:
    """Return the arrays of value iteration before its first sweep."""
    n_states, offered = mdp.n_states, mdp._table.reward > -np.inf
    is_shared, lowest = ball.rectangular == "state", offered.reshape(n_states, -1).argmax(axis=1)
    policy = solver.weights(mdp, lowest) if is_shared else lowest.astype(np.float64)
    checks.fits("The trace", traced * n_states)
    checks.fits("A policy for each step", policies * policy.size)
    trace = np.empty((traced, n_states))
    trace[:1] = start
    return sweeps.Iterates(
        values=mdp._padded(start),
        previous=mdp._padded(start),
        q_values=np.where(offered, 0.0, -np.inf),
        policy=policy,
        given=np.empty(0),
        trace=trace,
        policies=np.empty((policies, policy.size)),
        hints=np.zeros(offered.size, np.float32),
        budget=np.zeros(offered.size if is_shared else 0),
        limits=np.zeros(2),
    )


def as_policy(mdp: MDP, ball: Ball, flat: Floats) -> Any:
    """Return policies as users get them, from the last axis of a kernel's array."""
    if ball.rectangular == "state":
        return flat.reshape(*flat.shape[:-1], mdp.n_states, mdp.n_actions)
    return flat.astype(np.int64)


def _sweep(
    mdp: MDP,
    ball: Ball,
    iterations: int,
    start: Any,
    *,
    traced: int = 0,
    policies: int = 0,
    in_place: bool = False,
    **replaced: Any,
) -> sweeps.Iterates:
    mdp = ball._opened(mdp)
    parameters = ball._bind(mdp)
    iterates = make_iterates(mdp, ball, start, traced, policies)._replace(**replaced)
    sweeps.value_iteration(
        parameters, mdp._table, ball._scratch(mdp), ball._cost(mdp), iterates, iterations, in_place
    )
    return iterates


def _over_horizon(
    mdp: MDP, ball: Ball | None, last: sweeps.Iterates, policy: Any, horizon: int, given: Any
) -> Solution:
    steps = horizon if mdp.discount == 1 else min(horizon, 1 / (1 - mdp.discount))
    bound = steps * (_rounding(mdp, checked_ball(ball), last.limits[0]) + last.limits[1])
    return Solution(
        mdp,
        ball,
        last.values[: mdp.n_states],
        policy,
        horizon,
        float(bound),
        horizon=horizon,
        _ahead=last.previous[: mdp.n_states],
        _given=given,
    )


def _rounding(mdp: MDP, ball: Ball, size: float) -> float:
    """Bound the rounding in one backup of values of this size, and the loss from a tie."""
    mdp = ball._opened(mdp)
    rewards = ball._reward_size(mdp)
    rewards_vary = mdp._table.outcome_reward.size or ball._most_moved(1)
    span = 2 * size + (2 * rewards if rewards_vary else 0.0)
    underflow = UNDERFLOW if size or rewards else 0.0
    return underflow + EPSILON * (
        (8 + mdp._outcomes.widest + mdp.n_actions) * (size + rewards)
        + (DUAL_ROUNDINGS + mdp._outcomes.widest) * span
    )


def _checked_values(mdp: MDP, name: str, values: ArrayLike) -> Floats:
    checked = checks.finite(name, values, (mdp.n_states,))
    checked[mdp._outcomes.terminal] = 0.0
    return checked
