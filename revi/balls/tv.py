"""The total variation ball."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Floats
from revi.balls.base import Divergence
from revi.balls.destinations import moves_of
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.tv import SharedTVArrays, TVArrays
from revi.outcomes.validation import Outcomes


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

    def __init__(self, radius: ArrayLike, support: str = "all", *, rectangular: str = "pair"):
        super().__init__(radius, rectangular=rectangular)
        self._support = checks.one_of("support", support, ("all", "listed", "nominal"))

    @property
    def support(self) -> str:
        """Where mass may move: "all", "listed" or "nominal"."""
        return self._support

    def _options(self) -> dict[str, Any]:
        return {"support": self.support, **super()._options()}

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        arrays = BallArrays(radius, moves=moves_of(outcomes, self.support))
        moves_per_row = 0 if self.support == "nominal" else 1
        return BoundBall(outcomes, arrays, TVArrays, self._if_shared(SharedTVArrays), moves_per_row)
