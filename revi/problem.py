"""What is asked: a model, a ball and an objective."""

from __future__ import annotations

from dataclasses import dataclass, replace

from revi.array_types import Floats, Policy
from revi.balls.base import Ball
from revi.bellman_operator import Bellman, Sweeps
from revi.model.mdp import MDP
from revi.objectives.base import Answer, Effort, Objective
from revi.objectives.discounted import Discounted
from revi.objectives.horizon import Horizon
from revi.objectives.total import Total


def objective_of(discount: float, horizon: int | None = None) -> Objective:
    """Return the objective that a call's arguments stand for. Nothing else tells them apart."""
    if horizon is not None:
        return Horizon(horizon)
    return Total() if discount == 1 else Discounted()


@dataclass(frozen=True, eq=False)
class Problem:
    """The best policy against the worst model in the ball or, given a `policy`, its values."""

    mdp: MDP
    ball: Ball
    objective: Objective
    policy: Policy | None = None

    def with_model(self, mdp: MDP) -> Problem:
        """Return the same question about another model, over the same states and actions."""
        return replace(self, mdp=mdp)

    def with_policy(self, policy: Policy) -> Problem:
        """Return the question of this policy's values."""
        return replace(self, policy=policy)

    def bellman(self) -> Bellman:
        """Return a new operator for the model and the ball."""
        return Bellman(self.mdp.outcomes, self.ball)

    def solve(self, effort: Effort) -> Answer:
        """Return the answer, with its proof."""
        return self.objective.answer(self.bellman(), self.policy, effort)

    def values_near(self, near: Floats, effort: Effort) -> Floats:
        """Return the values, which are close to `near`, quickly and with no proof."""
        return self.objective.values_near(self.bellman(), self.policy, near, effort)

    def after_sweeps(self, sweeps: Sweeps, iterations: int) -> Answer:
        """Return what some sweeps found, with its distance from the optimum."""
        bound = self.objective.distance_after(self.bellman(), sweeps, iterations)
        return Answer(
            values=sweeps.values,
            policy=sweeps.policy,
            iterations=iterations,
            error_bound=bound,
            next_values=sweeps.previous,
            first_policy=sweeps.policy,
        )
