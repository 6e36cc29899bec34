"""LU factors in a matrix's envelope: from each row's and column's first entry to the diagonal."""

from __future__ import annotations

from typing import NamedTuple

from revi.array_types import Floats, Ints
from revi.kernels import tuning
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.lanes import LANES
from revi.kernels.runtime.team import heed_interrupt
from revi.kernels.runtime.vectors import dot
from revi.kernels.search.system import System


class Envelope(NamedTuple):
    """Where each row of L, and each column of U with its diagonal, starts in their storage."""

    lower: Ints
    upper: Ints


@kernel
def lay_out_envelope(envelope: Envelope, system: System) -> float:
    """Fill in the envelope, and return the work of eliminating in it, in entries of a sweep."""
    lower, upper = envelope
    n = system.constant.size
    lower[0] = upper[0] = 0
    for i in range(n):
        lower[i + 1] = 0
        upper[i + 1] = 1
    for i in range(n):
        for j in range(system.start[i], system.start[i + 1]):
            column = system.column[j]
            lower[i + 1] = max(lower[i + 1], i - column)
            upper[column + 1] = max(upper[column + 1], column - i + 1)
    products = 0.0
    for i in range(n):
        width, height = lower[i + 1], upper[i + 1] - 1
        lower[i + 1] += lower[i]
        upper[i + 1] += upper[i]
        products += min(0.5 * width * width, float(upper[i] - upper[i - width]))
        products += min(0.5 * height * height, float(lower[i] - lower[i - height]))
    return float(tuning.ENVELOPE_COST * (lower[n] + upper[n]) + tuning.PRODUCT_COST * products)


@inlined
def _row(lower: Ints, i: int) -> tuple[int, int]:
    """Return the offset at which L[i, j] is at `offset + j`, and the row's first j."""
    offset = lower[i + 1] - i
    return offset, lower[i] - offset


@inlined
def _column(upper: Ints, base: int, i: int) -> tuple[int, int]:
    """Return the offset at which U[j, i] is at `offset + j`, and the column's first j."""
    offset = base + upper[i + 1] - 1 - i
    return offset, base + upper[i] - offset


@kernel
def eliminate(system: System, envelope: Envelope, lu: Floats, x: Floats, meter: Ints) -> None:
    """Solve the system into `x`. The diagonal dominates, so no pivoting is needed."""
    lower, upper = envelope
    n = x.size
    base = lower[n]  # U is stored after L.
    for j in range(lu.size):
        lu[j] = 0.0
    for i in range(n):
        row, _ = _row(lower, i)
        column, _ = _column(upper, base, i)
        lu[column + i] = 1.0
        for at in range(system.start[i], system.start[i + 1]):
            j = int(system.column[at])
            column, _ = _column(upper, base, j)
            lu[row + j if j < i else column + i] -= system.weight[at]

    for i in range(n):  # Factor, and substitute forward.
        row, left = _row(lower, i)
        column, top = _column(upper, base, i)
        for j in range(left, i):
            other, first = _column(upper, base, j)
            k = max(left, first)
            lu[row + j] = (lu[row + j] - dot(lu, row + k, lu, other + k, j - k)) / lu[other + j]
        for j in range(top, i + 1):
            other, first = _row(lower, j)
            k = max(top, first)
            lu[column + j] -= dot(lu, other + k, lu, column + k, j - k)
        x[i] = system.constant[i] - dot(lu, row + left, x, left, i - left)
        heed_interrupt(meter, (i - left + 1) * (i - top + 1) // LANES + tuning.ROW_WORK)

    for i in range(n - 1, -1, -1):  # Substitute backward.
        column, top = _column(upper, base, i)
        x[i] /= lu[column + i]
        for j in range(top, i):
            x[j] -= lu[column + j] * x[i]
