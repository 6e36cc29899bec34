"""Linear solves for chains that mix slowly.

With the states in a good order, elimination is cheap where the chain is narrow. Where it is not,
Gauss-Seidel sweeps with BiCGSTAB take its place.
"""

from __future__ import annotations

import numpy as np

from revi.array_types import Floats, Int32s, Ints
from revi.kernels import tuning
from revi.kernels.backup.chain import Chain
from revi.kernels.runtime.compiling import allocating
from revi.kernels.search.elimination import Envelope, eliminate, lay_out_envelope
from revi.kernels.search.krylov import N_VECTORS, bicgstab
from revi.kernels.search.system import System, write_system


@allocating
def solve_in_order(
    chain: Chain,
    order: Int32s,
    discount: float,
    residual: Floats,
    step: Floats,
    scale: float,
    accuracy: float,
    sweeps: int,
    capacity: int,
    meter: Ints,
) -> float:
    """Find the Newton step with about `sweeps` sweeps' work, and return the residual left.

    `scale` is the size of `residual`, and the result and `accuracy` are shares of it.
    `capacity` is how many numbers an elimination may hold.
    """
    n = order.size
    rank = np.empty(n, np.int32)
    entries = 0
    for i in range(n):
        rank[order[i]] = i
        entries += chain.stop[i] - chain.start[i]
    system = System(
        np.empty(n + 1, np.int64),
        np.empty(entries, np.int32),
        np.empty(entries, np.float64),
        np.empty(n, np.float64),
    )
    write_system(system, chain, order, rank, discount, residual, scale)

    envelope = Envelope(np.empty(n + 1, np.int64), np.empty(n + 1, np.int64))
    price = int(lay_out_envelope(envelope, system) / (entries + tuning.ROW_WORK * n))  # In sweeps.
    size = envelope.lower[n] + envelope.upper[n]
    can_eliminate = size <= capacity and price <= sweeps
    x = np.empty(n, np.float64)
    left = 0.0
    is_solved = False
    if not can_eliminate or price > tuning.CHEAP_ELIMINATION:
        budget = price // 2 if can_eliminate else sweeps
        left = bicgstab(system, x, np.empty(N_VECTORS * n, np.float64), accuracy, budget, meter)
        is_solved = left <= accuracy
    if can_eliminate and not is_solved:
        eliminate(system, envelope, np.empty(size, np.float64), x, meter)
        left = 0.0
    for i in range(n):
        step[order[i]] = x[i] * scale
    return left
