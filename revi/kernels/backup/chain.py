"""The Markov chain of a policy and its worst-case rows, which each backup leaves for the search."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Floats, Int32s, Ints
from revi.kernels.backup.rows import Row, Scratch
from revi.kernels.runtime.compiling import inlined
from revi.kernels.runtime.lanes import LANES, copy, load, store

STALE = -1  # In `stop`: the state has not been backed up under its present action.


class Chain(NamedTuple):
    """State `s` has the entries `start[s]:stop[s]`, and capacity up to `start[s + 1]`."""

    start: Ints
    stop: Ints
    successor: Int32s
    probability: Floats

    @classmethod
    def of(cls, capacities: Ints) -> Chain:
        """Return a chain with this capacity for each state."""
        start = np.zeros(capacities.size + 1, np.int64)
        capacities.cumsum(out=start[1:])
        size = start[-1]
        return cls(
            start, np.empty(capacities.size, np.int64), np.empty(size, np.int32), np.empty(size)
        )


@inlined
def freeze(
    chain: Chain, at: int, successor: Int32s, row: Row, scratch: Scratch, length: int, weight: float
) -> int:
    """Copy the worst case in `scratch` into the chain from `at` on, and return where it ends."""
    if weight != 1.0:
        for j in range(0, length, LANES):
            store(scratch.q, j, weight * load(scratch.q, j))
    for j in range(0, row.size, LANES):
        copy(scratch.q, j, chain.probability, at + j, row.size - j)
        copy(successor, row.first + j, chain.successor, at + j, row.size - j)
    for j in range(row.size, length):
        chain.probability[at + j] = scratch.q[j]
        chain.successor[at + j] = scratch.destination[j]
    return at + length
