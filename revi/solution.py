"""What the planning calls return."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from revi.balls.base import Ball
from revi.balls.nominal import checked_ball
from revi.kernels.compiling import Floats
from revi.listing import Listing
from revi.model import MDP
from revi.outcomes import validate


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Values and a policy, for a model and a ball.

    Attributes
    ----------
    model : MDP
        The model that was solved. From `learn`, it is the estimate.
    ball : ball or None
    values : ndarray, shape (S,)
    policy : ndarray
        `(S,)` actions, or `(S, A)` probabilities. With a horizon, one of those for each step.
    iterations : int
        How many times every state was backed up.
    error_bound : float
        Every value and Q is proven to be within this of the model's exact one, rounding
        included. It says nothing of sampling error.
    trace : ndarray, shape (iterations + 1, S), or None
        The values after each sweep, if `value_iteration` was asked for them.
    horizon : int or None
    """

    model: MDP
    ball: Ball | None
    values: Floats
    policy: Any
    iterations: int
    error_bound: float
    trace: Floats | None = None
    horizon: int | None = None
    _ahead: Floats | None = field(
        default=None, kw_only=True
    )  # What Q looks ahead to, if not `values`.
    _given: Any = field(default=None, kw_only=True)  # The first step's policy, if it was evaluated.
    _q_values: Floats | None = field(default=None, kw_only=True)

    @property
    def start_value(self) -> float:
        """The mean of the values under the model's `initial`."""
        return float(self.model.initial @ self.values)

    @cached_property
    def q_values(self) -> Floats:
        """The `(S, A)` worst-case value of each pair: `-inf` where it is not available."""
        from revi.sweeping import pair_values

        if self._q_values is not None:
            return self._q_values
        return pair_values(self.model, checked_ball(self.ball), self._next_values, self._given)

    def worst_case_model(self) -> MDP:
        """Return the model in which every pair has its worst distribution for these values."""
        from revi.sweeping import pair_radii

        mdp = self.model
        ball = pair_radii(mdp, checked_ball(self.ball), self._next_values, self._given)
        _, pair, successor, mass, reward = ball._worst_rows(mdp, self._next_values)
        known = mdp._outcomes
        listing = Listing.of_columns(known.names, pair, successor, mass, reward)
        listing = listing.select(listing.probability > 0)
        worst = validate(listing, known.names, discount=mdp.discount, terminal=mdp.terminal)
        return MDP(replace(worst, initial=known.initial))

    def interval(self, level: float = 0.95, *, seed: Any = 0) -> tuple[Floats, Floats]:
        """Return `(low, high)`: for each state, a confidence interval for its true value.

        The model must be an estimate, from `learn`, `estimate` or a log. The true value is the
        robust optimal one or, after `evaluate`, that of the policy. `seed` fixes the resampling.
        """
        from revi.confidence import interval

        return interval(self, level, seed)

    @property
    def _next_values(self) -> Floats:
        return self.values if self._ahead is None else self._ahead

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({checked_ball(self.ball)!r}, "
            f"start_value={self.start_value:.10g}, error_bound={self.error_bound:.2g}, "
            f"iterations={self.iterations})"
        )
