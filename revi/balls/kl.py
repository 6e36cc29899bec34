"""The Kullback-Leibler ball.

With the values scaled to `u` in [0, 1], the worst case is the greatest value over `beta > 0` of
`-(log Z + radius) / beta`, where `Z = p @ exp(-beta * u)`. It is attained by `q` proportional to
`p * exp(-beta * u)`, at the `beta` where that `q` is on the ball's edge.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from revi.balls.base import Divergence
from revi.kernels.compiling import EPSILON, Floats, Ints, implements, inlined, kernel
from revi.kernels.lanes import EXP_SCALE, LANES, exponentials, load, repeat, store, total, where
from revi.kernels.rows import TINY_SPAN, Row, dual, tilt
from revi.kernels.sharing import SharedSmooth

_ACCURACY = 8 * EPSILON  # Of the span. The error bound's allowance for a dual covers it.
_NEGLIGIBLE_RADIUS = 1e-32  # By Pinsker's inequality, it moves the mean by less than a rounding.


class KLParameters(NamedTuple):
    radius: Floats


class SharedKLParameters(KLParameters, SharedSmooth):
    pass


class KL(Divergence):
    """The distributions `q` with ``sum(q * log(q / p)) <= radius``.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
    rectangular : {"pair", "state"}
        With "state", a state's actions share the radius, a number or shape (S,).

    Examples
    --------
    >>> KL(1.0).worst_case([0.5, 0.5], [0.0, 4.0])
    (0.0, array([1., 0.]))
    """

    _parameters, _shared_parameters = KLParameters, SharedKLParameters


@implements(dual, KLParameters)
def _dual(ball: KLParameters, row: Row, radius: float, hint: float) -> Any:
    span = row.highest - row.lowest
    if span < TINY_SPAN:
        return row.lowest, 0.0, hint, 0.0
    if radius > 0.0:
        radius = max(radius, _NEGLIGIBLE_RADIUS)
    value, beta = _maximise(row, 1.0 / span, radius, hint)
    return row.lowest + span * value, span / beta, beta, beta


@inlined
def _maximise(row: Row, scale: float, radius: float, beta: float) -> tuple[float, float]:
    """Return the dual's greatest value and its `beta`, by Halley's steps inside a bracket."""
    low, high, bar = math.sqrt(8 * radius), np.inf, (row.bar - row.lowest) * scale
    is_lost = not (low < beta < high and radius > 0.0)
    best, last_step, has_guessed = 0.0, np.inf, False
    for _ in range(200):
        if is_lost:
            beta, last_step = math.sqrt(low * high) if high < np.inf else 8 * low, np.inf
            if not has_guessed:
                mean, guess = _first_guess(row.p, row.v, row.size, row.lowest, scale, radius)
                if radius == 0.0:
                    return mean, 0.0
                if guess == np.inf:
                    return 0.0, guess
                beta, has_guessed = guess if low < guess < high else beta, True
        log_z, mean, variance, skew = _tilted_moments(
            row.p, row.v, row.size, row.lowest, scale, beta
        )
        temperature, flatness = 1.0 / beta, 1.0 / (beta * variance)
        value = -(log_z + radius) * temperature
        step = (mean - value) * flatness  # Newton's, as a share of beta.
        gain = 0.5 * step * (mean - value)
        # A third cumulant is at most the variance, which bounds what the parabola misses.
        bend = abs(step) * (3 + beta)
        if bend < 0.01 and gain * bend <= _ACCURACY:
            return value + gain, beta * (1 + step)
        step /= max(1 + 0.5 * step * (1 - beta * beta * skew * flatness), 0.5)
        if bend < 0.5 and value + 4 * gain < bar:
            return value + 4 * gain, beta * (1 + step)
        best = max(best, value)
        low, high = (low, beta) if value > mean else (beta, high)
        if (
            beta * abs(value - mean) * (1 / low - 1 / high) <= _ACCURACY
        ):  # By concavity in 1 / beta.
            break
        is_lost = not (low < beta * (1 + step) < high and abs(step) < min(0.7 * last_step, 2.0))
        if not is_lost:
            beta, last_step = beta * (1 + step), abs(step)
    return best, beta


@kernel
def _first_guess(
    p: Floats, v: Floats, size: int, lowest: float, scale: float, radius: float
) -> tuple[float, float]:
    """Return the mean, and `beta` for a small radius: `inf` if all mass can reach the lowest."""
    bottom, rest = repeat(0.0), repeat(0.0)
    first, second, third = repeat(0.0), repeat(0.0), repeat(0.0)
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
    if radius >= others and radius >= (
        -math.log1p(-others) if others < 0.5 else -math.log(total(bottom))
    ):
        return mean, np.inf
    beta = min(1e3, math.sqrt(2 * radius / variance)) if variance > 0.0 else 1.0
    return mean, beta * (1 + max(-0.5, min(0.5, beta * skew / (3 * variance))))


@inlined
def _tilted_moments(
    p: Floats, v: Floats, size: int, lowest: float, scale: float, beta: float
) -> tuple[float, float, float, float]:
    """Return log Z, and the mean, variance and third central moment of `u` under `q`."""
    weights, deficits = repeat(0.0), repeat(0.0)
    first, second, third = repeat(0.0), repeat(0.0), repeat(0.0)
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
    mean, variance, skew = _central(
        total(first) * share, total(second) * share, total(third) * share
    )
    return log_z, mean, variance, skew


@inlined
def _central(mean: float, square: float, cube: float) -> tuple[float, float, float]:
    """Return central moments. A variance that is lost in rounding is NaN: it guides no step."""
    variance = square - mean * mean
    if variance <= 1e-7 * square:
        variance = np.nan
    return mean, variance, cube - mean * (3 * square - 2 * mean * mean)


@implements(tilt, KLParameters)
def _tilt(ball: KLParameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints) -> int:
    beta = min(answer[3], 1e300)
    scale = 1.0 / (row.highest - row.lowest) if beta > 0.0 else 0.0
    weights = repeat(0.0)
    for j in range(0, row.size, LANES):
        weight = load(row.p, j) * exponentials((row.lowest - load(row.v, j)) * scale * beta)[0]
        store(q, j, weight)
        weights += weight
    share = 1.0 / total(weights)
    for j in range(0, row.size, LANES):
        store(q, j, load(q, j) * share)
    return row.size
