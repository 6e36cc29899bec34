"""The chi-square ball."""

from __future__ import annotations

from revi.array_types import Floats
from revi.balls.base import Divergence
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.chi2 import Chi2Arrays, SharedChi2Arrays
from revi.outcomes.validation import Outcomes


class Chi2(Divergence):
    """The distributions `q` with ``sum((q - p)**2 / p) <= radius``.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
    rectangular : {"pair", "state"}
        With "state", a state's actions share the radius, a number or shape (S,).

    Examples
    --------
    >>> Chi2(0.25).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        return BoundBall(
            outcomes, BallArrays(radius), Chi2Arrays, self._if_shared(SharedChi2Arrays)
        )
