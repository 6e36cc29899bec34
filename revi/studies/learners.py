"""Learners: functions from a simulator, a ball and a budget of draws to a policy."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from revi.api import bellman, estimate, evaluate, learn
from revi.array_types import Floats, Ints, Seed
from revi.balls.base import Ball
from revi.model.simulator import Simulator
from revi.solution import Solution
from revi.studies.metered import MeteredSimulator

Learner = Callable[[MeteredSimulator, Ball | None, int], ArrayLike | Solution]
_MOST_UPDATES = 5000


def revi_learner(simulator: Simulator, ball: Ball | None, budget: int) -> Ints | Floats:
    """The paper's REVI, with the budget spread evenly over the pairs."""
    return learn(simulator, ball, n_samples=_for_each_pair(simulator, budget)).policy


def plug_in(simulator: Simulator, ball: Ball | None, budget: int) -> Ints | Floats:
    """The non-robust baseline: solve the estimated model as if it were true."""
    return revi_learner(simulator, None, budget)


def robust_q_learning(
    simulator: Simulator, ball: Ball | None, budget: int, batch: int | None = None
) -> Ints:
    """Distributionally robust Q-learning, which keeps no model.

    From Wang, Si, Blanchet and Zhou, "Sample Complexity of Variance-Reduced Distributionally
    Robust Q-Learning" (JMLR 2024): the version without variance reduction. Update k moves Q, by
    the step ``1 / (1 + (1 - discount) * k)``, to its robust backup on a fresh batch for each pair.
    They analyse KL at a discount below 1. The default batch is our choice: the root of a pair's
    draws, or more where that would make over 5000 updates.
    """
    if ball is not None and ball.rectangular == "state":
        raise ValueError("Robust Q-learning needs a ball for each pair, not a shared budget.")
    draws = _for_each_pair(simulator, budget)
    if not batch:
        batch = max(math.isqrt(draws), draws // _MOST_UPDATES)
    batch = min(batch, draws)

    offered = simulator.available
    q_values = np.where(offered, 0.0, -np.inf)
    for k in range(draws // batch):
        values = np.where(offered.any(axis=1), q_values.max(axis=1), 0.0)
        target = bellman(estimate(simulator, batch), ball, values)
        inverse_step = 1 + (1 - simulator.discount) * k
        q_values[offered] += (target[offered] - q_values[offered]) / inverse_step
    return q_values.argmax(axis=1)


def policy_loss(learner: Learner, best: Solution, budget: int, seed: Seed) -> tuple[float, int]:
    """Run a learner once on the model that `best` solves, within a budget.

    Return the exact worst-case loss of its policy, ``max (V* - V^policy)``, and the draws it made.
    """
    simulator = MeteredSimulator(best.model, budget, seed)
    result = learner(simulator, best.ball, budget)
    policy = result.policy if isinstance(result, Solution) else result
    attained = evaluate(best.model, policy, best.ball)
    return best.loss_of(attained), simulator.draws


def _for_each_pair(simulator: Simulator, budget: int) -> int:
    pairs = int(simulator.available.sum())
    if budget < pairs:
        raise ValueError(
            f"A budget of {budget:,} draws cannot try each of the {pairs:,} pairs. Raise it."
        )
    return budget // max(pairs, 1)
