"""The chi-square ball.

The worst case keeps the outcomes below some level, and tilts them linearly. If they have mass
`P`, mean `m` and variance `V`, it is `m - sqrt(V * slack)`, where `slack = radius * P - (1 - P)`.
Start from the whole row, and drop the outcomes that the tilt would make negative until none is.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from revi.balls.base import Divergence
from revi.kernels.compiling import Floats, Ints, implements, inlined, kernel
from revi.kernels.lanes import LANES, greatest, load, maximum, repeat, store, total, where
from revi.kernels.rows import TINY_SPAN, Row, dual, tilt
from revi.kernels.sharing import SharedSmooth


class Chi2Parameters(NamedTuple):
    radius: Floats


class SharedChi2Parameters(Chi2Parameters, SharedSmooth):
    pass


class Chi2(Divergence):
    """The distributions `q` with ``sum((q - p)**2 / p) <= radius``.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
    rectangular : {"pair", "state"}
        With "state", a state's actions share the radius, a number or shape (S,).

    Examples
    --------
    >>> Chi2(0.25).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """

    _parameters, _shared_parameters = Chi2Parameters, SharedChi2Parameters


class _Kept(NamedTuple):
    """The outcomes up to `top`. Distances from `centre` are in units of the row's span."""

    top: float
    mass: float
    centre: float
    mean: float
    variance: float
    slack: float
    reach: float  # From the mean to where the tilt falls to 0: sqrt(variance / slack).


@inlined
def _is_accurate(square: float, variance: float, slack: float) -> bool:
    """Say whether the variance, a difference, is still good for the value and the price."""
    has_digits = square <= 1e6 * variance
    return square <= 2 * variance or (has_digits and square * square * slack <= 64 * variance)


@implements(dual, Chi2Parameters)
def _dual(ball: Chi2Parameters, row: Row, radius: float, hint: float) -> Any:
    span = row.highest - row.lowest
    if span < TINY_SPAN:
        return row.lowest, 0.0, hint, _Kept(row.highest, 1.0, row.lowest, 0.0, 0.0, 0.0, 0.0)
    # Most rows keep every outcome, which one pass shows.
    centre, scale = row.lowest + 0.5 * span, 1.0 / span
    first, second = repeat(0.0), repeat(0.0)
    for j in range(0, row.size, LANES):
        u = (load(row.v, j) - centre) * scale
        first += load(row.p, j) * u
        second += load(row.p, j) * u * u
    mean, square = total(first), total(second)
    kept = _Kept(row.highest, 1.0, centre, mean, square - mean * mean, radius, np.inf)
    reach = (row.highest - centre) * scale - mean
    if not (reach * reach * radius < kept.variance and _is_accurate(square, kept.variance, radius)):
        kept = _drop_highest(row.p, row.v, row.size, row.lowest, row.highest, radius)
    fall = math.sqrt(kept.variance * kept.slack)
    price = (
        0.5 * span * kept.mass * min(math.sqrt(kept.variance / kept.slack), kept.reach)
        if kept.variance
        else 0.0
    )
    return kept.centre + span * (kept.mean - fall), price, hint, kept


@kernel
def _drop_highest(
    p: Floats, v: Floats, size: int, lowest: float, highest: float, radius: float
) -> _Kept:
    span = highest - lowest
    scale, top, centre, recentred = 1.0 / span, highest, lowest, 0
    kept = _Kept(top, 1.0, centre, 0.0, 0.0, 0.0, np.inf)
    while True:
        inside, outside, first, second = repeat(0.0), repeat(0.0), repeat(0.0), repeat(0.0)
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
            return _Kept(top, mass, lowest, 0.0, 0.0, slack, 0.0)
        mean, square = total(first) / mass, total(second) / mass
        variance = max(square - mean * mean, 0.0)
        if recentred < 3 and not _is_accurate(square, variance, slack):
            centre, recentred = centre + span * mean, recentred + 1
            continue
        # Where both are lost in rounding, their ratio is no guide. The tilt's zero only ever falls.
        reach = kept.reach + (kept.centre - centre) * scale + kept.mean - mean
        if slack > 0.0:
            reach = min(reach, math.sqrt(variance) / math.sqrt(slack))
        kept, recentred = _Kept(top, mass, centre, mean, variance, slack, max(reach, 0.0)), 0
        below = repeat(lowest)
        for j in range(0, size, LANES):
            stays = (load(v, j) - centre) * scale - mean <= reach
            below = where(stays, maximum(below, load(v, j)), below)
        if greatest(below) >= top:
            return kept
        top = greatest(below)


@implements(tilt, Chi2Parameters)
def _tilt(ball: Chi2Parameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints) -> int:
    kept = answer[3]
    scale = slope = 0.0
    if kept.variance > 0.0:
        scale = 1.0 / (row.highest - row.lowest)
        slope = np.sqrt(kept.slack) / np.sqrt(kept.variance)
    for j in range(0, row.size, LANES):
        excess = (load(row.v, j) - kept.centre) * scale - kept.mean
        tilted = load(row.p, j) / kept.mass * maximum(1.0 - excess * slope, 0.0)
        store(q, j, where(load(row.v, j) <= kept.top, tilted, 0.0))
    return row.size
