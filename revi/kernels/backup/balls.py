"""A ball as kernels see it, and what it must do with a row."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from revi.array_types import Float32s, FloatRows, Floats
from revi.kernels.backup.moves import NO_MOVES, Moves
from revi.kernels.backup.rounding import dual_rounding
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table, Visit, gather
from revi.kernels.runtime.compiling import by_class, inlined


class BallArrays(NamedTuple):
    """The numbers of any ball. Each has a subclass, with no more fields, that picks its dual."""

    radius: Floats  # One for all, or one for each pair or state.
    cost: int = 1  # The work for each outcome.
    moves: Moves = NO_MOVES
    lower: Floats = np.empty(0)  # An interval's bounds on each outcome.
    upper: Floats = np.empty(0)
    distance: FloatRows = np.empty((0, 0))  # Wasserstein's.
    function: int = 0  # The address of a user's own worst case,
    accuracy: float = 0.0  # and its error, as a share of the span.


class Worst(NamedTuple):
    """A row's worst case."""

    value: float
    # How fast the value falls as the radius grows, for a ball whose budget can be shared. The line
    # through `value` with this slope must lie below the worst case at every radius, to within the
    # dual's rounding. By convexity, a slope that is off by a share d misses that by about d**2.
    price: float
    # It comes back at this pair's next backup, and is 0 at the first. It only saves time.
    hint: float
    details: Any  # What `write_worst_case` needs.


@by_class
def dual(
    ball: BallArrays,
    row: Row,
    radius: float,
    hint: float,
    table: Table,
    outlook: Outlook,
    spare: FloatRows,
) -> Worst:
    """Return the row's worst case, to within `rounding.dual_rounding`."""
    raise NotImplementedError


@by_class
def write_worst_case(
    ball: BallArrays, row: Row, radius: float, details: Any, table: Table, scratch: Scratch
) -> int:
    """Write a distribution that attains the worst case into `scratch.q`, and return its length.

    The row's own outcomes come first. Mass that moves elsewhere follows, with its destinations at
    the same places in `scratch.destination`.
    """
    raise NotImplementedError


@inlined
def radius_at(radius: Floats, index: int) -> float:
    """Return the radius at `index`, where one number may stand for all."""
    return float(radius[index if radius.size > 1 else 0])


@inlined
def solve_row(
    ball: BallArrays,
    table: Table,
    visit: Visit,
    radius: float,
    outlook: Outlook,
    scratch: Scratch,
    hints: Float32s,
) -> tuple[Row, Worst, float]:
    """Return a pair's row, its worst case, and a bound on the error of that."""
    row = gather(table, visit, outlook, scratch.p, scratch.v)
    worst = dual(
        ball, row, radius, float(np.float64(hints[visit.pair])), table, outlook, scratch.spare
    )
    hints[visit.pair] = worst.hint
    span = row.highest - min(row.lowest, worst.value)
    return row, worst, dual_rounding(row.size, span, ball.accuracy)


@by_class
def back_up(
    ball: BallArrays,
    table: Table,
    visit: Visit,
    outlook: Outlook,
    scratch: Scratch,
    hints: Float32s,
) -> tuple[float, float]:
    """Return Q, the least `q @ (reward + discount * V)` over the ball, and its rounding."""
    radius = radius_at(ball.radius, visit.pair)
    row, worst, rounding = solve_row(ball, table, visit, radius, outlook, scratch, hints)
    return row.reward + worst.value, rounding
