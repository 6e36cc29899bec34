"""The contamination ball. Its worst case sends the free share to the state of lowest value."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Ball
from revi.balls.moving import moves_of
from revi.balls.nominal import mean_above
from revi.kernels.compiling import Floats, Ints, implements
from revi.kernels.lanes import LANES, load, store
from revi.kernels.moves import Moves, Moving, cheapest_move, put_down
from revi.kernels.rows import Row, dual, tilt
from revi.model import MDP


class _Fields(NamedTuple):
    radius: Floats
    moves: Moves


class ContaminationParameters(_Fields, Moving):
    pass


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

    _parameters = ContaminationParameters

    def _checked_radius(self, radius: ArrayLike) -> Floats:
        array = super()._checked_radius(radius)
        checks.require("radius", array, array <= 1, "at most 1, since it is a probability")
        return array

    def _extras(self, mdp: MDP) -> tuple[Any, ...]:
        return (moves_of(mdp, "all"),)

    def _most_moved(self, width: Any) -> Any:
        return 1


@implements(dual, ContaminationParameters)
def _dual(ball: ContaminationParameters, row: Row, radius: float, hint: float) -> Any:
    floor, destination = cheapest_move(ball.moves, row)
    above = (1 - radius) * mean_above(row, row.lowest) - radius * (row.lowest - floor)
    return row.lowest + above, 0.0, hint, destination


@implements(tilt, ContaminationParameters)
def _tilt(
    ball: ContaminationParameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints
) -> int:
    for j in range(0, row.size, LANES):
        store(q, j, load(row.p, j) * (1 - radius))
    return put_down(row, radius, answer[3], q, to)
