"""Your own ball, from a function that returns a row's worst distribution."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Floats
from revi.balls.base import Ball
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.defined import DefinedArrays, worst_distribution
from revi.kernels.runtime.user_code import address_of_users
from revi.outcomes.validation import Outcomes

WorstCase = Callable[[Floats, Floats, float], Floats]


class DefinedBall(Ball):
    """The base of the classes that `define_ball` makes."""

    function: ClassVar[WorstCase]
    accuracy: ClassVar[float]
    _pinned_address: int | None = None

    def __init__(self, radius: ArrayLike, *, rectangular: str = "pair") -> None:
        if rectangular != "pair":
            raise ValueError(
                f"rectangular is {rectangular!r}, and a ball from define_ball is for each pair. "
                "TV, Chi2 and KL can share a budget."
            )
        super().__init__(radius)

    def pinned(self) -> Self:
        other = copy.copy(self)
        other._pinned_address = self._address()
        return other

    def _address(self) -> int:
        return address_of_users(type(self).function, worst_distribution.signature)

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        address = self._pinned_address or self._address()
        arrays = BallArrays(radius, function=address, accuracy=self.accuracy)
        return BoundBall(outcomes, arrays, DefinedArrays)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DefinedBall) and self._has_key_of(other)

    __hash__ = Ball.__hash__

    def _key(self) -> list[Any]:
        return [type(self).function, self.accuracy, *super()._key()]

    def __reduce__(self) -> tuple[Any, ...]:
        # The class was made at run time, so a worker makes it again. An address cannot travel.
        labels = {"_radius_labels": self._radius_labels}
        return _rebuild, (type(self).function, self.accuracy, self.radius), labels


def define_ball(function: WorstCase, *, accuracy: float = 1e-12) -> type[DefinedBall]:
    """Return the class of a ball, which is called with a radius as `revi.KL` is.

    Parameters
    ----------
    function : callable
        ``function(p, v, radius)`` returns the distribution `q` in the ball around `p` with the
        least ``q @ v``. It gets a pair's outcomes of positive probability. It is compiled by
        Numba, with the functions that it calls, so it must keep to the NumPy that Numba knows.
    accuracy : float
        How far its ``q @ v`` may be from the least, as a share of ``max(v) - min(v)``. Every
        `error_bound` counts this, and rests on it: try it with `check_ball`.

    Examples
    --------
    >>> def half_to_the_lowest(p, v, radius):
    ...     q = (1 - radius / 2) * p
    ...     q[v.argmin()] += radius / 2
    ...     return q
    >>> define_ball(half_to_the_lowest)(1.0).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """
    source = getattr(function, "py_func", function)  # It may be Numba's already.
    if not inspect.isfunction(source):
        raise TypeError(
            f"define_ball needs a function written with def or lambda, not {function!r}."
        )
    try:
        inspect.signature(source).bind("p", "v", "radius")
    except TypeError as error:
        raise TypeError(f"{source.__name__} must take (p, v, radius): {error}.") from None
    if source.__code__.co_kwonlyargcount:
        raise TypeError(f"Numba takes no keyword-only arguments. Drop the * in {source.__name__}.")
    if not 0 <= checks.real("accuracy", accuracy) < 1:
        raise ValueError(f"accuracy must be a share from 0 to below 1, not {accuracy!r}.")
    members = {
        "function": staticmethod(source),
        "accuracy": float(accuracy),
        "__doc__": source.__doc__,
    }
    return type(source.__name__, (DefinedBall,), members)


def _rebuild(function: WorstCase, accuracy: float, radius: float | Floats) -> DefinedBall:
    return define_ball(function, accuracy=accuracy)(radius)
