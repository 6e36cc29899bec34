"""Kullback-Leibler.

With the values scaled to `u` in [0, 1], the worst case is the greatest value over `beta > 0` of
`-(log Z + radius) / beta`, where `Z = p @ exp(-beta * u)`. It is attained by `q` proportional to
`p * exp(-beta * u)`, at the `beta` where that `q` is on the ball's edge.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from revi.array_types import FloatRows, Floats
from revi.kernels.backup.balls import BallArrays, Worst, dual, write_worst_case
from revi.kernels.backup.budget.ledger import SharedSmooth
from revi.kernels.backup.rounding import DUAL_ACCURACY, TINY_SPAN
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table
from revi.kernels.runtime.compiling import implements, inlined, kernel
from revi.kernels.runtime.lanes import LANES, load, repeat, store, total, where
from revi.kernels.runtime.vectors import EXP_SCALE, exponentials

_NEGLIGIBLE_RADIUS = 1e-32  # By Pinsker's inequality, it moves the mean by less than a rounding.
# Safeguards of the search for `beta`. They change how many steps it takes, and not where it ends.
_GROWTH = 8  # Of `beta`, while the bracket has no high end.
_SHRINK = 0.7  # A step must be under this share of the last, or the bracket is halved,
_LONGEST_STEP = 2.0  # and under this many times `beta`.
_LARGEST_GUESS = 1e3
_MOST_STEPS = 200  # Bisection alone would close the bracket on beta's digits in under 100.


class KLArrays(BallArrays):
    pass


class SharedKLArrays(KLArrays, SharedSmooth):
    pass


class _Moments(NamedTuple):
    mean: float
    variance: float  # NaN where it is lost in rounding, so that it guides no step.
    skew: float  # The third central moment.


@implements(dual, KLArrays)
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
        return Worst(row.lowest, 0.0, hint, 0.0)
    if radius > 0.0:
        radius = max(radius, _NEGLIGIBLE_RADIUS)
    value, beta = _maximise(row, 1.0 / span, radius, hint)
    return Worst(row.lowest + span * value, span / beta, beta, beta)


@inlined
def _maximise(row: Row, scale: float, radius: float, beta: float) -> tuple[float, float]:
    """Return the dual's greatest value and its `beta`, by Halley's steps inside a bracket."""
    low, high = math.sqrt(8 * radius), np.inf  # The low end is Hoeffding's lemma.
    cutoff = (row.cutoff - row.lowest) * scale
    is_lost = not (low < beta < high and radius > 0.0)
    has_guessed = False
    best = 0.0
    last_step = np.inf
    for _ in range(_MOST_STEPS):
        if is_lost:
            beta = math.sqrt(low * high) if high < np.inf else _GROWTH * low
            last_step = np.inf
            if not has_guessed:
                has_guessed = True
                mean, guess = _first_guess(row.p, row.v, row.size, row.lowest, scale, radius)
                if radius == 0.0:
                    return mean, 0.0
                if guess == np.inf:
                    return 0.0, guess
                if low < guess < high:
                    beta = guess

        log_z, moments = _tilted_moments(row.p, row.v, row.size, row.lowest, scale, beta)
        flatness = 1.0 / (beta * moments.variance)
        value = -(log_z + radius) * (1.0 / beta)
        excess = moments.mean - value  # It is 0 at the best beta.
        step = excess * flatness  # Newton's, as a share of beta,
        gain = 0.5 * step * excess  # and what the parabola gains by it.
        # A third cumulant is at most the variance, so the parabola misses by at most this share.
        bend = abs(step) * (3 + beta)
        if bend < 0.01 and gain * bend <= DUAL_ACCURACY:
            return value + gain, beta * (1 + step)
        step /= max(1 + 0.5 * step * (1 - beta * beta * moments.skew * flatness), 0.5)
        if bend < 0.5 and value + 4 * gain < cutoff:
            return value + 4 * gain, beta * (1 + step)

        best = max(best, value)
        if excess < 0.0:
            high = beta
        else:
            low = beta
        # The dual is concave in 1 / beta, so its tangent bounds what the bracket still holds.
        if beta * abs(excess) * (1 / low - 1 / high) <= DUAL_ACCURACY:
            break
        is_shrinking = abs(step) < min(_SHRINK * last_step, _LONGEST_STEP)
        is_lost = not (is_shrinking and low < beta * (1 + step) < high)
        if not is_lost:
            beta *= 1 + step
            last_step = abs(step)
    return best, beta


@kernel
def _first_guess(
    p: Floats, v: Floats, size: int, lowest: float, scale: float, radius: float
) -> tuple[float, float]:
    """Return the mean, and `beta` for a small radius: `inf` if all mass can reach the lowest."""
    bottom = rest = first = second = third = repeat(0.0)
    for j in range(0, size, LANES):
        u = (load(v, j) - lowest) * scale
        above = where(u > 0.0, load(p, j), 0.0)
        rest += above
        bottom += load(p, j) - above
        first += above * u
        second += above * u * u
        third += above * u * u * u
    mean, variance, skew = _central(total(first), total(second), total(third))
    others = total(rest)
    if radius >= others:  # That is needed, and spares most rows a logarithm.
        to_lowest = -math.log1p(-others) if others < 0.5 else -math.log(total(bottom))
        if radius >= to_lowest:
            return mean, np.inf
    beta = min(_LARGEST_GUESS, math.sqrt(2 * radius / variance)) if variance > 0.0 else 1.0
    correction = max(-0.5, min(0.5, beta * skew / (3 * variance)))
    return mean, beta * (1 + correction)


@inlined
def _tilted_moments(
    p: Floats, v: Floats, size: int, lowest: float, scale: float, beta: float
) -> tuple[float, _Moments]:
    """Return log Z, and the moments of `u` under `q`."""
    weights = deficits = first = second = third = repeat(0.0)
    for j in range(0, size, LANES):
        u = (load(v, j) - lowest) * scale
        scaled, less_one = exponentials(u * -beta)
        weight = load(p, j) * scaled
        weights += weight
        deficits += load(p, j) * less_one
        first += weight * u
        second += weight * u * u
        third += weight * u * u * u
    z, deficit = total(weights), total(deficits)
    share = 1.0 / z
    # Near 1, what Z loses to rounding is in the deficit. This is log1p, without its branch.
    rounded = z * (1 / EXP_SCALE)
    lost = (deficit - (rounded - 1.0)) * (EXP_SCALE * share) * (deficit > -0.5)
    log_z = math.log(rounded) + lost if z > 1.0 else math.log(z) - math.log(EXP_SCALE)
    return log_z, _central(total(first) * share, total(second) * share, total(third) * share)


@inlined
def _central(mean: float, square: float, cube: float) -> _Moments:
    variance = square - mean * mean
    if variance <= 1e-7 * square:
        variance = np.nan
    return _Moments(mean, variance, cube - mean * (3 * square - 2 * mean * mean))


@implements(write_worst_case, KLArrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, beta: float, table: Table, scratch: Scratch
) -> int:
    q = scratch.q
    beta = min(beta, 1e300)
    scale = 1.0 / (row.highest - row.lowest) if beta > 0.0 else 0.0
    weights = repeat(0.0)
    for j in range(0, row.size, LANES):
        scaled, _ = exponentials((row.lowest - load(row.v, j)) * scale * beta)
        weight = load(row.p, j) * scaled
        store(q, j, weight)
        weights += weight
    share = 1.0 / total(weights)
    for j in range(0, row.size, LANES):
        store(q, j, load(q, j) * share)
    return row.size
