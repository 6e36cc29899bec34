"""The Kullback-Leibler ball."""

from __future__ import annotations

from revi.array_types import Floats
from revi.balls.base import Divergence
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.kl import KLArrays, SharedKLArrays
from revi.outcomes.validation import Outcomes


class KL(Divergence):
    """The distributions `q` with ``sum(q * log(q / p)) <= radius``.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
    rectangular : {"pair", "state"}
        With "state", a state's actions share the radius, a number or shape (S,).

    Examples
    --------
    >>> KL(1.0).worst_case([0.5, 0.5], [0.0, 4.0])
    (0.0, array([1., 0.]))
    """

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        return BoundBall(outcomes, BallArrays(radius), KLArrays, self._if_shared(SharedKLArrays))
