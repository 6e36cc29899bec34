"""The parts of a solve that threads share: backups and Jacobi steps, on blocks of states."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from revi.kernels.backups import STALE, Estimates, Tally, challenge, follow
from revi.kernels.chain import jacobi
from revi.kernels.compiling import Floats, Ints, inlined, kernel, spliced
from revi.kernels.lanes import combine, extremes
from revi.kernels.proof import Goal
from revi.kernels.rows import Outlook, Parameters, Scratch, Table
from revi.kernels.team import claim, hand_in, heed_interrupt, is_done, post

FOLLOW, IMPROVE, JACOBI_FORTH, JACOBI_BACK = range(4)

JOB = np.dtype(
    [
        ("kind", np.int64),
        ("magnitude", float),
        ("drift", float),
    ]
)
REPORT = np.dtype(
    [(name, float) for name in ("low", "high", "doubt", "rival_doubt", "work", "changes")]
)


class Workspace(NamedTuple):
    """The solver's arrays."""

    now: Estimates
    residual: Floats
    step: Floats
    spare: Floats
    order: Ints
    board: Ints
    job: Any  # One JOB.
    pace: Any  # One PACE.
    reports: Any  # A REPORT for each block: the range of the change, then its Tally.


@spliced
def _back_up_block(
    ball: Parameters,
    table: Table,
    space: Workspace,
    scratch: Scratch,
    report: Any,
    begin: int,
    end: int,
) -> None:
    now, job = space.now, space.job[0]
    outlook = Outlook(now.values, table.discount, job.magnitude)
    rivals = Tally(0.0, 0, 0)
    if job.kind == IMPROVE:
        rivals = challenge(ball, table, outlook, now, scratch, begin, end, job.drift)
    else:
        for state in range(np.uint64(begin), np.uint64(end)):
            now.chain.stop[state] = STALE
    own = follow(ball, table, outlook, now, scratch, begin, end)
    # The doubts are added only once merged: a sum here would depend on where blocks end.
    report.doubt, report.rival_doubt = own.doubt, rivals.doubt
    report.work, report.changes = own.work + rivals.work, rivals.changes
    combine(space.residual[begin:end], 1.0, now.backed_up[begin:end], -1.0, now.values[begin:end])
    report.low, report.high = extremes(space.residual, begin, end)


@kernel
def join_in(ball: Parameters, table: Table, space: Workspace, scratch: Scratch, cost: int) -> bool:
    """Do blocks of the posted job until none is left, and say whether there was one."""
    chain, found = space.now.chain, False
    while True:
        block = claim(space.board)
        if block < 0:
            return found
        kind, report, found = space.job[0].kind, space.reports[block], True
        begin = block * table.n_states // space.reports.size
        end = (block + 1) * table.n_states // space.reports.size
        if kind >= JACOBI_FORTH:
            x, out = (
                (space.step, space.spare) if kind == JACOBI_FORTH else (space.spare, space.step)
            )
            report.low, report.high = jacobi(
                chain, table.discount, space.residual, x, out, begin, end
            )
            work = chain.start[end] - chain.start[begin] + end - begin
        else:
            _back_up_block(ball, table, space, scratch, report, begin, end)
            work = cost * int(report.work) + end - begin
        hand_in(space.board)
        heed_interrupt(scratch.meter, work)


@inlined
def run(ball: Parameters, table: Table, space: Workspace, scratch: Scratch, goal: Goal) -> Any:
    """Post `space.job`, join in, and return its blocks' reports as one."""
    post(space.board)
    join_in(ball, table, space, scratch, goal.cost)
    while not is_done(space.board):
        heed_interrupt(scratch.meter, 1)
    return _merge(space.reports, goal.anchored)


@kernel
def _merge(reports: Any, anchored: bool) -> Any:
    merged = reports[0]
    for block in range(1, reports.size):
        other = reports[block]
        merged.low, merged.high = min(merged.low, other.low), max(merged.high, other.high)
        merged.doubt = max(merged.doubt, other.doubt)
        merged.rival_doubt = max(merged.rival_doubt, other.rival_doubt)
        merged.work += other.work
        merged.changes += other.changes
    if anchored:
        merged.low, merged.high = min(merged.low, 0.0), max(merged.high, 0.0)
    return merged
