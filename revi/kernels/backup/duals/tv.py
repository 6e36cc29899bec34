"""Total variation.

The worst case moves mass `radius` from the highest values to the lowest one in reach, the floor.
With the pivot the lowest value that loses mass, it is
`p @ min(v, pivot) - radius * (pivot - floor)`.
"""

from __future__ import annotations

from typing import NamedTuple

from revi.array_types import FloatRows
from revi.kernels.backup.balls import BallArrays, Worst, dual, write_worst_case
from revi.kernels.backup.budget.ledger import Shared
from revi.kernels.backup.moves import cheapest_move, put_down
from revi.kernels.backup.quantile import capped_mean, find_pivot, trim
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table
from revi.kernels.runtime.compiling import implements


class TVArrays(BallArrays):
    pass


class SharedTVArrays(TVArrays, Shared):
    pass


class _Move(NamedTuple):
    pivot: float
    destination: int


@implements(dual, TVArrays)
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
    if radius >= 1.0:
        return Worst(floor, 0.0, hint, _Move(row.lowest, destination))
    pivot, above_lowest = row.lowest, 0.0
    if row.lowest < row.highest:
        pivot, hint = find_pivot(row, radius, hint)
        above_lowest = capped_mean(row, pivot)
    price = pivot - floor
    value = row.lowest + (above_lowest - radius * price)
    return Worst(value, price, hint, _Move(pivot, destination))


@implements(write_worst_case, TVArrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, move: _Move, table: Table, scratch: Scratch
) -> int:
    moved = trim(row, move.pivot, radius, scratch.q)
    return put_down(row, moved, move.destination, scratch)
