"""Weighted quantiles of a row: the core of every ball that trims mass from the top."""

from __future__ import annotations

from typing import Any

import numpy as np

from revi.kernels.compiling import Floats, Ints, by_ball, implements, inlined, kernel
from revi.kernels.lanes import (
    LANES,
    Lanes,
    counting,
    greatest,
    least,
    load,
    maximum,
    minimum,
    repeat,
    store,
    total,
    where,
)
from revi.kernels.rows import Parameters, Row, dual, tilt

_NARROW = 16  # Up to here, comparing all pairs costs less than a mispredicted branch.


@inlined
def find_pivot(row: Row, mass: float, hint: float) -> tuple[float, float]:
    """Return the lowest value that has at most `mass` above it, and a hint: its place."""
    p, v, size = row.p, row.v, row.size

    if size <= LANES:
        return _compare_all(row, mass), hint
    place = np.uint64(min(int(hint), size - 1))
    guess, overs = v[place], repeat(0.0)
    for j in range(0, size, LANES):
        overs += where(load(v, j) > guess, load(p, j), 0.0)
    over = total(overs)
    if over <= mass and (
        mass <= over + p[place] or mass <= over + _mass_over_and_at(p, v, size, guess)[1]
    ):
        return guess, hint
    if size <= _NARROW:
        pivot = _compare_all(row, mass)
    elif over > mass:
        pivot = _search(p, v, size, mass, guess, over, row.highest, 0.0)
    else:
        pivot = _search(p, v, size, mass, row.lowest, 1.0, guess, over)
    return pivot, float(place_of(v, size, pivot))


@inlined
def _compare_all(row: Row, mass: float) -> float:
    pivot = repeat(row.highest)
    for j in range(0, row.size, LANES):
        candidates, above = load(row.v, j), repeat(0.0)
        for i in range(np.uint64(row.size)):
            above += where(row.v[i] > candidates, row.p[i], 0.0)
        pivot = minimum(pivot, where(above <= mass, candidates, np.inf))
    return float(least(pivot))


@inlined
def _mass_over_and_at(p: Floats, v: Floats, size: int, pivot: float) -> tuple[float, float]:
    over, level = repeat(0.0), repeat(0.0)
    for j in range(0, size, LANES):
        over += where(load(v, j) > pivot, load(p, j), 0.0)
        level += where(load(v, j) == pivot, load(p, j), 0.0)
    return total(over), total(level)


@kernel
def _search(
    p: Floats,
    v: Floats,
    size: int,
    mass: float,
    low: float,
    over_low: float,
    high: float,
    over_high: float,
) -> float:
    """Close in on a pivot in `[low, high]`. Each step moves one end to a value of the row."""
    step = 0
    while low < high:
        share = (over_low - mass) / (over_low - over_high)
        step += 1
        if (step > 4 and step % 2) or not 0.0 <= share < 1.0:  # Interpolation alone can crawl.
            share = 0.5
        cut = low + share * (high - low)
        if cut >= high:
            cut = low
        over, under, upper = repeat(0.0), repeat(low), repeat(high)
        for j in range(0, size, LANES):
            values = load(v, j)
            is_over = values > cut
            over += where(is_over, load(p, j), 0.0)
            upper = minimum(upper, where(is_over, values, high))
            under = maximum(under, where(is_over, low, values))
        if total(over) > mass:
            low, over_low = least(upper), total(over)
        else:
            high, over_high = greatest(under), total(over)
    return high


@inlined
def place_of(v: Floats, size: int, value: float) -> int:
    """Return the first place of a value that the row holds."""
    place, places = repeat(float(size - 1)), counting()
    for j in range(0, size, LANES):
        place = minimum(place, where(load(v, j) == value, places, np.inf))
        places += float(LANES)
    return int(least(place))


@inlined
def capped_mean(row: Row, pivot: float) -> float:
    """Return the sum of `p * (min(v, pivot) - lowest)`."""
    capped = repeat(0.0)
    for j in range(0, row.size, LANES):
        capped += load(row.p, j) * (minimum(load(row.v, j), pivot) - row.lowest)
    return float(total(capped))


@inlined
def trim(row: Row, pivot: float, mass: float, q: Floats) -> float:
    """Write `p`, less `mass` at and above the pivot. Return the mass taken."""
    over, level = _mass_over_and_at(row.p, row.v, row.size, pivot)
    taken = min(max(mass - over, 0.0), level)
    kept = 1.0 - taken / level if level > 0.0 else 0.0
    for j in range(0, row.size, LANES):
        values = load(row.v, j)
        store(q, j, load(row.p, j) * where(values < pivot, 1.0, where(values > pivot, 0.0, kept)))
    return over + taken


@by_ball
def bounds(ball: Parameters, row: Row, radius: float, j: int) -> tuple[Lanes, Lanes]:
    """Return the least mass of the outcomes from `j` on, and how much more each may have."""
    raise NotImplementedError


class Bounded:
    """Mix this into the parameters of a ball that bounds each outcome, and implement `bounds`.

    Outcomes below a pivot get their upper bound, and those above it their lower bound.
    """


@implements(dual, Bounded)
def _fill_lowest(ball: Parameters, row: Row, radius: float, hint: float) -> Any:
    room, negated, lowers, mean = row.spare[0], row.spare[1], repeat(0.0), repeat(0.0)
    for j in range(0, row.size, LANES):
        lower, above = bounds(ball, row, radius, j)
        store(room, j, above)
        store(negated, j, load(row.v, j) * -1.0)
        lowers, mean = lowers + lower, mean + lower * (load(row.v, j) - row.lowest)
    # Counted from the bottom, the mass is at most 1, and so is its rounding.
    mirrored = Row(
        room,
        negated,
        row.size,
        -row.highest,
        -row.lowest,
        row.first,
        row.successor,
        row.outlook,
        row.bar,
        row.spare,
        row.pair,
        row.reward,
    )
    free = max(1.0 - total(lowers), 0.0)
    pivot, hint = find_pivot(mirrored, free, hint)
    for j in range(0, row.size, LANES):
        mean += load(room, j) * minimum(load(row.v, j) + pivot, 0.0)
    return row.lowest + (total(mean) - free * (pivot + row.lowest)), 0.0, hint, -pivot, free


@implements(tilt, Bounded)
def _write_filled(
    ball: Parameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints
) -> int:
    pivot, free = answer[3], answer[4]
    under, level = _mass_over_and_at(row.spare[0], row.spare[1], row.size, -pivot)
    share = min(max(free - under, 0.0) / level, 1.0) if level > 0.0 else 0.0
    for j in range(0, row.size, LANES):
        (lower, above), values = bounds(ball, row, radius, j), load(row.v, j)
        store(q, j, lower + above * where(values < pivot, 1.0, where(values > pivot, 0.0, share)))
    return row.size
