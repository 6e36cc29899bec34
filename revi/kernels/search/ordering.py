"""An order of the states that keeps neighbours close, however they were numbered."""

from __future__ import annotations

import math

import numpy as np

from revi.array_types import Int32s, Ints
from revi.kernels import tuning
from revi.kernels.backup.chain import Chain
from revi.kernels.runtime.compiling import allocating, kernel

_PLACED = 2  # Searches that have reached a state.


@allocating
def order_states(chain: Chain, order: Int32s) -> None:
    """Write the states in breadth-first order from a far end of the chain, with hubs last."""
    n_states = order.size
    # The states that lead to t will be `sources[start[t]:start[t + 1]]`. Until they are all
    # written, `start[t + 1]` is where the next one goes.
    start = np.empty(n_states + 2, np.int64)
    for state in range(n_states + 2):
        start[state] = 0
    for state in range(n_states):
        for j in range(chain.start[state], chain.stop[state]):
            if chain.successor[j] < n_states:
                start[chain.successor[j] + 2] += 1
    for state in range(n_states):
        start[state + 2] += start[state + 1]
    sources = np.empty(start[n_states + 1], np.int32)
    for state in range(n_states):
        for j in range(chain.start[state], chain.stop[state]):
            if chain.successor[j] < n_states:
                sources[start[chain.successor[j] + 1]] = state
                start[chain.successor[j] + 1] += 1

    # A state that most others lead to, such as a restart, would put them all side by side.
    hub_degree = max(
        tuning.HUB_DEGREE * max(sources.size, n_states) // n_states, int(math.sqrt(n_states))
    )
    visits = np.empty(n_states, np.int32)
    first_hub = n_states
    for state in range(n_states):
        visits[state] = 0
        if start[state + 1] - start[state] + chain.stop[state] - chain.start[state] > hub_degree:
            first_hub -= 1
            order[first_hub] = state
            visits[state] = _PLACED

    placed = 0
    for state in range(n_states):
        if visits[state] == 0:
            root = state
            for visit in range(1, _PLACED + 1):  # The first search only finds a far end.
                reached = _search(chain, start, sources, root, visit, visits, order, placed)
                root = order[reached - 1]
            placed = reached


@kernel
def _search(
    chain: Chain,
    start: Ints,
    sources: Int32s,
    root: int,
    visit: int,
    visits: Int32s,
    queue: Int32s,
    head: int,
) -> int:
    """Queue the states around `root` from `head` on, along edges either way. Return their end."""
    queue[head] = root
    visits[root] = visit
    tail = head + 1
    while head < tail:
        state = queue[head]
        head += 1
        for neighbours, begin, end in (
            (chain.successor, chain.start[state], chain.stop[state]),
            (sources, start[state], start[state + 1]),
        ):
            for j in range(begin, end):
                other = neighbours[j]
                if other < visits.size and visits[other] < visit:
                    visits[other] = visit
                    queue[tail] = other
                    tail += 1
    return tail
