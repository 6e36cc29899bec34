"""The discounted sum of all rewards: the fixed point of a contraction."""

from __future__ import annotations

import numpy as np

from revi.algorithm import robust_policy_iteration
from revi.array_types import Floats, Policy
from revi.bellman_operator import Bellman, Sweeps
from revi.kernels.backup import proof
from revi.objectives.base import Answer, Effort, Objective, check_result


class Discounted(Objective):
    """For a discount below 1."""

    is_one_fixed_point = True

    def answer(self, bellman: Bellman, policy: Policy | None, effort: Effort) -> Answer:
        candidate = None
        n_policies = 0
        if effort.method == "policy_iteration":
            candidate, n_policies = robust_policy_iteration(bellman, effort.threads)
        found = bellman.fixed_point(
            policy,
            tol=effort.tol,
            threads=effort.threads,
            start=candidate,
            only_sweeps=effort.method == "value_iteration",
        )
        check_result(effort.tol, found.result, bellman.accuracy)
        iterations = n_policies + found.result.rounds
        return Answer.stationary(found.values, found.policy, iterations, found.result.error_bound)

    def values_near(
        self, bellman: Bellman, policy: Policy | None, near: Floats, effort: Effort
    ) -> Floats:
        return bellman.fixed_point(
            policy, tol=effort.tol, threads=effort.threads, start=near
        ).values

    def distance_after(self, bellman: Bellman, sweeps: Sweeps, iterations: int) -> float:
        rounding = bellman.rounding_of(sweeps)
        if iterations:
            change = float(np.abs(sweeps.values - sweeps.previous).max())
            return proof.bound_after_sweep(change, rounding, bellman.discount)
        magnitude = float(np.abs(sweeps.values).max())
        largest_reward = bellman.allowance.largest_reward
        return proof.bound_of_any_values(magnitude, largest_reward, rounding, bellman.discount)
