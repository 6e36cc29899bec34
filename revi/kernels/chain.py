"""The Markov chain of a frozen policy and its frozen worst-case rows.

The solver's Newton step is the `x` with `x = residual + discount * chain @ x`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels.compiling import Floats, Ints, inlined
from revi.kernels.lanes import LANES, READ_AHEAD, load, prefetch, repeat, take, total


class Chain(NamedTuple):
    """State `s` has the entries `start[s]:stop[s]`, and room up to `start[s + 1]`."""

    start: Ints
    stop: Ints
    successor: Ints
    probability: Floats


@inlined
def expectation(
    successor: Ints, probability: Floats, begin: int, end: int, x: Floats, upcoming: int
) -> float:
    """Return the sum of `probability * x[successor]` over `begin:end`, and prefetch `upcoming`."""
    mean = 0.0
    if end - begin >= LANES:
        means = repeat(0.0)
        while end - begin >= LANES:
            prefetch(probability, upcoming)
            prefetch(successor, upcoming)
            means += load(probability, begin) * take(x, successor, begin)
            begin, upcoming = begin + LANES, upcoming + LANES
        mean = total(means)
    prefetch(probability, upcoming)
    prefetch(successor, upcoming)
    while begin < end:
        mean += probability[np.uint64(begin)] * x[np.uint32(successor[np.uint64(begin)])]
        begin += 1
    return mean


@inlined
def jacobi(
    chain: Chain, discount: float, residual: Floats, x: Floats, out: Floats, begin: int, end: int
) -> tuple[float, float]:
    """Take one synchronous step for some states, and return the least and greatest change."""
    low, high = np.inf, -np.inf
    for state in range(np.uint64(begin), np.uint64(end)):
        ahead = expectation(
            chain.successor,
            chain.probability,
            chain.start[state],
            chain.stop[state],
            x,
            chain.start[state] + READ_AHEAD,
        )
        out[state] = residual[state] + discount * ahead
        low, high = min(low, out[state] - x[state]), max(high, out[state] - x[state])
    return low, high
