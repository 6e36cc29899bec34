"""The total variation ball.

The worst case moves mass `radius` from the highest values to the lowest one in reach. With the
pivot `a` the lowest value that loses mass, it is `p @ min(v, a) - radius * (a - lowest)`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Divergence
from revi.kernels.compiling import Floats, Ints, implements
from revi.kernels.quantile import capped_mean, find_pivot, place_of, trim
from revi.kernels.rows import Row, dual, tilt
from revi.kernels.sharing import Shared

if TYPE_CHECKING:
    from revi.model import MDP


class TVParameters(NamedTuple):
    radius: Floats
    reaches_all: bool


class SharedTVParameters(TVParameters, Shared):
    pass


class TV(Divergence):
    """The distributions `q` with ``sum(abs(q - p)) / 2 <= radius``.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
        Half the L1 distance.
    support : {"all", "nominal"}
        With "all", as in the paper, mass may move to any state, where it earns the pair's
        lowest reward. With "nominal", `q` is 0 wherever `p` is.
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
        self._support = checks.one_of("support", support, ("all", "nominal"))

    @property
    def support(self) -> str:
        """Where mass may move: "all" or "nominal"."""
        return self._support

    def _options(self) -> dict[str, Any]:
        return {"support": self.support, **super()._options()}

    def _extras(self, mdp: MDP) -> tuple[Any, ...]:
        return (self.support == "all",)

    def _most_moved(self, width: Any) -> Any:
        return int(self.support == "all")


@implements(dual, TVParameters)
def _dual(ball: TVParameters, row: Row, radius: float, hint: float) -> Any:
    floor = row.outlook.floor if ball.reaches_all else row.lowest
    if radius >= 1.0 or row.lowest == row.highest:
        price = (row.lowest - floor) * (radius < 1.0)
        return floor + (1.0 - radius) * price, price, hint, row.lowest
    pivot, hint = find_pivot(row, radius, hint)
    price = pivot - floor
    return row.lowest + (capped_mean(row, pivot) - radius * price), price, hint, pivot


@implements(tilt, TVParameters)
def _tilt(ball: TVParameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints) -> int:
    moved = trim(row, answer[3], radius, q)
    if ball.reaches_all and row.outlook.floor < row.lowest:
        q[row.size], to[row.size] = moved, row.outlook.floor_state
        return row.size + 1
    q[place_of(row.v, row.size, row.lowest)] += moved
    return row.size
