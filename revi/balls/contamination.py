"""The contamination ball."""

from __future__ import annotations

from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Floats
from revi.balls.base import Ball
from revi.balls.destinations import moves_of
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.contamination import ContaminationArrays
from revi.outcomes.validation import Outcomes


class Contamination(Ball):
    """The distributions ``(1 - radius) * p + radius * any distribution over the states``.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
        From 0 to 1.

    Examples
    --------
    >>> Contamination(0.5).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """

    def _checked_radius(self, radius: ArrayLike) -> Floats:
        array = super()._checked_radius(radius)
        checks.require("radius", array, array <= 1, "at most 1, since it is a probability")
        return array

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        arrays = BallArrays(radius, moves=moves_of(outcomes, "all"))
        return BoundBall(outcomes, arrays, ContaminationArrays, moves_per_row=1)
