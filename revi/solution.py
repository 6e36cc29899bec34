"""What the planning calls return."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from revi import checks
from revi.array_types import FloatRows, Floats, Policy, Seed
from revi.balls.base import Ball
from revi.balls.nominal import NOMINAL
from revi.bellman_operator import Sweeps
from revi.kernels.loss import policy_loss
from revi.model.mdp import MDP
from revi.objectives.base import Answer
from revi.outcomes.listing import Listing
from revi.outcomes.validation import validate
from revi.problem import Problem
from revi.statistics import intervals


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
    first_policy : ndarray
        What the policy does at the first step.
    iterations : int
        Sweeps, or the steps of a horizon. From `solve`, rounds of backup and search.
    error_bound : float
        Every value and Q is proven to be within this of the model's exact one, rounding
        included. It says nothing of sampling error. Under a shared budget it covers the values
        and the policy, but not Q.
    trace : ndarray, shape (iterations + 1, S), or None
        The values after each sweep, if `value_iteration` was asked for them.
    horizon : int or None
    """

    def __init__(self, problem: Problem, answer: Answer, sweeps: Sweeps | None = None) -> None:
        self._problem = problem
        self._answer = answer
        self.model: MDP = problem.mdp
        self.ball: Ball | None = None if problem.ball is NOMINAL else problem.ball
        self.values: Floats = answer.values
        self.policy: Policy = answer.policy
        self.first_policy: Policy = answer.first_policy
        self.iterations: int = answer.iterations
        self.error_bound: float = answer.error_bound
        self.horizon: int | None = problem.objective.horizon
        self.trace: FloatRows | None = sweeps.trace if sweeps else None
        self._q_values = sweeps.q_values if sweeps else None

    @property
    def start_value(self) -> float:
        """The mean of the values under the model's `initial`."""
        return float(self.model.initial @ self.values)

    @cached_property
    def q_values(self) -> FloatRows:
        """The `(S, A)` worst-case value of each pair: `-inf` where it is not available."""
        if self._q_values is not None:
            return self._q_values
        return self._problem.bellman().q_values(self._answer.next_values, self._given_policy)

    def worst_case_model(self) -> MDP:
        """Return the model in which every pair has its worst distribution for these values."""
        mdp, names = self.model, self.model.outcomes.names
        rows = self._problem.bellman().worst_rows(self._answer.next_values, self._given_policy)
        listing = Listing.of_columns(names, rows.pair, rows.successor, rows.mass, rows.reward)
        listing = listing.select(listing.probability > 0)
        worst = validate(listing, names, discount=mdp.discount, terminal=mdp.terminal)
        return MDP(replace(worst, initial=mdp.outcomes.initial))

    def interval(self, level: float = 0.95, *, seed: Seed = 0) -> tuple[Floats, Floats]:
        """Return `(low, high)`: for each state, a confidence interval for its true value.

        The model must be an estimate, from `learn`, `estimate` or a log. The true value is the
        robust optimal one or, after `evaluate`, that of the policy. `seed` fixes the resampling.
        """
        level = checks.fraction("level", level)
        return intervals.interval(self._problem, level, checks.seed_sequence(seed))

    def loss_of(self, other: Solution) -> float:
        """Return ``max (values - other.values)``, or 0 where their errors could explain that."""
        if other.values.shape != self.values.shape:
            raise ValueError(
                f"The solutions have {self.values.size} and {other.values.size} states. Compare "
                "two solutions of one model."
            )
        loss = policy_loss(self.values, other.values)
        return loss if loss > self._answer.slack + other._answer.slack else 0.0

    @property
    def _given_policy(self) -> Policy | None:
        """The policy that a shared budget is split against, if it is not the saddle point's."""
        return None if self._problem.policy is None else self.first_policy

    def __repr__(self) -> str:
        return (
            f"Solution({self._problem.ball!r}, start_value={self.start_value:.10g}, "
            f"error_bound={self.error_bound:.2g}, iterations={self.iterations})"
        )
