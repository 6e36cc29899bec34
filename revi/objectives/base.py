"""What every objective does, and what it answers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Floats, Policy
from revi.bellman_operator import Bellman, Sweeps
from revi.kernels.backup.fixed_point import Result
from revi.kernels.backup.proof import DEFAULT_TOL
from revi.model.mdp import MDP
from revi.model.policies import checked_policy

METHODS = ("auto", "value_iteration", "policy_iteration")
UNPROVEN_SHARE = 1e-9  # Of the largest value: 1e-12 for each step, over a long episode.


@dataclass(frozen=True)
class Effort:
    """How hard to work, and by which method."""

    tol: float = DEFAULT_TOL
    threads: int = 1
    method: str = "auto"


@dataclass(frozen=True, eq=False)
class Answer:
    """Values and a policy, with their proof."""

    values: Floats
    policy: Policy
    iterations: int
    error_bound: float
    next_values: Floats  # What the first step looks ahead to.
    first_policy: Policy  # What it does.

    @property
    def slack(self) -> float:
        """How far a value may be off: the error bound or, with no proof, what is usual."""
        if self.error_bound < math.inf:
            return self.error_bound
        return UNPROVEN_SHARE * float(np.abs(self.values).max())

    @classmethod
    def stationary(
        cls, values: Floats, policy: Policy, iterations: int, error_bound: float
    ) -> Answer:
        """Return an answer that is the same at every step."""
        return cls(values, policy, iterations, error_bound, values, policy)


class Objective(ABC):
    """A way to add up rewards. In each method, a `policy` of None asks for the best one."""

    horizon: int | None = None
    is_stationary: ClassVar[bool] = True  # Every step has the same values and policy.
    is_one_fixed_point: ClassVar[bool] = False  # `Bellman.fixed_point` alone answers it.

    @abstractmethod
    def answer(self, bellman: Bellman, policy: Policy | None, effort: Effort) -> Answer:
        """Return the policy's worst-case values, within `effort.tol`."""

    def values_near(
        self, bellman: Bellman, policy: Policy | None, near: Floats, effort: Effort
    ) -> Floats:
        """Return values that are close to `near`, quickly and with no proof."""
        return self.answer(bellman, policy, Effort(threads=effort.threads)).values

    def distance_after(self, bellman: Bellman, sweeps: Sweeps, iterations: int) -> float:
        """Bound how far some sweeps' values are from the optimum."""
        return math.inf

    def checked_policy(self, mdp: MDP, policy: ArrayLike) -> Policy:
        """Return a user's policy as `answer` takes it."""
        return checked_policy(mdp, policy)


def check_result(tol: float, result: Result, accuracy: float = 0.0) -> None:
    """Raise unless a solve met its tolerance."""
    if not result.has_converged:
        raise ValueError(
            f"The solver stopped making progress at an error bound of {result.error_bound:.2g}: "
            "the discount is too near 1 for double precision, given how slowly the worst case "
            "mixes. Lower the discount, or pass that bound as tol."
        )
    check_reachable(tol, result.error_bound, max(result.provable, result.error_bound), accuracy)


def check_reachable(tol: float, error_bound: float, provable: float, accuracy: float) -> None:
    """Raise if rounding keeps the error bound above a tolerance that the user gave."""
    if 0 < tol < error_bound:
        limit = f"a ball with accuracy={accuracy:g}" if accuracy else "double precision"
        raise ValueError(
            f"tol={tol:g} is below what {limit} can prove on this model. "
            f"The smallest it can is {checks.rounded_up(provable)}."
        )
