"""Multinomial draws that are exact in law, at a cost that does not grow with their number.

Each outcome takes a binomial share of what is left. Small means are drawn by inversion, and the
others by Hormann's transformed rejection ("The generation of binomial random variates", 1993).
"""

from __future__ import annotations

import math

import numpy as np

from revi.array_types import Floats, Ints
from revi.kernels.backup.rows import Table
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.entries import entry
from revi.kernels.runtime.stream import uniform
from revi.kernels.runtime.team import heed_interrupt

_LEAST_MEAN_FOR_REJECTION = 10  # Hormann's constants hold from here.
_DRAW_WORK = 16  # What a binomial draw costs, in outcomes of a sweep.

# log(k!) less Stirling's formula at k + 1, where its series is not yet exact.
_STIRLING_ERROR = np.array(
    [
        math.lgamma(k + 1) - (k + 0.5) * math.log(k + 1) + k + 1 - 0.5 * math.log(2 * math.pi)
        for k in range(30)
    ]
)


@inlined
def _stirling_error(k: float) -> float:
    if k < _STIRLING_ERROR.size:
        return float(_STIRLING_ERROR[int(k)])
    small = 1.0 / (k + 1) ** 2
    return (1 / 12 - (1 / 360 - (1 / 1260 - small / 1680) * small) * small) / (k + 1)


@inlined
def _binomial(stream: Ints, n: float, p: float) -> float:
    """Draw the successes in `n` trials, for `p` up to 1/2. Doubles hold the counts exactly."""
    if n * p < _LEAST_MEAN_FOR_REJECTION:
        return _by_inversion(stream, n, p)
    return _by_rejection(stream, n, p)


@kernel
def _by_inversion(stream: Ints, n: float, p: float) -> float:
    odds = p / (1 - p)
    while True:
        k = 0.0
        left = uniform(stream)
        mass = math.exp(n * math.log1p(-p))
        while left >= mass > 0.0:
            left -= mass
            mass = mass * odds * (n - k) / (k + 1)
            k += 1
        if mass > 0.0:  # Or else rounding left a sliver past the last count.
            return k


@kernel
def _by_rejection(stream: Ints, n: float, p: float) -> float:
    """Hormann's BTRS, with his names `a`, `b`, `u` and `v`."""
    odds = p / (1 - p)
    spread = math.sqrt(n * p * (1 - p))
    mode = np.floor((n + 1) * p)
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    centre = n * p - mode + 0.5
    while True:
        u = uniform(stream) - 0.5
        v = uniform(stream)
        edge = 0.5 - abs(u)
        offset = np.floor((2 * a / edge + b) * u + centre)
        k = mode + offset
        if not 0 <= k <= n:
            continue
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return float(k)
        # The log of P(k) / P(mode), in terms of their distance: the usual form cancels at large n.
        log_ratio = (
            offset * math.log(odds * (n - k + 1) / (k + 1))
            - (mode + 0.5) * math.log1p(offset / (mode + 1))
            - (n - mode + 0.5) * math.log1p(-offset / (n - mode + 1))
            + _stirling_error(mode)
            + _stirling_error(n - mode)
            - _stirling_error(k)
            - _stirling_error(n - k)
        )
        if math.log(v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b)) <= log_ratio:
            return float(k)


@kernel
def resample(truth: Table, sample: Table, n_samples: float, stream: Ints, meter: Ints) -> None:
    """Fill `sample` with the frequencies of `n_samples` draws for each pair of `truth`."""
    at = 0
    for pair in range(truth.reward.size):
        begin, end = truth.start[pair], truth.start[pair + 1]
        # The mass after each outcome is summed from the end, so that rare ones keep their digits.
        rest = 0.0
        for j in range(end - 1, begin - 1, -1):
            sample.probability[j] = rest
            rest += truth.probability[j]
        sample.start[pair] = at
        left = n_samples
        for j in range(begin, end):
            p, rest = truth.probability[j], sample.probability[j]
            count = left
            if rest > 0.0 and left > 0.0:
                rarer = _binomial(stream, left, min(p, rest) / (p + rest))
                count = rarer if p <= rest else left - rarer
            if count > 0.0:
                sample.successor[at] = truth.successor[j]
                sample.probability[at] = count / n_samples
                if truth.rewards_vary:
                    sample.outcome_reward[at] = truth.outcome_reward[j]
                at += 1
                left -= count
        heed_interrupt(meter, _DRAW_WORK * (end - begin) + 1)
    sample.start[truth.reward.size] = at


@entry
def draw(truth: Table, sample: Table, n_samples: float, stream: Ints, meter: Ints) -> None:
    """Run `resample` from Python."""
    resample(truth, sample, n_samples, stream, meter)


def blank(truth: Table) -> Table:
    """Return a table that `resample` can fill. It shares what sampling leaves alone."""
    return truth._replace(
        start=truth.start.copy(),
        successor=truth.successor.copy(),
        probability=truth.probability.copy(),
        outcome_reward=truth.outcome_reward.copy(),
    )


@entry
def perturb(table: Table, pairs: Ints, counts: Floats, normals: Floats, sign: float) -> None:
    """Set the rows of `pairs` to Dirichlet draws, nearly, from one normal for each outcome.

    `counts` and `normals` run over those rows' outcomes. Gamma variates come from Wilson and
    Hilferty's cube, so that a draw has a mirror image, with the other `sign`.
    """
    at = 0
    for pair in pairs:
        weights = 0.0
        for j in range(table.start[pair], table.start[pair + 1]):
            ninth = 1 / (9 * counts[at])
            root = max(1 - ninth + sign * normals[at] * math.sqrt(ninth), 0.01)
            table.probability[j] = counts[at] * root * root * root
            weights += table.probability[j]
            at += 1
        for j in range(table.start[pair], table.start[pair + 1]):
            table.probability[j] /= weights
