"""The 1-Wasserstein ball."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import FloatRows, Floats, for_kernel
from revi.balls.base import Ball
from revi.balls.destinations import moves_of
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.wasserstein import WassersteinArrays
from revi.outcomes.validation import Outcomes


class Wasserstein(Ball):
    """The distributions that `p` can be carried to, at a total of mass times distance <= `radius`.

    A backup costs S operations for each outcome.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
    distance : array_like, shape (S, S)
        ``distance[s, t]`` is the cost of moving mass from `s` to `t`: not negative, and 0 on
        the diagonal.

    Examples
    --------
    >>> Wasserstein(0.5, [[0, 2], [2, 0]]).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """

    def __init__(self, radius: ArrayLike, distance: ArrayLike) -> None:
        super().__init__(radius)
        self._distance = matrix = checks.finite("distance", distance)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"distance must be a square (S, S) matrix, not of shape {matrix.shape}."
            )
        checks.require("distance", matrix, matrix >= 0, "0 or more")
        checks.require("The diagonal of distance", matrix.diagonal(), matrix.diagonal() == 0, "0")

    @property
    def distance(self) -> FloatRows:
        """A copy of the `(S, S)` ground distance."""
        return self._distance.copy()

    def _options(self) -> dict[str, Any]:
        return {"distance": self._distance}

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        n_states = outcomes.table.n_states
        if len(self._distance) != n_states:
            raise ValueError(
                f"distance has shape {self._distance.shape}, and there are {n_states} states. "
                "Give it a row and a column for each."
            )
        distance = for_kernel(self._distance)
        arrays = BallArrays(
            radius, cost=n_states, moves=moves_of(outcomes, "all"), distance=distance
        )
        # Each outcome's mass may be split between two plans.
        return BoundBall(
            outcomes, arrays, WassersteinArrays, moves_per_outcome=2, least_width=n_states
        )
