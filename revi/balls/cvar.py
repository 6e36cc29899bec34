"""The CVaR ball. Its worst case is the mean of the lowest `level` of the mass."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Ball
from revi.kernels.compiling import Floats, Ints, implements
from revi.kernels.lanes import LANES, load, minimum, repeat, store
from revi.kernels.quantile import fill_lowest, write_filled
from revi.kernels.rows import Row, dual, tilt


class CVaRParameters(NamedTuple):
    radius: Floats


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


@implements(dual, CVaRParameters)
def _dual(ball: CVaRParameters, row: Row, level: float, hint: float) -> Any:
    for j in range(0, row.size, LANES):
        store(row.spare[0], j, repeat(0.0))
        store(row.spare[1], j, minimum(load(row.p, j), level) / level)
    value, pivot, hint = fill_lowest(row, hint)
    return value, 0.0, hint, pivot


@implements(tilt, CVaRParameters)
def _tilt(ball: CVaRParameters, row: Row, level: float, answer: Any, q: Floats, to: Ints) -> int:
    return write_filled(row, answer[3], q)
