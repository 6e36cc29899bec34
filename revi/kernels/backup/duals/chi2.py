"""Chi-square.

The worst case keeps the outcomes below some level, and tilts them linearly. If they have mass
`P`, mean `m` and variance `V`, it is `m - sqrt(V * slack)`, where `slack = radius * P - (1 - P)`.
Start from the whole row, and drop the outcomes that the tilt would make negative until none is.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from revi.array_types import FloatRows, Floats
from revi.kernels.backup.balls import BallArrays, Worst, dual, write_worst_case
from revi.kernels.backup.budget.ledger import SharedSmooth
from revi.kernels.backup.rounding import TINY_SPAN
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table
from revi.kernels.runtime.compiling import implements, inlined, kernel
from revi.kernels.runtime.lanes import LANES, greatest, load, maximum, repeat, store, total, where

_MOST_RECENTRINGS = 3  # Each gains 16 digits of the mean, and the first mostly has them all.


class Chi2Arrays(BallArrays):
    pass


class SharedChi2Arrays(Chi2Arrays, SharedSmooth):
    pass


class _Kept(NamedTuple):
    """The outcomes up to `top`. Distances from `centre` are in units of the row's span."""

    top: float
    mass: float
    centre: float
    mean: float
    variance: float
    slack: float
    to_zero: float  # From the mean to where the tilt falls to 0: sqrt(variance / slack).


@inlined
def _is_accurate(square: float, variance: float, slack: float) -> bool:
    """Say whether the variance, which is off by an epsilon of the mean square, will do.

    The value is then off by `square * sqrt(slack / variance)` epsilons, and 8 are allowed. The
    price needs ten digits of the variance: see `Worst.price`.
    """
    has_digits = square <= 1e6 * variance
    return square <= 2 * variance or (has_digits and square * square * slack <= 64 * variance)


@implements(dual, Chi2Arrays)
def _dual(
    ball: BallArrays,
    row: Row,
    radius: float,
    hint: float,
    table: Table,
    outlook: Outlook,
    spare: FloatRows,
) -> Worst:
    span = row.highest - row.lowest
    if span < TINY_SPAN:
        flat = _Kept(row.highest, 1.0, row.lowest, mean=0.0, variance=0.0, slack=0.0, to_zero=0.0)
        return Worst(row.lowest, 0.0, hint, flat)

    # Most rows keep every outcome, which one pass shows.
    centre = row.lowest + 0.5 * span
    scale = 1.0 / span
    first = second = repeat(0.0)
    for j in range(0, row.size, LANES):
        u = (load(row.v, j) - centre) * scale
        first += load(row.p, j) * u
        second += load(row.p, j) * u * u
    mean, square = total(first), total(second)
    kept = _Kept(row.highest, 1.0, centre, mean, square - mean * mean, radius, np.inf)
    to_top = (row.highest - centre) * scale - mean
    keeps_all = to_top * to_top * radius < kept.variance
    if not (keeps_all and _is_accurate(square, kept.variance, radius)):
        kept = _drop_highest(row.p, row.v, row.size, row.lowest, row.highest, radius)

    fall = math.sqrt(kept.variance * kept.slack)
    price = 0.0
    if kept.variance:
        price = 0.5 * span * kept.mass * min(math.sqrt(kept.variance / kept.slack), kept.to_zero)
    return Worst(kept.centre + span * (kept.mean - fall), price, hint, kept)


@kernel
def _drop_highest(
    p: Floats, v: Floats, size: int, lowest: float, highest: float, radius: float
) -> _Kept:
    span = highest - lowest
    scale = 1.0 / span
    top = highest
    centre = lowest
    recentrings = 0
    kept = _Kept(top, 1.0, centre, mean=0.0, variance=0.0, slack=0.0, to_zero=np.inf)
    while True:  # Each pass recentres, or drops an outcome.
        inside = outside = first = second = repeat(0.0)
        for j in range(0, size, LANES):
            u = (load(v, j) - centre) * scale
            weight = where(load(v, j) <= top, load(p, j), 0.0)
            inside += weight
            outside += load(p, j) - weight  # Summed apart, since 1 - P would lose a tiny radius.
            first += weight * u
            second += weight * u * u
        mass = total(inside)
        slack = radius * mass - total(outside)
        if slack < 0.0:  # Only rounding can drop too much.
            return kept
        if top == lowest:
            return _Kept(top, mass, lowest, mean=0.0, variance=0.0, slack=slack, to_zero=0.0)

        mean, square = total(first) / mass, total(second) / mass
        variance = max(square - mean * mean, 0.0)
        if recentrings < _MOST_RECENTRINGS and not _is_accurate(square, variance, slack):
            centre += span * mean
            recentrings += 1
            continue
        recentrings = 0

        # Where both are lost in rounding, their ratio is no guide. The tilt's zero only ever falls.
        to_zero = kept.to_zero + (kept.centre - centre) * scale + kept.mean - mean
        if slack > 0.0:
            to_zero = min(to_zero, math.sqrt(variance) / math.sqrt(slack))
        kept = _Kept(top, mass, centre, mean, variance, slack, max(to_zero, 0.0))
        below = repeat(lowest)
        for j in range(0, size, LANES):
            stays = (load(v, j) - centre) * scale - mean <= to_zero
            below = where(stays, maximum(below, load(v, j)), below)
        if greatest(below) >= top:
            return kept
        top = greatest(below)


@implements(write_worst_case, Chi2Arrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, kept: _Kept, table: Table, scratch: Scratch
) -> int:
    scale = slope = 0.0
    if kept.variance > 0.0:
        scale = 1.0 / (row.highest - row.lowest)
        slope = math.sqrt(kept.slack) / math.sqrt(kept.variance)
    for j in range(0, row.size, LANES):
        excess = (load(row.v, j) - kept.centre) * scale - kept.mean
        tilted = load(row.p, j) / kept.mass * maximum(1.0 - excess * slope, 0.0)
        store(scratch.q, j, where(load(row.v, j) <= kept.top, tilted, 0.0))
    return row.size
