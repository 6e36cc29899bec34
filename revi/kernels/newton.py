"""The solver behind `solve` and `evaluate`: inexact Newton steps on the Bellman equation.

Each round backs up the values V, which gives the residual `d = TV - V`, a greedy policy and its
worst-case rows. The fixed point lies between `TV + reach * min(d)` and `TV + reach * max(d)`,
where `reach = discount / (1 - discount)`. If that is narrow enough, it stops. Otherwise it
freezes the policy and the rows, solves their linear system roughly, and moves V there.

Only the backup is trusted, so no heuristic can make an answer wrong. The heuristics read
residuals and counts of work, never a clock, and give the same result on any number of threads.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels import jobs, pacing
from revi.kernels.backups import open_with_rewards
from revi.kernels.bands import add_slack, find_bands
from revi.kernels.compiling import EPSILON, Floats, entry, kernel, spliced
from revi.kernels.jobs import Workspace
from revi.kernels.lanes import extremes
from revi.kernels.linear import solve_in_order
from revi.kernels.moves import rank_destinations
from revi.kernels.ordering import order_states
from revi.kernels.proof import Goal, prove
from revi.kernels.rows import Parameters, Scratch, Table, look_ahead
from revi.kernels.team import is_cancelled, work_done

AUTO, VALUE_ITERATION, POLICY_ITERATION = range(3)


class Result(NamedTuple):
    """How a solve ended. The values are left in `now.values`."""

    error_bound: float
    provable: float  # A tolerance that doubles can meet on this model.
    rounds: int
    converged: bool


@spliced
def newton(
    ball: Parameters, table: Table, space: Workspace, scratch: Scratch, goal: Goal
) -> Result:
    """Solve, starting from `space.now.values`."""
    now, job, pace, n_states = space.now, space.job[0], space.pace[0], table.n_states
    if goal.optimise:
        open_with_rewards(table, now)
    find_bands(table, now.bands)
    pacing.begin(pace, goal.method == POLICY_ITERATION, goal.method == VALUE_ITERATION)
    job.drift = rise = rounding = 0.0
    while True:
        outlook = look_ahead(table, now.values)
        rank_destinations(ball, table, now.values)
        job.magnitude = outlook.magnitude
        job.drift += table.discount * rise
        job.drift += rounding + 4 * EPSILON * (abs(job.drift) + abs(rise) + outlook.magnitude)

        # Back up the policy. If its values have settled, look for a better one. Under a shared
        # budget the first step is the dearer, and is taken only after a stall.
        report, unsettled, doubt = space.reports[0], 0.0, 0.0
        if not (goal.optimise and now.weight.size and (pace.strictness == 1.0 or pace.rounds == 0)):
            job.kind = jobs.FOLLOW
            report = jobs.run(ball, table, space, scratch, goal)
            unsettled, doubt = report.high - report.low, report.doubt
            pacing.count_work(pace, report.work, now)
        improving = goal.optimise and (
            unsettled <= pace.hold_until or goal.method == VALUE_ITERATION
        )
        if improving:
            job.kind = jobs.IMPROVE
            report = jobs.run(ball, table, space, scratch, goal)
            report.doubt += report.rival_doubt + doubt
            pacing.count_work(pace, report.work, now)
        proof = prove(now.backed_up, outlook.magnitude, report, table.discount, goal)
        pace.rounds, rounding = pace.rounds + 1, proof.rounding
        if not proof.gap < np.inf:
            return Result(np.inf, 0.0, pace.rounds, False)

        if improving or not goal.optimise:
            pacing.judge(pace, proof, report, unsettled, now)
            if proof.gap <= proof.target or pacing.is_stuck(pace):
                _add(now.backed_up, proof.shift, now.values, n_states)
                return Result(
                    proof.error_bound, proof.provable, pace.rounds, proof.gap <= proof.target
                )
        else:
            pacing.hold(pace, proof)

        # A constant in the residual would only add a constant to the step.
        _add(space.residual, -_nearest_zero(report.low, report.high), space.residual, n_states)
        _add(space.residual, 0.0, space.step, n_states)
        if goal.method != VALUE_ITERATION and proof.gap > 0.0:
            _find_step(ball, table, space, scratch, goal, proof.gap, pacing.plan_step(pace, proof))
        rise = _move(now.values, space.step, n_states, goal.anchored)
        add_slack(now.bands, space.step, rise, table.discount)


@spliced
def _find_step(
    ball: Parameters,
    table: Table,
    space: Workspace,
    scratch: Scratch,
    goal: Goal,
    gap: float,
    accuracy: float,
) -> None:
    """Take Jacobi steps, which threads can share, for as long as they make good progress."""
    pace, chain, taken = space.pace[0], space.now.chain, 0
    pace.left, is_slow = gap, table.n_states <= pacing.TINY or pacing.has_order(pace)
    while (pace.left > accuracy or taken % 2) and not is_slow:
        space.job[0].kind = jobs.JACOBI_FORTH + taken % 2
        report = jobs.run(ball, table, space, scratch, goal)
        taken += 1
        pace.work += 1
        if taken % 2 == 0:
            left = report.high - report.low
            is_slow, pace.left = taken >= 6 and left > max(accuracy, pacing.SLOW * pace.left), left
    if is_slow:
        if pacing.renews_order(pace, table.n_states):
            order_states(chain, space.order)
        work_before = work_done(scratch.meter)
        pace.left = gap * solve_in_order(
            chain,
            space.order,
            table.discount,
            space.residual,
            space.step,
            gap,
            accuracy / gap,
            pace.sweeps,
            goal.room,
            scratch.meter,
        )
        pacing.count_work(pace, work_done(scratch.meter) - work_before, space.now)


@kernel
def _nearest_zero(low: float, high: float) -> float:
    return min(max(low, 0.0), high)


@kernel
def _add(values: Floats, constant: float, out: Floats, size: int) -> None:
    for state in range(np.uint64(size)):
        out[state] = values[state] + constant


@kernel
def _move(values: Floats, step: Floats, n_states: int, anchored: bool) -> float:
    """Add the step, less any constant that only costs digits, and return the greatest rise.

    `step` is left holding each value's rise.
    """
    for state in range(np.uint64(n_states)):
        # The proof's minima would pass over a NaN, so no step may bring one in.
        step[state] = values[state] + (step[state] if abs(step[state]) < 1e300 else 0.0)
    low, high = extremes(step, 0, n_states)
    shift = 0.0 if anchored else _nearest_zero(low, high)
    for state in range(np.uint64(n_states)):
        moved = step[state] - shift
        values[state], step[state] = moved, moved - values[state]
    return max(extremes(step, 0, n_states)[1], 0.0 if anchored else -np.inf)


@entry
def solve(
    ball: Parameters, table: Table, space: Workspace, scratch: Scratch, goal: Goal, leads: bool
) -> tuple[float, float, int, bool]:
    """Return the fields of `newton`'s result. On another thread, help it until there is a lull."""
    if leads:
        result = newton(ball, table, space, scratch, goal)
        return result.error_bound, result.provable, result.rounds, result.converged
    idle = 0
    while idle < 200_000 and not is_cancelled(scratch.meter):
        idle = 0 if jobs.join_in(ball, table, space, scratch, goal.cost) else idle + 1
    return 0.0, 0.0, 0, False
