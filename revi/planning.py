"""Planning in a known model: `solve` and `evaluate`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from revi import checks, episodic, solver, sweeping
from revi.balls.base import Ball
from revi.balls.nominal import checked_ball
from revi.kernels.proof import DEFAULT_TOL
from revi.model import MDP, checked_model
from revi.solution import Solution


def solve(
    mdp: MDP,
    ball: Ball | None = None,
    *,
    tol: float | None = None,
    horizon: int | None = None,
    threads: int | None = None,
    method: str = "auto",
) -> Solution:
    """Return the best policy against the worst model in the ball, with a proven error bound.

    The values solve ``V(s) = max over a of min over q of q @ (reward + discount * V)``.

    Parameters
    ----------
    ball : ball, optional
        Without one, this is the ordinary problem.
    tol : float, optional
        The largest `error_bound` to accept. The policy loses at most twice that bound. By default,
        1e-6 times the smaller of 1 and the largest absolute value, or what doubles can prove.
    horizon : int, optional
        Plan for this many steps. `policy[0]` then acts first.
    threads : int, optional
        By default a large model uses every core. The result does not depend on it.
    method : {"auto", "value_iteration", "policy_iteration"}
        The last two are the textbook methods, with the same stopping rule and bound.

    Examples
    --------
    >>> import revi
    >>> lake = revi.MDP.from_gymnasium("FrozenLake8x8-v1", discount=0.99)
    >>> round(solve(lake, revi.TV(0.1, support="nominal")).start_value, 6)
    0.065396
    """
    checked_model(mdp), checks.one_of("method", method, list(solver.METHODS))
    tol, threads = checked_tol(tol), checks.threads(threads)
    if horizon is not None:
        return _within(tol, sweeping.plan_ahead(mdp, ball, checks.whole("horizon", horizon, 1)))
    return _forever(mdp, ball, None, tol, threads, method)


def evaluate(
    mdp: MDP,
    policy: ArrayLike,
    ball: Ball | None = None,
    *,
    tol: float | None = None,
    horizon: int | None = None,
    threads: int | None = None,
) -> Solution:
    """Return a policy's values against the worst model in the ball.

    Parameters
    ----------
    policy : array_like
        `(S,)` actions, or `(S, A)` probabilities. With a `horizon`, also one of those for each
        step. Where a shape could be either, integers are actions and floats are probabilities.
    ball, tol, horizon, threads
        As in `solve`.
    """
    checked_model(mdp)
    tol, threads = checked_tol(tol), checks.threads(threads)
    horizon = None if horizon is None else checks.whole("horizon", horizon, 1)
    checked, by_step = checked_policy(mdp, policy, horizon)
    if horizon is not None:
        return _within(tol, sweeping.evaluate_ahead(mdp, ball, checked, horizon, by_step))
    return _forever(mdp, ball, checked, tol, threads, "auto")


def tradeoff(mdp: MDP, ball: Ball, radii: ArrayLike, *, tol: float | None = None) -> dict[str, Any]:
    """Return what robustness costs and buys, for `ball` at each of the radii.

    Returns
    -------
    dict of columns
        `radius`; the start value of that radius's robust policy on the model itself
        (`robust_nominal`) and in its worst case (`robust_worst`); the same for the non-robust
        policy (`plain_nominal`, `plain_worst`); what the robust policy gives up on the model
        (`cost`), and what it gains in the worst case (`gain`).
    """
    sizes = checks.finite("radii", radii).ravel()
    if ball is None or not sizes.size:
        raise ValueError("A trade-off needs a ball, and at least one radius.")
    balls = [checked_ball(ball).with_radius(size) for size in sizes]
    plain = solve(mdp, tol=tol)
    rows = []
    for sized in balls:
        robust = solve(mdp, sized, tol=tol)
        runs = (
            evaluate(mdp, robust.policy, tol=tol),
            robust,
            plain,
            evaluate(mdp, plain.policy, sized, tol=tol),
        )
        rows.append(
            [*(run.start_value for run in runs), _lead(plain, runs[0]), _lead(robust, runs[3])]
        )
    columns = dict(
        zip(
            ("robust_nominal", "robust_worst", "plain_nominal", "plain_worst", "cost", "gain"),
            np.array(rows).T,
        )
    )
    return {"radius": sizes, **columns}


def _lead(best: Solution, other: Solution) -> float:
    """Return how far ahead the best policy starts: 0 if it is the same policy."""
    return (
        0.0
        if np.array_equal(best.policy, other.policy)
        else max(best.start_value - other.start_value, 0.0)
    )


def checked_tol(tol: float | None) -> float:
    """Return a tolerance as the solver takes it."""
    return DEFAULT_TOL if tol is None else checks.positive("tol", tol)


def checked_policy(mdp: MDP, policy: ArrayLike, horizon: int | None = None) -> tuple[Any, bool]:
    """Return a policy's actions or probabilities, and whether it has some for each step."""
    n_states, n_actions = pairs = mdp.n_states, mdp.n_actions
    given, terminal = checks.finite("policy", policy), mdp._outcomes.terminal
    is_mixed = given.shape in (pairs, (horizon, *pairs))
    if given.shape == (horizon, n_states):
        is_mixed = is_mixed and np.asarray(policy).dtype.kind == "f"
    elif not is_mixed and given.shape != (n_states,):
        steps = f", or {horizon} of either" if horizon else " (one for each step needs horizon=)"
        raise ValueError(
            f"policy has shape {given.shape}. It must be ({n_states},) actions or {pairs} "
            f"probabilities{steps}."
        )
    reward = mdp._table.reward.reshape(pairs)
    if is_mixed:
        given[..., terminal, :] = np.arange(n_actions) == 0
        checked: Any = checks.distributions("policy", given)
        forbidden = np.argwhere((checked > 0) & (reward == -np.inf))[:, -2:]
    else:
        valid = (given >= 0) & (given < n_actions) & (given == np.floor(given))
        checks.require("policy", np.asarray(policy), valid, f"an action from 0 to {n_actions - 1}")
        checked = np.where(terminal, 0, given.astype(np.int64))
        places = np.nonzero(reward[np.arange(n_states), checked] == -np.inf)
        forbidden = np.column_stack([places[-1], checked[places]])
    if forbidden.size:
        pair = mdp._outcomes.names.of_pair(forbidden[0, 0] * n_actions + forbidden[0, 1])
        raise ValueError(f"The policy takes {pair}, which is not available. Choose one that is.")
    return checked, checked.ndim > 1 + is_mixed


def _forever(
    mdp: MDP, ball: Ball | None, policy: Any, tol: float, threads: int, method: str
) -> Solution:
    if mdp.discount == 1:
        if method != "auto":
            raise ValueError(f'At discount 1, {method} has no stopping rule. Use method="auto".')
        return episodic.solve(mdp, ball, policy, threads)
    goal = solver.make_goal(
        mdp, checked_ball(ball), optimise=policy is None, tol=tol, method=method
    )
    values, found, result = solver.run(mdp, checked_ball(ball), goal, threads, policy)
    solver.check_result(tol, result)
    return Solution(mdp, ball, values, found, result.rounds, result.error_bound, _given=policy)


def _within(tol: float, solution: Solution) -> Solution:
    solver.check_reachable(tol or math.inf, solution.error_bound, solution.error_bound)
    return solution
