"""Memory and threads for the Newton solver."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from revi.balls.base import Ball
from revi.kernels import bands, jobs, newton, pacing, team
from revi.kernels.backups import Estimates
from revi.kernels.chain import Chain
from revi.kernels.compiling import EPSILON, Floats, Ints
from revi.kernels.jobs import Workspace
from revi.kernels.newton import Result
from revi.kernels.proof import Goal
from revi.kernels.rows import UNDERFLOW
from revi.model import MDP

METHODS = {
    "auto": newton.AUTO,
    "value_iteration": newton.VALUE_ITERATION,
    "policy_iteration": newton.POLICY_ITERATION,
}
_WORK_FOR_A_THREAD = 150_000  # Outcomes. Below this, starting a thread costs more than it saves.
_WORK_IN_A_BLOCK = 2_000_000  # Ctrl-C is seen between blocks.


def make_goal(
    mdp: MDP,
    ball: Ball,
    *,
    optimise: bool,
    tol: float,
    method: str = "auto",
    anchored: bool = False,
) -> Goal:
    """Return the kernel's settings."""
    mdp = ball._opened(mdp)
    rewards = ball._reward_size(mdp)
    moves_mass = bool(ball._most_moved(1))
    given = mdp._outcomes.given
    slack = UNDERFLOW if rewards else 0.0
    if moves_mass:  # Destinations are ranked by a sum with their own part of the reward.
        own_parts = np.abs(given.arrival) + np.abs(given.rule.entering)
        slack += 2 * EPSILON * own_parts.max()
    return Goal(
        optimise=optimise,
        tol=tol,
        method=METHODS[method],
        anchored=anchored or mdp._table.has_end or bool(mdp._outcomes.terminal.any()),
        reward_size=rewards,
        least_reward=mdp._outcomes.least_reward,
        roundings=5.0 if mdp._table.outcome_reward.size or moves_mass else 1.0,
        slack=slack,
        cost=ball._cost(mdp),
        room=max(mdp.n_outcomes, 250_000),
    )


def weights(mdp: MDP, policy: Ints | Floats) -> Floats:
    """Return a new flat array of the probability that a checked policy gives each pair."""
    chosen = policy if policy.ndim == 2 else policy[:, None] == np.arange(mdp.n_actions)
    return np.array(chosen, np.float64, order="C").ravel()


def make_workspace(
    mdp: MDP, ball: Ball, policy: Ints | Floats | None = None, n_blocks: int = 1
) -> Workspace:
    """Return arrays to find a policy, or to evaluate `(S,)` actions or `(S, A)` probabilities."""
    n_states, n_pairs = mdp.n_states, mdp._table.reward.size
    action = np.zeros(n_states, np.int64)
    weight = np.empty(0)
    is_shared = ball.rectangular == "state"
    if is_shared or (policy is not None and policy.ndim == 2):
        weight = np.ones(n_pairs) if policy is None else weights(mdp, policy)
    elif policy is not None:
        action[:] = policy
    is_dear = policy is None and mdp.n_outcomes >= bands.LEAST_OUTCOMES * n_states
    banded = n_states if is_dear and not ball._most_moved(1) else 0
    now = Estimates(
        values=mdp._padded(),
        backed_up=np.empty(n_states),
        action=action,
        greedy=np.zeros(n_states, np.int64),
        weight=weight,
        ceiling=np.empty(n_pairs if policy is None else 0),
        bands=bands.Bands(np.empty((banded, 2), np.int32), np.empty(banded)),
        hints=np.zeros(n_pairs, np.float32),
        budget=np.zeros(n_pairs if is_shared else 0),
        chain=_make_chain(mdp, ball, weight),
    )
    return Workspace(
        now=now,
        residual=np.empty(n_states),
        step=mdp._padded(),
        spare=mdp._padded(),
        order=np.empty(n_states, np.int32),
        board=team.new_board(n_blocks),
        job=np.zeros(1, jobs.JOB),
        pace=np.zeros(1, pacing.PACE),
        reports=np.zeros(n_blocks, jobs.REPORT),
    )


def _make_chain(mdp: MDP, ball: Ball, weight: Floats) -> Chain:
    """Return a chain with room for any one row of each state, or for all that have a weight."""
    n_states, widest = mdp.n_states, mdp._outcomes.widest
    slots = np.full(n_states + 1, widest + ball._most_moved(widest), np.int64)
    if weight.size or widest * mdp._table.reward.size > 1.5 * mdp.n_outcomes:
        widths = np.diff(mdp._table.start)
        room = (widths + ball._most_moved(widths)).reshape(n_states, -1)
        slots[1:] = (
            room.sum(axis=1, where=weight.reshape(room.shape) > 0)
            if weight.size
            else room.max(axis=1)
        )
    slots[0] = 0
    np.cumsum(slots, out=slots)
    return Chain(
        slots, np.empty(n_states, np.int64), np.empty(slots[-1], np.int32), np.empty(slots[-1])
    )


def run(
    mdp: MDP,
    ball: Ball,
    goal: Goal,
    threads: int,
    policy: Ints | Floats | None = None,
    start: Floats | None = None,
) -> tuple[Floats, Any, Result]:
    """Return the optimal values and policy, or the values of the given policy."""
    mdp = ball._opened(mdp)
    work = mdp.n_outcomes * goal.cost
    threads = max(1, min(threads, work // _WORK_FOR_A_THREAD))
    slices = work * (20 if ball.rectangular == "state" else 1) // _WORK_IN_A_BLOCK + 1
    n_blocks = min(mdp.n_states, max(slices, 16 * threads if threads > 1 else 1))
    space = make_workspace(mdp, ball, policy, n_blocks)
    if start is not None:
        space.now.values[: mdp.n_states] = start
    solve = partial(newton.solve, ball._bind(mdp), mdp._table, space)
    scratches = [ball._scratch(mdp) for _ in range(threads)]
    shifts: list[Callable[[], object]] = [
        partial(team.until_cancelled, partial(solve, scratch, goal, False), scratch.meter)
        for scratch in scratches[1:]
    ]
    if shifts:  # Compile on this thread, which Ctrl-C reaches.
        idle = scratches[0]._replace(meter=team.new_meter())
        team.cancel([idle.meter])
        solve(idle, goal, False)
    with team.helpers(shifts, [scratch.meter for scratch in scratches]):
        result = Result(*solve(scratches[0], goal, True))
    if policy is None:
        policy = (
            space.now.weight.reshape(mdp.n_states, -1)
            if space.now.weight.size
            else space.now.greedy
        )
    return space.now.values[: mdp.n_states], policy, result


def check_result(tol: float, result: Result) -> None:
    """Raise unless a solve met its tolerance, where 0 is the default one."""
    if not result.converged and not result.error_bound <= 8 * result.provable:
        raise ValueError(
            f"The solver stopped making progress at an error bound of {result.error_bound:.2g}: "
            "the discount is too near 1 for double precision, given how slowly the worst case "
            "mixes. Lower the discount, or pass that bound as tol."
        )
    check_reachable(tol or math.inf, result.error_bound, max(result.provable, result.error_bound))


def check_reachable(tol: float, error_bound: float, provable: float) -> None:
    """Raise if rounding keeps the error bound above `tol`."""
    if error_bound > tol:
        raise ValueError(
            f"tol={tol:g} is below what double precision can prove on this model. "
            f"The smallest it can is {1.06 * provable:.1e}."
        )
