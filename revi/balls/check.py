"""A test of a ball's worst case on seeded rows, from easy to awkward."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from revi import checks
from revi.array_types import FloatRows, Floats
from revi.balls.base import Ball
from revi.balls.defined import DefinedBall
from revi.balls.nominal import checked_ball
from revi.balls.wasserstein import Wasserstein
from revi.kernels.backup.rounding import dual_rounding_of

_WIDTHS = (2, 3, 4, 5, 8, 17, 40)
_ROWS_FOR_A_WIDTH = 8
_BUILT_IN_ACCURACY = 1e-9  # Of their `q`. The bound rests on their value, which is finer.
_MOST_RADII = 5
_APPROXIMATE = 1e-3  # A larger share of the span is a mistake.


class _Miss(NamedTuple):
    share: float  # Of the span of the values.
    description: str


def check_ball(ball: Ball) -> None:
    """Raise ValueError, naming the row, where a ball's worst case is seen to be wrong.

    The ball around `p` is one set, whatever the values are. So the `q` for some values must be a
    distribution, and no `q` that the ball gives for other values may have a lower mean. Nor may
    `p` itself. Passing is evidence, and no proof: it cannot see a set other than the one you meant.
    """
    ball = checked_ball(ball)
    if not ball.is_centred:
        raise ValueError(
            f"{ball} has no nominal distribution to try rows around. Give it a radius."
        )
    radii = np.unique(ball.radius)
    step = math.ceil(radii.size / _MOST_RADII)
    widths = [len(ball.distance)] if isinstance(ball, Wasserstein) else _WIDTHS
    misses: list[_Miss] = []
    for radius in radii[::step]:
        sized = ball.with_radius(radius).pinned()
        rng = np.random.default_rng(0)
        for width in widths:
            for p in _distributions(rng, width):
                misses += _misses(sized, p, _values(rng, width))
    if not misses:
        return
    largest = max(miss.share for miss in misses)
    if largest <= _APPROXIMATE:
        needed = checks.rounded_up(largest)
        remedy = f"If the function is only approximate, raise accuracy= to {needed}."
    else:
        remedy = "Mend the function: it must minimise q @ v, over a set that does not depend on v."
    plainest = next(miss for miss in misses if miss.share >= 0.1 * largest)  # Narrow rows go first.
    raise ValueError(f"{plainest.description} {remedy}")


def _distributions(rng: np.random.Generator, width: int) -> Iterator[Floats]:
    yield np.full(width, 1 / width)
    for row in range(_ROWS_FOR_A_WIDTH):
        weights = rng.exponential(size=width)
        if row % 4 == 2:  # Frequencies put a radius on a breakpoint.
            weights = np.ceil(3 * weights)
        elif row % 4 == 3:  # Some outcomes are rare.
            weights[1::2] *= 1e-9
        yield weights / weights.sum()


def _values(rng: np.random.Generator, width: int) -> FloatRows:
    """Return rows of values: ordinary, tied, nearly the same, and of very different sizes."""
    ordinary = rng.random((6, width))
    tied = rng.integers(3, size=(3, width))
    first = ordinary[0]
    nudged = [first + size * rng.normal(size=width) for size in (1e-1, 1e-2, 1e-3, 1e-5)]
    scaled = [first * size for size in (1e-9, 1e-3, 10, 1e3, 1e9)]
    return np.vstack([ordinary, tied, *nudged, *scaled, 1 - first, first**8])


def _misses(ball: Ball, p: Floats, values: FloatRows) -> Iterator[_Miss]:
    accuracy = ball.accuracy if isinstance(ball, DefinedBall) else _BUILT_IN_ACCURACY
    allowed = dual_rounding_of(p.size, 1.0, accuracy)
    values = values - values.min(axis=1, keepdims=True)
    members = [p] + [_worst_distribution(ball, p, v) for v in values]
    for v, q in zip(values, members[1:]):
        means = np.array(members) @ v
        best = int(means.argmin())
        if q @ v - means[best] > allowed * v.max():
            rival = "p itself" if best == 0 else f"its own q for v={values[best - 1].tolist()}"
            yield _Miss(
                (q @ v - means[best]) / v.max(),
                f"{ball} is not the worst case for {_row(p, v)}. It gives q={q.tolist()}, with the "
                f"mean {q @ v:.15g}, and {rival} has the mean {means[best]:.15g}.",
            )


def _worst_distribution(ball: Ball, p: Floats, v: Floats) -> Floats:
    try:
        _, q = ball.worst_case(p, v)
    except Exception as error:
        cause = str(error).removesuffix(" See revi.check_ball.")
        raise ValueError(f"{ball} fails for {_row(p, v)}: {cause}") from error
    return q


def _row(p: Floats, v: Floats) -> str:
    return f"p={p.tolist()}, v={v.tolist()}"
