"""An order of the states that keeps neighbours close, however they were numbered."""

from __future__ import annotations

import numpy as np

from revi.kernels.chain import Chain
from revi.kernels.compiling import Ints, allocating, kernel


@allocating
def order_states(chain: Chain, order: Ints) -> None:
    """Write the states in breadth-first order from a far end of the chain, with hubs last."""
    n_states = order.size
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
    hub_degree = max(16, 16 * sources.size // n_states, int(np.sqrt(n_states)))
    visits, placed, hubs = np.empty(n_states, np.int32), 0, n_states
    for state in range(n_states):
        visits[state] = 0
        if start[state + 1] - start[state] + chain.stop[state] - chain.start[state] > hub_degree:
            hubs -= 1
            visits[state], order[hubs] = 2, state
    for state in range(n_states):
        if visits[state] == 0:
            root = state
            for visit in range(1, 3):  # The first search only finds a far end for the second.
                reached = _search(chain, start, sources, root, visit, visits, order, placed)
                root = order[reached - 1]
            placed = reached


@kernel
def _search(
    chain: Chain,
    start: Ints,
    sources: Ints,
    root: int,
    visit: int,
    visits: Ints,
    queue: Ints,
    head: int,
) -> int:
    queue[head], visits[root], tail = root, visit, head + 1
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
                    visits[other], queue[tail] = visit, other
                    tail += 1
    return tail
