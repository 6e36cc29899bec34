"""Memory and threads for the Newton solver."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from revi.balls.base import Ball
from revi.kernels import bands, jobs, newton, pacing, team
from revi.kernels.backups import Estimates
from revi.kernels.chain import Chain
from revi.kernels.compiling import Floats, Ints
from revi.kernels.jobs import Workspace
from revi.kernels.newton import Result
from revi.kernels.proof import Goal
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
    anchored = anchored or mdp._table.has_end or bool(mdp._outcomes.terminal.any())
    room = max(mdp.n_outcomes, 250_000)
    return Goal(
        optimise,
        tol,
        METHODS[method],
        anchored,
        mdp._outcomes.reward_size,
        5.0 if mdp._table.outcome_reward.size else 1.0,
        ball._cost(mdp),
        room,
    )


def weights(mdp: MDP, policy: Ints | Floats) -> Floats:
    """Return a new flat array of the probability that a checked policy gives each pair."""
    chosen = policy if policy.ndim == 2 else policy[:, None] == np.arange(mdp.n_actions)
    return np.array(chosen, np.float64, order="C").ravel()


def make_workspace(
    mdp: MDP, ball: Ball, policy: Ints | Floats | None = None, n_blocks: int = 1
) -> Workspace:
    """Return arrays to find a policy, or to evaluate `(S,)` actions or `(S, A)` probabilities."""
    n_states, n_pairs, start = mdp.n_states, mdp._table.reward.size, mdp._table.start
    action, weight, is_shared = (
        np.zeros(n_states, np.int64),
        np.empty(0),
        ball.rectangular == "state",
    )
    widest = mdp._outcomes.widest
    room: Any = widest + ball._most_moved(widest)  # In the chain, for each state.
    if is_shared or (policy is not None and policy.ndim == 2):
        weight, widths = (
            np.ones(n_pairs) if policy is None else weights(mdp, policy),
            np.diff(start),
        )
        room = (
            ((widths + ball._most_moved(widths)) * (weight > 0)).reshape(n_states, -1).sum(axis=1)
        )
    else:
        action[:] = 0 if policy is None else policy
        if widest * n_pairs > 1.5 * start[-1]:  # Rows differ too much to give each the most room.
            widths = np.maximum.reduceat(np.diff(start), np.arange(0, n_pairs, mdp.n_actions))
            room = widths + ball._most_moved(widths)
    is_dear = policy is None and mdp.n_outcomes >= bands.LEAST_OUTCOMES * n_states
    banded = n_states if is_dear and not ball._most_moved(widest) else 0
    slots = np.zeros(n_states + 1, np.int64)
    slots[1:] = room
    np.cumsum(slots, out=slots)
    chain = Chain(
        slots, np.empty(n_states, np.int64), np.empty(slots[-1], np.int32), np.empty(slots[-1])
    )
    now = Estimates(
        mdp._padded(),
        np.empty(n_states),
        action,
        np.zeros(n_states, np.int64),
        weight,
        np.empty(n_pairs if policy is None else 0),
        bands.Bands(np.empty((banded, 2), np.int32), np.empty(banded)),
        np.zeros(n_pairs, np.float32),
        np.zeros(n_pairs if is_shared else 0),
        chain,
    )
    return Workspace(
        now,
        np.empty(n_states),
        mdp._padded(),
        mdp._padded(),
        np.empty(n_states, np.int32),
        team.new_board(n_blocks),
        np.zeros(1, jobs.JOB),
        np.zeros(1, pacing.PACE),
        np.zeros(n_blocks, jobs.REPORT),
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
    work = mdp.n_outcomes * goal.cost
    threads = max(1, min(threads, work // _WORK_FOR_A_THREAD))
    n_blocks = min(
        mdp.n_states,
        max(
            work * (20 if ball.rectangular == "state" else 1) // _WORK_IN_A_BLOCK + 1,
            16 * threads if threads > 1 else 1,
        ),
    )
    space = make_workspace(mdp, ball, policy, n_blocks)
    if start is not None:
        space.now.values[: mdp.n_states] = start
    take_part = partial(newton.solve, ball._bind(mdp), mdp._table, space)
    with team.helpers(
        [partial(take_part, ball._scratch(mdp), goal, False) for _ in range(threads - 1)]
    ):
        result = take_part(ball._scratch(mdp), goal, True)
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
            f"The solver stopped making progress at an error bound of {result.error_bound:.2g}. "
            "Pass that as tol, or lower the discount."
        )
    check_reachable(tol or math.inf, result.error_bound, max(result.provable, result.error_bound))


def check_reachable(tol: float, error_bound: float, provable: float) -> None:
    """Raise if rounding keeps the error bound above `tol`."""
    if error_bound > tol:
        raise ValueError(
            f"tol={tol:g} is below what double precision can prove on this model. "
            f"The smallest it can is {1.06 * provable:.1e}."
        )
