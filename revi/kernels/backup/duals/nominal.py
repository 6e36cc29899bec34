"""No ball: the plain mean."""

from __future__ import annotations

from revi.array_types import Float32s, FloatRows
from revi.kernels.backup.balls import BallArrays, Worst, back_up, dual, write_worst_case
from revi.kernels.backup.rounding import mean_rounding
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table, Visit
from revi.kernels.runtime.compiling import implements, inlined
from revi.kernels.runtime.lanes import LANES, load, repeat, store, total
from revi.kernels.runtime.vectors import dot, expectation


class NominalArrays(BallArrays):
    pass


@inlined
def mean_above(row: Row, base: float) -> float:
    """Return `p @ (v - base)`. A base among the values keeps rounding to the size of their span."""
    mean = repeat(0.0)
    for j in range(0, row.size, LANES):
        mean += load(row.p, j) * (load(row.v, j) - base)
    return float(total(mean))


@implements(dual, NominalArrays)
def _dual(
    ball: BallArrays,
    row: Row,
    radius: float,
    hint: float,
    table: Table,
    outlook: Outlook,
    spare: FloatRows,
) -> Worst:
    return Worst(row.v[0] + mean_above(row, row.v[0]), 0.0, hint, 0)


@implements(write_worst_case, NominalArrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, details: int, table: Table, scratch: Scratch
) -> int:
    for j in range(0, row.size, LANES):
        store(scratch.q, j, load(row.p, j))
    return row.size


@implements(back_up, NominalArrays)
def _back_up(
    ball: BallArrays,
    table: Table,
    visit: Visit,
    outlook: Outlook,
    scratch: Scratch,
    hints: Float32s,
) -> tuple[float, float]:
    # A plain mean needs no row laid out, which would double its cost.
    begin, end = table.start[visit.pair], table.start[visit.pair + 1]
    ahead = expectation(
        table.successor, table.probability, begin, end, outlook.values, visit.upcoming
    )
    reward = table.reward[visit.pair]
    size = outlook.magnitude
    if table.rewards_vary:
        lowest = reward
        reward = dot(table.probability, begin, table.outcome_reward, begin, end - begin)
        size += abs(reward) + 2 * abs(lowest)  # At least the mean of the rewards' sizes.
    return reward + outlook.discount * ahead, mean_rounding(end - begin, size)
