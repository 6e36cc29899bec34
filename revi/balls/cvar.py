"""The CVaR ball. Its worst case is the mean of the lowest `level` of the mass."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Ball
from revi.kernels.compiling import Floats, implements
from revi.kernels.lanes import load, minimum, repeat
from revi.kernels.quantile import Bounded, bounds
from revi.kernels.rows import Row


class _Level(NamedTuple):
    radius: Floats


class CVaRParameters(_Level, Bounded):
    pass


class CVaR(Ball):
    """The distributions `q` with ``q <= p / level``.

    Parameters
    ----------
    level : float or array_like, shape (S, A)
        Above 0 and at most 1. It takes the place of a radius, but 1 is the smallest ball.

    Examples
    --------
    >>> CVaR(0.5).worst_case([0.25, 0.75], [0.0, 4.0])
    (2.0, array([0.5, 0.5]))
    """

    _parameters, _point = CVaRParameters, 1.0

    def __init__(self, level: ArrayLike) -> None:
        super().__init__(level)

    @property
    def level(self) -> float | Floats:
        """The share of the mass, from the lowest value up, that the worst case averages."""
        return self.radius

    def _checked_radius(self, radius: ArrayLike) -> Floats:
        level = checks.finite("level", radius)
        checks.require("level", level, (level > 0) & (level <= 1), "above 0 and at most 1")
        return super()._checked_radius(level)


@implements(bounds, CVaRParameters)
def _bounds(ball: CVaRParameters, row: Row, level: float, j: int) -> Any:
    return repeat(0.0), minimum(load(row.p, j) * (1 / max(level, 1e-300)), 1.0)
