"""One backup of all states, in blocks that threads share.

Blocks are combined only by minima, maxima and counts, so their number changes no bit.
"""

from __future__ import annotations

from typing import NamedTuple

from revi.array_types import Ints
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.chain import STALE
from revi.kernels.backup.greedy import Tally, back_up_policy, improve_policy
from revi.kernels.backup.rows import Outlook, Scratch, Table
from revi.kernels.backup.solver_state import SolverState
from revi.kernels.runtime.compiling import kernel
from revi.kernels.runtime.entries import by_address, linked
from revi.kernels.runtime.signatures import Records, new_records
from revi.kernels.runtime.team import (
    block_start,
    claim,
    hand_in,
    heed_interrupt,
    new_board,
    wait_for_blocks,
)
from revi.kernels.runtime.vectors import combine, extremes


class Job:
    """The backup that is posted."""

    improves: bool  # Or else it follows the policy as it is.
    magnitude: float
    drift: float


class Report:
    """What one block found, or all of them."""

    low: float  # The range of the residual.
    high: float
    rounding: float
    rival_rounding: float  # It is added only after merging: a sum would depend on the blocks.
    work: int
    changes: int


class Crew(NamedTuple):
    """What the threads of a backup share."""

    kernel: int  # The address of this ball's `back_up_block`.
    board: Ints
    job: Records[Job]
    reports: Records[Report]

    @classmethod
    def of(cls, ball: type[BallArrays], n_blocks: int) -> Crew:
        """Return a crew for this class of ball."""
        return cls(
            back_up_block.address(ball),
            new_board(n_blocks),
            new_records(Job),
            new_records(Report, n_blocks),
        )


class Backup(NamedTuple):
    """The arguments of a backup. `scratch` is one thread's own."""

    ball: BallArrays
    table: Table
    now: SolverState
    crew: Crew
    scratch: Scratch


@linked
def back_up_block(
    ball: BallArrays, table: Table, now: SolverState, crew: Crew, scratch: Scratch, block: int
) -> None:
    """Do one block of the job. This is all of a solve that is compiled for each ball."""
    job = crew.job[0]
    report = crew.reports[block]
    begin = block_start(crew.board, block, table.n_states)
    end = block_start(crew.board, block + 1, table.n_states)
    outlook = Outlook(now.values, table.discount, job.magnitude)
    rivals = Tally(0.0, 0, 0)
    if job.improves:
        rivals = improve_policy(ball, table, outlook, now, scratch, begin, end, job.drift)
    else:
        for state in range(begin, end):
            now.chain.stop[state] = STALE
    own = back_up_policy(ball, table, outlook, now, scratch, begin, end)
    report.rounding = own.rounding
    report.rival_rounding = rivals.rounding
    report.work = own.work + rivals.work
    report.changes = rivals.changes


_back_up_block_at = by_address(back_up_block)


@kernel
def help_back_up(backup: Backup) -> bool:
    """Do blocks of the posted job until none is left, and say whether there was one."""
    ball, table, now, crew, scratch = backup
    found_one = False
    while True:
        block = claim(crew.board)
        if block < 0:
            return found_one
        found_one = True
        _back_up_block_at(crew.kernel, ball, table, now, crew, scratch, block)
        begin = block_start(crew.board, block, table.n_states)
        end = block_start(crew.board, block + 1, table.n_states)
        combine(now.residual[begin:end], 1.0, now.backed_up[begin:end], -1.0, now.values[begin:end])
        report = crew.reports[block]
        report.low, report.high = extremes(now.residual, begin, end)
        work = ball.cost * report.work + end - begin
        hand_in(crew.board)
        heed_interrupt(scratch.meter, work)


@kernel
def merge_reports(crew: Crew, meter: Ints, is_anchored: bool) -> Report:
    """Wait for all blocks, and return their reports as one."""
    wait_for_blocks(crew.board, meter)
    merged = crew.reports[0]
    for block in range(1, len(crew.reports)):
        other = crew.reports[block]
        merged.low = min(merged.low, other.low)
        merged.high = max(merged.high, other.high)
        merged.rounding = max(merged.rounding, other.rounding)
        merged.rival_rounding = max(merged.rival_rounding, other.rival_rounding)
        merged.work += other.work
        merged.changes += other.changes
    if is_anchored:
        merged.low = min(merged.low, 0.0)
        merged.high = max(merged.high, 0.0)
    return merged
