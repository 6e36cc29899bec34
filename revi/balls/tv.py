"""The total variation ball.

The worst case moves mass `radius` from the highest values to the lowest one in reach. With the
pivot `a` the lowest value that loses mass, it is `p @ min(v, a) - radius * (a - lowest)`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Divergence
from revi.balls.moving import moves_of
from revi.kernels.compiling import Floats, Ints, implements
from revi.kernels.moves import Moves, Moving, cheapest_move, put_down
from revi.kernels.quantile import capped_mean, find_pivot, trim
from revi.kernels.rows import Row, dual, tilt
from revi.kernels.sharing import Shared

if TYPE_CHECKING:
    from revi.model import MDP


class _Fields(NamedTuple):
    radius: Floats
    moves: Moves


class TVParameters(_Fields, Moving):
    pass


class SharedTVParameters(TVParameters, Shared):
    pass


class TV(Divergence):
    """The distributions `q` with ``sum(abs(q - p)) / 2 <= radius``.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
        Half the L1 distance.
    support : {"all", "listed", "nominal"}
        With "all", as in the paper, mass may move to any state. With "listed", to any outcome
        that the pair lists, even at probability 0. With "nominal", `q` is 0 wherever `p` is.
    rectangular : {"pair", "state"}
        With "state", a state's actions share the radius, a number or shape (S,).

    Examples
    --------
    >>> TV(0.25).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """

    _parameters, _shared_parameters = TVParameters, SharedTVParameters

    def __init__(self, radius: ArrayLike, support: str = "all", *, rectangular: str = "pair"):
        super().__init__(radius, rectangular=rectangular)
        self._support = checks.one_of("support", support, ("all", "listed", "nominal"))

    @property
    def support(self) -> str:
        """Where mass may move: "all", "listed" or "nominal"."""
        return self._support

    def _options(self) -> dict[str, Any]:
        return {"support": self.support, **super()._options()}

    def _extras(self, mdp: MDP) -> tuple[Any, ...]:
        return (moves_of(mdp, self.support),)

    def _most_moved(self, width: Any) -> Any:
        return int(self.support != "nominal")


@implements(dual, TVParameters)
def _dual(ball: TVParameters, row: Row, radius: float, hint: float) -> Any:
    floor, destination = cheapest_move(ball.moves, row)
    if radius >= 1.0 or row.lowest == row.highest:
        price = (row.lowest - floor) * (radius < 1.0)
        value = floor if radius >= 1.0 else row.lowest - radius * price
        return value, price, hint, row.lowest, destination
    pivot, hint = find_pivot(row, radius, hint)
    price = pivot - floor
    return row.lowest + (capped_mean(row, pivot) - radius * price), price, hint, pivot, destination


@implements(tilt, TVParameters)
def _tilt(ball: TVParameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints) -> int:
    return put_down(row, trim(row, answer[3], radius, q), answer[4], q, to)
