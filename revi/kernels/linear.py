"""Linear solves for chains that mix slowly.

With the states in a good order, elimination is cheap where the chain is narrow. Where it is not,
Gauss-Seidel sweeps carry values along the chain, and BiCGSTAB removes the few modes that they
barely touch. Nothing here has to be accurate: the error bound comes from a backup.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels.chain import Chain, expectation
from revi.kernels.compiling import Floats, Ints, allocating, kernel
from revi.kernels.lanes import combine, dot, extremes
from revi.kernels.team import heed_interrupt


class System(NamedTuple):
    """The equations `x = constant + matrix @ x`, with nothing on the matrix's diagonal."""

    start: Ints
    column: Ints
    weight: Floats
    constant: Floats


@allocating
def solve_in_order(
    chain: Chain,
    order: Ints,
    discount: float,
    residual: Floats,
    step: Floats,
    scale: float,
    accuracy: float,
    sweeps: int,
    room: int,
    meter: Ints,
) -> float:
    """Find the Newton step with about `sweeps` sweeps' work, and return the residual left.

    `scale` is the size of `residual`, and the result and `accuracy` are shares of it.
    `room` is how many numbers an elimination may hold.
    """
    n, entries = order.size, 0
    rank = np.empty(n, np.int32)
    for i in range(n):
        rank[order[i]] = i
        entries += chain.stop[i] - chain.start[i]
    system = System(
        np.empty(n + 1, np.int64), np.empty(entries, np.int32), np.empty(entries), np.empty(n)
    )
    envelope = _Envelope(np.empty(n + 1, np.int64), np.empty(n + 1, np.int64))
    _renumber(chain, order, rank, discount, residual, scale, system)
    x, left = np.empty(n), np.nan
    price = int(_measure(system, envelope) / (entries + 4 * n))  # Of elimination, in sweeps.
    size = envelope.lower[n] + envelope.upper[n]
    affordable = size <= room and price <= sweeps
    if not affordable or price > 12:  # A few sweeps may do for less.
        left = _bicgstab(
            system, x, np.empty(6 * n), accuracy, price // 2 if affordable else sweeps, meter
        )
    if affordable and not left <= accuracy:
        _eliminate(system, envelope, np.empty(size), x, meter)
        left = 0.0
    for i in range(n):
        step[order[i]] = x[i] * scale
    return left


@kernel
def _renumber(
    chain: Chain,
    order: Ints,
    rank: Ints,
    discount: float,
    residual: Floats,
    scale: float,
    system: System,
) -> None:
    system.start[0] = at = 0
    for i in range(order.size):
        state, leaves = order[i], 0.0
        for j in range(np.uint64(chain.start[state]), np.uint64(chain.stop[state])):
            successor, mass = np.uint32(chain.successor[j]), chain.probability[j]
            if successor != state and mass > 0.0:
                leaves += mass
                if successor < order.size:
                    system.column[at], system.weight[at] = rank[successor], mass
                    at += 1
        is_terminal = chain.start[state] == chain.stop[state]
        share = 1.0 if is_terminal else 1.0 / (1.0 - discount + discount * leaves)
        for j in range(np.uint64(system.start[i]), np.uint64(at)):
            system.weight[j] *= discount * share
        system.start[i + 1], system.constant[i] = at, residual[state] / scale * share


class _Envelope(NamedTuple):
    """Where each row of L, and each column of U with its diagonal, starts in their storage."""

    lower: Ints
    upper: Ints


@kernel
def _measure(system: System, envelope: _Envelope) -> float:
    """Lay out the envelope, and return the work of eliminating in it, in entries of a sweep."""
    lower, upper, n = envelope.lower, envelope.upper, system.constant.size
    for i in range(n + 1):
        lower[i], upper[i] = 0, min(i, 1)
    for i in range(n):
        for j in range(np.uint64(system.start[i]), np.uint64(system.start[i + 1])):
            column = system.column[j]
            lower[i + 1] = max(lower[i + 1], i - column)
            upper[column + 1] = max(upper[column + 1], column - i + 1)
    products = 0.0
    for i in range(n):
        left, up = lower[i + 1], upper[i + 1] - 1
        lower[i + 1] += lower[i]
        upper[i + 1] += upper[i]
        products += min(0.5 * left * left, upper[i] - upper[i - left])
        products += min(0.5 * up * up, lower[i] - lower[i - up])
    return 6.0 * (lower[n] + upper[n]) + products / 4


@kernel
def _eliminate(system: System, envelope: _Envelope, lu: Floats, x: Floats, meter: Ints) -> None:
    """Solve by LU factors. The diagonal dominates, so no pivoting is needed."""
    lower, upper, n = envelope.lower, envelope.upper, x.size
    # L[i, j] is at lower[i + 1] - i + j, and U[j, i] at base + upper[i + 1] - i + j.
    base = lower[n] - 1
    for j in range(lu.size):
        lu[j] = 0.0
    for i in range(n):
        lu[base + upper[i + 1]] = 1.0
        for entry in range(system.start[i], system.start[i + 1]):
            j = system.column[entry]
            lu[lower[i + 1] - i + j if j < i else base + upper[j + 1] - j + i] -= system.weight[
                entry
            ]
    for i in range(n):
        row, column = lower[i + 1] - i, base + upper[i + 1] - i
        left, top = lower[i] - row, base + upper[i] + 1 - column
        for j in range(left, i):
            other = base + upper[j + 1] - j
            k = max(left, base + upper[j] + 1 - other)
            lu[row + j] = (lu[row + j] - dot(lu, row + k, lu, other + k, j - k)) / lu[other + j]
        for j in range(top, i + 1):
            other = lower[j + 1] - j
            k = max(top, lower[j] - other)
            lu[column + j] -= dot(lu, other + k, lu, column + k, j - k)
        x[i] = system.constant[i] - dot(lu, row + left, x, left, i - left)
        heed_interrupt(meter, (i - left + 1) * (i - top + 1) // 4 + 8)
    for i in range(n - 1, -1, -1):
        column = base + upper[i + 1] - i
        x[i] /= lu[column + i]
        for j in range(base + upper[i] + 1 - column, i):
            x[j] -= lu[column + j] * x[i]


@kernel
def _relax(system: System, constant: float, x: Floats, change: Floats) -> None:
    """Write what sweeping forth and back adds to `x`, with the system's constant scaled."""
    n = x.size
    combine(change, 1.0, x, 0.0, x)
    for k in range(2 * n):
        i = np.uint64(k if k < n else 2 * n - 1 - k)
        begin, end = system.start[i], system.start[i + np.uint64(1)]
        ahead = expectation(system.column, system.weight, begin, end, change, begin)
        change[i] = constant * system.constant[i] + ahead
    combine(change, 1.0, change, -1.0, x)


@kernel
def _largest(a: Floats) -> float:
    low, high = extremes(a, 0, a.size)
    return max(high, -low)


@kernel
def _inner(a: Floats, b: Floats) -> float:
    return dot(a, 0, b, 0, a.size)


@kernel
def _bicgstab(
    system: System, best: Floats, block: Floats, accuracy: float, sweeps: int, meter: Ints
) -> float:
    """Solve by BiCGSTAB on the Gauss-Seidel iteration, keeping the best point met."""
    n = best.size
    x, r, shadow = block[:n], block[n : 2 * n], block[2 * n : 3 * n]
    p, v, t = block[3 * n : 4 * n], block[4 * n : 5 * n], block[5 * n :]
    for i in range(n):
        best[i] = 0.0
    while True:  # Start, or start again after a breakdown, with plain sweeps.
        least = np.inf
        for _ in range(4):
            _relax(system, 1.0, best, r)
            combine(best, 1.0, best, 1.0, r)
            least, sweeps = _largest(r), sweeps - 2
            heed_interrupt(meter, 2 * (system.column.size + n))
            if least <= accuracy or sweeps <= 0:
                return least
        combine(x, 1.0, best, -1.0, r)
        combine(p, 1.0, r, 0.0, r)
        combine(shadow, 1.0, r, 0.0, r)
        rho = _inner(shadow, r)
        while True:
            _relax(system, 0.0, p, v)  # The negative of the operator's product with p.
            alpha = -rho / _inner(shadow, v)
            combine(x, 1.0, x, alpha, p)
            combine(r, 1.0, r, alpha, v)
            _relax(system, 0.0, r, t)
            square = _inner(t, t)
            omega = -_inner(t, r) / square if square > 0.0 else 0.0
            combine(x, 1.0, x, omega, r)
            combine(r, 1.0, r, omega, t)
            last_rho, rho, left, sweeps = rho, _inner(shadow, r), _largest(r), sweeps - 5
            if not abs(rho) < np.inf:
                break
            if left < least:
                least = left
                combine(best, 1.0, x, 1.0, r)
            heed_interrupt(meter, 5 * (system.column.size + n))
            if least <= accuracy or sweeps <= 0:
                return least
            if omega == 0.0 or rho == 0.0 or left > 1e6 * least:
                break
            beta = rho / last_rho * alpha / omega
            combine(p, beta, p, beta * omega, v)
            combine(p, 1.0, p, 1.0, r)
