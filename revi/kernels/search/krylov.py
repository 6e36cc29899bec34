"""Gauss-Seidel sweeps carry values along a chain, and BiCGSTAB removes the modes that they miss."""

from __future__ import annotations

import numpy as np

from revi.array_types import Floats, Ints
from revi.kernels import tuning
from revi.kernels.runtime.compiling import kernel
from revi.kernels.runtime.team import heed_interrupt
from revi.kernels.runtime.vectors import combine, dot, expectation, largest_size
from revi.kernels.search.system import System

N_VECTORS = 6  # Of spare space.


@kernel
def _relax(system: System, constant: float, x: Floats, change: Floats) -> None:
    """Write what sweeping forth and back adds to `x`, with the system's constant scaled."""
    n = x.size
    combine(change, 1.0, x, 0.0, x)
    for k in range(2 * n):
        i = k if k < n else 2 * n - 1 - k
        begin, end = system.start[i], system.start[i + 1]
        ahead = expectation(system.column, system.weight, begin, end, change, begin)
        change[i] = constant * system.constant[i] + ahead
    combine(change, 1.0, change, -1.0, x)


@kernel
def _inner(a: Floats, b: Floats) -> float:
    return dot(a, 0, b, 0, a.size)


@kernel
def bicgstab(
    system: System, best: Floats, spare: Floats, accuracy: float, sweeps: int, meter: Ints
) -> float:
    """Leave in `best` the best point met in about `sweeps` sweeps, and return its residual."""
    n = best.size
    sweep_work = system.column.size + n
    # The method's usual names: the point, its residual, the first residual, and three directions.
    x, r, shadow = spare[:n], spare[n : 2 * n], spare[2 * n : 3 * n]
    p, v, t = spare[3 * n : 4 * n], spare[4 * n : 5 * n], spare[5 * n :]
    for i in range(n):
        best[i] = 0.0
    while True:  # Start, or start again after a breakdown, with plain sweeps.
        least = np.inf
        for _ in range(tuning.PLAIN_SWEEPS):
            _relax(system, 1.0, best, r)
            combine(best, 1.0, best, 1.0, r)
            least = largest_size(r)
            sweeps -= 2
            heed_interrupt(meter, 2 * sweep_work)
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
            last_rho, rho = rho, _inner(shadow, r)
            sweeps -= 5  # Four, and the vector work of one more.
            if not abs(rho) < np.inf:
                break
            left = largest_size(r)
            if left < least:
                least = left
                combine(best, 1.0, x, 1.0, r)
            heed_interrupt(meter, 5 * sweep_work)
            if least <= accuracy or sweeps <= 0:
                return least
            if omega == 0.0 or rho == 0.0 or left > tuning.BLOW_UP * least:
                break
            beta = rho / last_rho * alpha / omega
            combine(p, beta, p, beta * omega, v)
            combine(p, 1.0, p, 1.0, r)
