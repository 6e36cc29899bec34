"""One run of REVI: Algorithm 1 or, with no number of sweeps, its limit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.algorithm import robust_empirical_value_iteration
from revi.balls.base import Ball
from revi.bellman_operator import Sweeps
from revi.model.estimates import estimate
from revi.model.mdp import MDP
from revi.model.simulator import Simulator
from revi.objectives.base import Answer, Effort, Objective
from revi.problem import Problem


class Learned(NamedTuple):
    """The problem on the estimated model, and what was found."""

    problem: Problem
    answer: Answer
    sweeps: Sweeps | None


def learn(
    model: MDP | Simulator,
    ball: Ball,
    objective: Objective,
    n_samples: int,
    iterations: int | None,
    effort: Effort,
    seed: np.random.SeedSequence,
) -> Learned:
    """Draw from the model, and plan against the balls around what was drawn."""
    if iterations is None:
        problem = Problem(estimate(model, n_samples, seed), ball, objective)
        return Learned(problem, problem.solve(effort), None)
    empirical, sweeps = robust_empirical_value_iteration(model, ball, n_samples, iterations, seed)
    problem = Problem(empirical, ball, objective)
    return Learned(problem, problem.after_sweeps(sweeps, iterations), sweeps)
