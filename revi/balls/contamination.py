"""The contamination ball. Its worst case sends the free share to the state of lowest value."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Ball
from revi.balls.nominal import mean_above
from revi.kernels.compiling import Floats, Ints, implements
from revi.kernels.lanes import LANES, load, store
from revi.kernels.rows import Row, dual, tilt


class ContaminationParameters(NamedTuple):
    radius: Floats


class Contamination(Ball):
    """The distributions ``(1 - radius) * p + radius * any distribution over the states``.

    Mass that moves earns the pair's lowest reward.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
        From 0 to 1.

    Examples
    --------
    >>> Contamination(0.5).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """

    _parameters = ContaminationParameters

    def _checked_radius(self, radius: ArrayLike) -> Floats:
        array = super()._checked_radius(radius)
        checks.require("radius", array, array <= 1, "at most 1, since it is a probability")
        return array

    def _most_moved(self, width: Any) -> Any:
        return 1


@implements(dual, ContaminationParameters)
def _dual(ball: ContaminationParameters, row: Row, radius: float, hint: float) -> Any:
    above = (1 - radius) * mean_above(row, row.lowest) - radius * (row.lowest - row.outlook.floor)
    return row.lowest + above, 0.0, hint


@implements(tilt, ContaminationParameters)
def _tilt(
    ball: ContaminationParameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints
) -> int:
    for j in range(0, row.size, LANES):
        store(q, j, load(row.p, j) * (1 - radius))
    q[row.size], to[row.size] = radius, row.outlook.floor_state
    return row.size + 1
