"""What all balls share: the radius, its checks, and the worst case of a single row."""

from __future__ import annotations

import copy
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.kernels.compiling import Floats
from revi.kernels.rows import Parameters, Scratch
from revi.kernels.sweeps import worst_rows
from revi.model import MDP
from revi.outcomes import single_row

SomeBall = TypeVar("SomeBall", bound="Ball")


class Ball:
    """A set of distributions around each pair's nominal one.

    A subclass names a NamedTuple of `_parameters`, and implements the kernels `dual` and `tilt`
    for it. Nothing else in the package knows one ball from another.
    """

    _parameters: ClassVar[Any]
    _rectangular = "pair"
    _point = 0.0  # The radius at which the ball holds `p` alone.
    _is_centred = True  # On the nominal distribution, so that sampling that matters.

    def __init__(self, radius: ArrayLike) -> None:
        self._radius = self._checked_radius(radius)

    @property
    def radius(self) -> float | Floats:
        """The size of the ball: a number, or a read-only array."""
        return self._radius if self._radius.ndim else float(self._radius)

    @property
    def rectangular(self) -> str:
        """Who has a ball of their own: each "pair", or each "state"."""
        return self._rectangular

    def with_radius(self: SomeBall, radius: ArrayLike) -> SomeBall:
        """Return a ball of the same kind and options, with another radius."""
        other = copy.copy(self)
        other._radius = self._checked_radius(radius)
        return other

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
        row = MDP(single_row(checks.distributions("p", p, v.shape)))
        q_values, _, successor, mass, _ = self._worst_rows(row, v)
        return float(q_values[0]), np.asarray(np.bincount(successor, mass, v.size), float)

    def __repr__(self) -> str:
        options = "".join(f", {name}={_shown(value)}" for name, value in self._options().items())
        return f"{type(self).__name__}({_shown(self.radius)}{options})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(map(np.array_equal, self._key(), other._key()))

    def __hash__(self) -> int:
        return hash(repr(self))

    def _key(self) -> list[Any]:
        return [self._radius, self.rectangular, *self._options().values()]

    def _options(self) -> dict[str, Any]:
        """Return the arguments beside the radius that define this ball."""
        return {}

    def _extras(self, mdp: MDP) -> tuple[Any, ...]:
        """Return the fields of `_parameters` that follow the radius."""
        return ()

    def _opened(self, mdp: MDP) -> MDP:
        """Return the model to back up: the same, unless the ball adds outcomes to its rows."""
        return mdp

    def _reward_size(self, mdp: MDP) -> float:
        """Return the largest absolute reward that a backup can meet."""
        outcomes = mdp._outcomes
        return outcomes.given.largest_reward if self._most_moved(1) else outcomes.reward_size

    def _most_moved(self, width: Any) -> Any:
        """Return how many states outside a row of this width its worst case may reach."""
        return 0

    def _cost(self, mdp: MDP) -> int:
        """Return the work for each outcome, where it grows with the model."""
        return 1

    def _checked_radius(self, radius: ArrayLike) -> Floats:
        array = checks.finite("radius", radius)
        checks.require("radius", array, array >= 0, "0 or more")
        array.flags.writeable = False
        return array

    def _check_shape(self, n_states: int, n_actions: int) -> None:
        shape = (n_states, n_actions)[: 1 if self.rectangular == "state" else 2]
        if self._radius.shape not in ((), shape):
            raise ValueError(
                f"The radius has shape {self._radius.shape}. Give one number, or one for each "
                f"{self.rectangular}: shape {shape}."
            )

    def _bind(self, mdp: MDP) -> Parameters:
        """Return this ball as kernels take it, checked against the model."""
        self._check_shape(mdp.n_states, mdp.n_actions)
        return self._parameters(self._radius.flatten(), *self._extras(mdp))

    def _scratch(self, mdp: MDP) -> Scratch:
        width = mdp._outcomes.widest
        return Scratch.of(width + self._most_moved(width), mdp.n_actions)

    def _worst_rows(self, mdp: MDP, values: Floats) -> tuple[Any, ...]:
        """Return each pair's Q, then the pair, successor, mass and reward of its worst outcomes."""
        mdp = self._opened(mdp)
        table = mdp._table
        widths = table.start[1:] - table.start[:-1]
        room = int((widths + self._most_moved(widths) * (widths > 0)).sum())
        q_values, mass, reward = table.reward.copy(), np.empty(room), np.empty(room)
        pair, successor = np.empty(room, np.int64), np.empty(room, np.int64)
        parameters = self._parameters(self._radius.flatten(), *self._extras(mdp))
        found = worst_rows(
            parameters,
            table,
            mdp._padded(values),
            self._scratch(mdp),
            self._cost(mdp),
            q_values,
            pair,
            successor,
            mass,
            reward,
        )
        return q_values, pair[:found], successor[:found], mass[:found], reward[:found]


class Divergence(Ball):
    """A ball whose radius the actions of a state can share."""

    _shared_parameters: ClassVar[Any]

    def __init__(self, radius: ArrayLike, *, rectangular: str = "pair") -> None:
        super().__init__(radius)
        self._rectangular = checks.one_of("rectangular", rectangular, ("pair", "state"))

    def _options(self) -> dict[str, Any]:
        return {"rectangular": "state"} if self.rectangular == "state" else {}

    def _bind(self, mdp: MDP) -> Parameters:
        parameters = super()._bind(mdp)
        return self._shared_parameters(*parameters) if self.rectangular == "state" else parameters


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if np.ndim(value):
        return f"<{' x '.join(map(str, value.shape))} array, {value.min():g} to {value.max():g}>"
    return f"{value:.12g}"
