"""Balls that bound each outcome: intervals and CVaR.

Every outcome gets its lower bound, and the rest of the mass fills the lowest values first. So
outcomes below a pivot get their upper bound, and those above it their lower bound.
"""

from __future__ import annotations

from typing import NamedTuple

from revi.array_types import FloatRows
from revi.kernels.backup.balls import BallArrays, Worst, dual, write_worst_case
from revi.kernels.backup.quantile import find_pivot, mass_over_and_at
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table
from revi.kernels.runtime.compiling import by_class, implements
from revi.kernels.runtime.lanes import (
    LANES,
    Lanes,
    load,
    maximum,
    minimum,
    repeat,
    store,
    total,
    where,
)


class BoundedArrays(BallArrays):
    pass


class IntervalArrays(BoundedArrays):
    pass


class GivenBoundsArrays(BoundedArrays):
    pass


class CVaRArrays(BoundedArrays):
    pass


@by_class
def _bounds(ball: BallArrays, row: Row, radius: float, j: int) -> tuple[Lanes, Lanes]:
    """Return the least mass of the outcomes from `j` on, and their capacity for more."""
    raise NotImplementedError


@implements(_bounds, IntervalArrays)
def _around_p(ball: BallArrays, row: Row, radius: float, j: int) -> tuple[Lanes, Lanes]:
    p = load(row.p, j)
    lower, upper = maximum(p - radius, 0.0), minimum(p + radius, 1.0)
    return lower, where(p > 0.0, upper - lower, 0.0)


@implements(_bounds, GivenBoundsArrays)
def _as_given(ball: BallArrays, row: Row, radius: float, j: int) -> tuple[Lanes, Lanes]:
    is_outcome = load(row.p, j) > 0.0
    lower, upper = load(ball.lower, row.first + j), load(ball.upper, row.first + j)
    return where(is_outcome, lower, 0.0), where(is_outcome, upper - lower, 0.0)


@implements(_bounds, CVaRArrays)
def _up_to_p_over_level(ball: BallArrays, row: Row, level: float, j: int) -> tuple[Lanes, Lanes]:
    return repeat(0.0), minimum(load(row.p, j) * (1 / max(level, 1e-300)), 1.0)


class _Filling(NamedTuple):
    pivot: float
    free: float  # The mass above the lower bounds.


@implements(dual, BoundedArrays)
def _dual(
    ball: BallArrays,
    row: Row,
    radius: float,
    hint: float,
    table: Table,
    outlook: Outlook,
    spare: FloatRows,
) -> Worst:
    capacities, negated = spare[0], spare[1]
    lowers = mean = repeat(0.0)
    for j in range(0, row.size, LANES):
        lower, capacity = _bounds(ball, row, radius, j)
        store(capacities, j, capacity)
        store(negated, j, load(row.v, j) * -1.0)
        lowers += lower
        mean += lower * (load(row.v, j) - row.lowest)
    free = max(1.0 - total(lowers), 0.0)

    # Counted from the bottom, the mass is at most 1, and so is its rounding.
    mirrored = Row(
        capacities,
        negated,
        row.size,
        -row.highest,
        -row.lowest,
        row.pair,
        row.first,
        row.reward,
        row.cutoff,
    )
    negated_pivot, hint = find_pivot(mirrored, free, hint)
    pivot = -negated_pivot
    for j in range(0, row.size, LANES):
        mean += load(capacities, j) * minimum(load(row.v, j) - pivot, 0.0)
    value = row.lowest + (total(mean) + free * (pivot - row.lowest))
    return Worst(value, 0.0, hint, _Filling(pivot, free))


@implements(write_worst_case, BoundedArrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, filling: _Filling, table: Table, scratch: Scratch
) -> int:
    pivot = filling.pivot
    capacities, negated = scratch.spare[0], scratch.spare[1]
    under, level = mass_over_and_at(capacities, negated, row.size, -pivot)
    share = min(max(filling.free - under, 0.0) / level, 1.0) if level > 0.0 else 0.0
    for j in range(0, row.size, LANES):
        lower, capacity = _bounds(ball, row, radius, j)
        values = load(row.v, j)
        filled = where(values < pivot, 1.0, where(values > pivot, 0.0, share))
        store(scratch.q, j, lower + capacity * filled)
    return row.size
