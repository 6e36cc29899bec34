"""Weighted quantiles of a row: the core of every ball that trims mass from the top."""

from __future__ import annotations

import numpy as np

from revi.array_types import Floats
from revi.kernels import tuning
from revi.kernels.backup.rows import Row
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.lanes import (
    LANES,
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


@inlined
def find_pivot(row: Row, mass: float, hint: float) -> tuple[float, float]:
    """Return the lowest value that has at most `mass` above it, and a hint: its place."""
    p, v, size = row.p, row.v, row.size
    if size <= LANES:
        return _compare_all(row, mass), hint

    place = min(int(hint), size - 1)
    guess = v[place]
    overs = repeat(0.0)
    for j in range(0, size, LANES):
        overs += where(load(v, j) > guess, load(p, j), 0.0)
    over = total(overs)
    if over <= mass:
        if mass <= over + p[place]:
            return guess, hint
        _, level = mass_over_and_at(p, v, size, guess)  # Other outcomes may tie with the guess.
        if mass <= over + level:
            return guess, hint

    if size <= tuning.NARROW_ROW:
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
        candidates = load(row.v, j)
        above = repeat(0.0)
        for i in range(row.size):
            above += where(row.v[i] > candidates, row.p[i], 0.0)
        pivot = minimum(pivot, where(above <= mass, candidates, np.inf))
    return float(least(pivot))


@inlined
def mass_over_and_at(p: Floats, v: Floats, size: int, pivot: float) -> tuple[float, float]:
    """Return the mass above the pivot, and the mass at it."""
    over = level = repeat(0.0)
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
        step += 1
        share = (over_low - mass) / (over_low - over_high)
        bisects = step > tuning.INTERPOLATIONS and step % 2 == 1
        if bisects or not 0.0 <= share < 1.0:
            share = 0.5
        cut = low + share * (high - low)
        if cut >= high:
            cut = low
        over = repeat(0.0)
        next_below, next_above = repeat(low), repeat(high)
        for j in range(0, size, LANES):
            values = load(v, j)
            is_over = values > cut
            over += where(is_over, load(p, j), 0.0)
            next_above = minimum(next_above, where(is_over, values, high))
            next_below = maximum(next_below, where(is_over, low, values))
        if total(over) > mass:
            low, over_low = least(next_above), total(over)
        else:
            high, over_high = greatest(next_below), total(over)
    return high


@inlined
def place_of(v: Floats, size: int, value: float) -> int:
    """Return the first place of a value that the row holds."""
    place = repeat(float(size - 1))
    places = counting()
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
    over, level = mass_over_and_at(row.p, row.v, row.size, pivot)
    taken = min(max(mass - over, 0.0), level)
    kept = 1.0 - taken / level if level > 0.0 else 0.0
    for j in range(0, row.size, LANES):
        values = load(row.v, j)
        store(q, j, load(row.p, j) * where(values < pivot, 1.0, where(values > pivot, 0.0, kept)))
    return over + taken
