"""The CVaR ball. Its worst case is the mean of the lowest `level` of the mass."""

from __future__ import annotations

from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Floats
from revi.balls.base import Ball
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.bounded import CVaRArrays
from revi.outcomes.validation import Outcomes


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

    nominal_radius = 1.0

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

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        return BoundBall(outcomes, BallArrays(radius), CVaRArrays)
