"""Loops over whole arrays, and the exponential, built from `lanes`."""

from __future__ import annotations

import numpy as np

from revi.array_types import Floats, Int32s
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.lanes import (
    LANES,
    Lanes,
    greatest,
    least,
    load,
    low_bits_to_exponent,
    maximum,
    minimum,
    prefetch,
    repeat,
    store,
    take,
    total,
)

EXP_SCALE = 2.0**200
_ROUNDER = 1.5 * 2.0**52 + 1023 + 200  # Adding it rounds, and leaves a biased exponent below.


@inlined
def dot(a: Floats, a_at: int, b: Floats, b_at: int, size: int) -> float:
    """Return the inner product of `size` items of each array."""
    result = 0.0
    done = 0
    if size >= LANES:
        sums = repeat(0.0)
        while size - done >= LANES:
            sums += load(a, a_at + done) * load(b, b_at + done)
            done += LANES
        result = total(sums)
    while done < size:
        result += a[a_at + done] * b[b_at + done]
        done += 1
    return result


@inlined
def expectation(
    successor: Int32s, probability: Floats, begin: int, end: int, x: Floats, upcoming: int
) -> float:
    """Return the sum of `probability * x[successor]` over `begin:end`, and prefetch `upcoming`."""
    mean = 0.0
    if end - begin >= LANES:
        means = repeat(0.0)
        while end - begin >= LANES:
            prefetch(probability, upcoming)
            prefetch(successor, upcoming)
            means += load(probability, begin) * take(x, successor, begin)
            begin += LANES
            upcoming += LANES
        mean = total(means)
    prefetch(probability, upcoming)
    prefetch(successor, upcoming)
    while begin < end:
        mean += probability[begin] * x[successor[begin]]
        begin += 1
    return mean


@inlined
def extremes(array: Floats, begin: int, end: int) -> tuple[float, float]:
    """Return the least and the greatest of `array[begin:end]`."""
    if end - begin >= LANES:
        lows = highs = load(array, end - LANES)
        for at in range(begin, end - LANES, LANES):
            lows = minimum(lows, load(array, at))
            highs = maximum(highs, load(array, at))
        return least(lows), greatest(highs)
    low, high = np.inf, -np.inf
    for at in range(begin, end):
        low = min(low, array[at])
        high = max(high, array[at])
    return low, high


@kernel
def largest_size(array: Floats) -> float:
    """Return the largest absolute value."""
    low, high = extremes(array, 0, array.size)
    return max(high, -low)


@kernel
def combine(out: Floats, a: float, x: Floats, b: float, y: Floats) -> None:
    """Set `out = a * x + b * y`."""
    whole = out.size - out.size % LANES
    for at in range(0, whole, LANES):
        store(out, at, a * load(x, at) + b * load(y, at))
    for at in range(whole, out.size):
        out[at] = a * x[at] + b * y[at]


@kernel
def add_constant(out: Floats, x: Floats, constant: float) -> None:
    """Set the start of `out` to `x + constant`."""
    for at in range(x.size):
        out[at] = x[at] + constant


@inlined
def nearest_zero(low: float, high: float) -> float:
    """Return the number from `low` to `high` that is nearest to 0."""
    return min(max(low, 0.0), high)


@inlined
def exponentials(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return `EXP_SCALE * exp(x)` and `expm1(x)` for x <= 0, each to a few roundings.

    The scale keeps the product with the smallest probability from underflowing.
    """
    x = maximum(x, -800.0)
    rounded = x * 1.4426950408889634 + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10  # x - k ln 2, in two parts.
    # Taylor's series for expm1(r), in groups that the processor can work on side by side.
    r2 = r * r
    r4 = r2 * r2
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    series = r + r2 * (low + r4 * (middle + r4 * high))
    scaled = low_bits_to_exponent(rounded)
    power = scaled * (1 / EXP_SCALE)
    return scaled * series + scaled, power * series + (power - 1.0)
