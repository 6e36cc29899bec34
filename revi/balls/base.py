"""What all balls share: the radius, its checks, and the worst case of a single row."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Floats
from revi.bellman_operator import Bellman
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.budget import states as states  # Registers the shared kernels.
from revi.outcomes.arguments import check_order, labels_of
from revi.outcomes.validation import Outcomes, single_row


class Ball(ABC):
    """A set of distributions around each pair's nominal one. For your own, see `define_ball`."""

    nominal_radius = 0.0  # The radius at which the ball holds `p` alone.
    is_centred = True  # The ball depends on `p`, so there is something to learn.
    _rectangular = "pair"

    def __init_subclass__(cls) -> None:
        if cls.worst_case is not Ball.worst_case:
            raise TypeError(
                f"{cls.__name__} overrides worst_case, which the compiled solver would never call. "
                "Write it as a function of (p, v, radius), and pass that to revi.define_ball."
            )

    def __init__(self, radius: ArrayLike) -> None:
        self._radius = self._checked_radius(radius)
        self._radius_labels = labels_of(radius)

    @property
    def radius(self) -> float | Floats:
        """The size of the ball: a number, or a read-only array."""
        return self._radius if self._radius.ndim else float(self._radius)

    @property
    def rectangular(self) -> str:
        """Who has a ball of their own: each "pair", or each "state"."""
        return self._rectangular

    def with_radius(self, radius: ArrayLike) -> Self:
        """Return a ball of the same kind and options, with another radius."""
        if not self.is_centred:
            raise ValueError(f"{self} has bounds, and no radius to change. Use Interval(radius).")
        other = copy.copy(self)
        other._radius = self._checked_radius(radius)
        other._radius_labels = labels_of(radius)
        return other

    def pinned(self) -> Self:
        """Return the ball as it is now, which no later edit to a user's code changes."""
        return self

    def worst_case(self, p: ArrayLike, v: ArrayLike) -> tuple[float, Floats]:
        """Return the lowest expectation of `v` over the ball around `p`.

        Parameters
        ----------
        p : array_like, shape (n,)
            Nominal distribution over successors.
        v : array_like, shape (n,)
            Value of each successor.

        Returns
        -------
        value : float
            The least ``q @ v`` over the ball.
        q : ndarray, shape (n,)
            A distribution that attains it.
        """
        v = checks.finite("v", v)
        if v.ndim != 1:
            raise ValueError(f"v must have one number for each successor, not shape {v.shape}.")
        if self._radius.ndim:
            raise ValueError("worst_case takes one row, so the radius must be one number.")
        row = single_row(checks.distributions("p", p, v.shape))
        for_the_row = copy.copy(self)
        for_the_row._rectangular = "pair"
        worst = Bellman(row, for_the_row).worst_rows(v)
        return float(worst.q_values[0]), np.asarray(
            np.bincount(worst.successor, worst.mass, v.size), float
        )

    def bind(self, outcomes: Outcomes) -> BoundBall:
        """Return this ball as the solver takes it, checked against the model."""
        self.check_shape(outcomes.table.n_states, outcomes.table.n_actions)
        check_order("radius", self._radius_labels, outcomes.names)
        return self._bind(outcomes, self._radius.flatten())

    def check_shape(self, n_states: int, n_actions: int) -> None:
        """Refuse an array of radii that does not fit the model."""
        shape = (n_states,) if self.rectangular == "state" else (n_states, n_actions)
        if self._radius.shape not in ((), shape):
            raise ValueError(
                f"The radius has shape {self._radius.shape}. Give one number, or one for each "
                f"{self.rectangular}: shape {shape}."
            )

    @abstractmethod
    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        """Return the ball for a model, given its flat radii."""

    def __repr__(self) -> str:
        options = "".join(f", {name}={_shown(value)}" for name, value in self._options().items())
        return f"{type(self).__name__}({_shown(self.radius)}{options})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._has_key_of(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def _has_key_of(self, other: Ball) -> bool:
        return all(map(np.array_equal, self._key(), other._key()))

    def _key(self) -> list[Any]:
        return [self._radius, self.rectangular, *self._options().values()]

    def _options(self) -> dict[str, Any]:
        """Return the arguments beside the radius that define this ball."""
        return {}

    def _checked_radius(self, radius: ArrayLike) -> Floats:
        array = checks.finite("radius", radius)
        checks.require("radius", array, array >= 0, "0 or more")
        array.flags.writeable = False
        return array


class Divergence(Ball):
    """A ball whose radius the actions of a state can share."""

    def __init__(self, radius: ArrayLike, *, rectangular: str = "pair") -> None:
        super().__init__(radius)
        self._rectangular = checks.one_of("rectangular", rectangular, ("pair", "state"))

    def _options(self) -> dict[str, Any]:
        return {"rectangular": "state"} if self.rectangular == "state" else {}

    def _if_shared(self, kind: type[BallArrays]) -> type[BallArrays] | None:
        return kind if self.rectangular == "state" else None


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if np.ndim(value):
        return f"<{' x '.join(map(str, value.shape))} array, {value.min():g} to {value.max():g}>"
    return f"{value:.12g}"
