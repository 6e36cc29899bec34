"""Contamination. The worst case sends the free share to the lowest value in reach."""

from __future__ import annotations

from revi.array_types import FloatRows
from revi.kernels.backup.balls import BallArrays, Worst, dual, write_worst_case
from revi.kernels.backup.duals.nominal import mean_above
from revi.kernels.backup.moves import cheapest_move, put_down
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table
from revi.kernels.runtime.compiling import implements
from revi.kernels.runtime.lanes import LANES, load, store


class ContaminationArrays(BallArrays):
    pass


@implements(dual, ContaminationArrays)
def _dual(
    ball: BallArrays,
    row: Row,
    radius: float,
    hint: float,
    table: Table,
    outlook: Outlook,
    spare: FloatRows,
) -> Worst:
    floor, destination = cheapest_move(ball.moves, row, outlook)
    above_lowest = (1 - radius) * mean_above(row, row.lowest) - radius * (row.lowest - floor)
    return Worst(row.lowest + above_lowest, 0.0, hint, destination)


@implements(write_worst_case, ContaminationArrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, destination: int, table: Table, scratch: Scratch
) -> int:
    for j in range(0, row.size, LANES):
        store(scratch.q, j, load(row.p, j) * (1 - radius))
    return put_down(row, radius, destination, scratch)
