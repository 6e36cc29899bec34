"""A user's own ball. Its function is compiled apart, and called by its address."""

from __future__ import annotations

import math

from revi.array_types import FloatRows, Floats
from revi.kernels.backup.balls import BallArrays, Worst, dual, write_worst_case
from revi.kernels.backup.rounding import DUAL_ACCURACY, TINY_SPAN
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table
from revi.kernels.runtime.compiling import implements
from revi.kernels.runtime.entries import by_address, linked
from revi.kernels.runtime.lanes import LANES, least, load, maximum, minimum, repeat, store, total

SUM_TOLERANCE = 1e-9  # Beyond the ball's accuracy. The mean is taken over q's own sum.


class DefinedArrays(BallArrays):
    pass


@linked
def worst_distribution(p: Floats, v: Floats, radius: float, q: Floats) -> None:
    """Write the worst `q`. A user's function is given this signature. It may change `p` and `v`."""
    raise NotImplementedError


_worst_distribution_at = by_address(worst_distribution)


@implements(dual, DefinedArrays)
def _dual(
    ball: BallArrays,
    row: Row,
    radius: float,
    hint: float,
    table: Table,
    outlook: Outlook,
    spare: FloatRows,
) -> Worst:
    q, v = spare[0], spare[1]
    for j in range(0, row.size, LANES):
        store(q, j, load(row.p, j))
        store(v, j, load(row.v, j) - row.lowest)
    if row.highest - row.lowest < TINY_SPAN:
        return Worst(row.lowest, 0.0, hint, 1.0)
    size = row.size
    _worst_distribution_at(ball.function, row.p[:size], v[:size], radius, q[:size])

    masses = mean = smallest = repeat(0.0)
    for j in range(0, row.size, LANES):
        masses += load(q, j)
        mean += load(q, j) * (load(row.v, j) - row.lowest)
        smallest = minimum(smallest, load(q, j))
    mass = total(masses)
    if math.isnan(mass):
        raise ValueError("The ball's q is no distribution: it has a NaN. See revi.check_ball.")
    if abs(mass - 1.0) > SUM_TOLERANCE + ball.accuracy:
        raise ValueError(
            "The ball's q is no distribution: its sum is not 1, to within 1e-9 and the ball's "
            "accuracy. Return q / q.sum() in float64, if that is rounding. See revi.check_ball."
        )
    if least(smallest) < -(DUAL_ACCURACY + ball.accuracy):
        raise ValueError("The ball's q is no distribution: it is negative. See revi.check_ball.")
    return Worst(row.lowest + total(mean) / mass, 0.0, hint, mass)


@implements(write_worst_case, DefinedArrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, mass: float, table: Table, scratch: Scratch
) -> int:
    for j in range(0, row.size, LANES):
        store(scratch.q, j, maximum(load(scratch.spare[0], j), 0.0) / mass)
    return row.size
