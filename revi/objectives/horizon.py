"""The sum of a fixed number of rewards, by backward induction."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from revi.array_types import Policy
from revi.bellman_operator import Bellman, Sweeps
from revi.kernels.backup import proof
from revi.model.mdp import MDP
from revi.model.policies import checked_policy, has_steps
from revi.objectives.base import Answer, Effort, Objective, check_reachable


class Horizon(Objective):
    """For `horizon` steps, after which every state is worth 0."""

    horizon: int
    is_stationary = False

    def __init__(self, horizon: int) -> None:
        self.horizon = horizon

    def answer(self, bellman: Bellman, policy: Policy | None, effort: Effort) -> Answer:
        final = np.zeros(bellman.n_states)
        if policy is None:
            first = bellman.sweep(final, iterations=self.horizon, keeps_policies=True)
            assert first.policies is not None
            policy = first.policies
        elif has_steps(policy):
            first = _follow_backward(bellman, policy)
        else:
            first = bellman.sweep(final, iterations=self.horizon, policy=policy)
        bound = proof.bound_over_steps(self.horizon, bellman.rounding_of(first), bellman.discount)
        check_reachable(effort.tol, bound, bound, bellman.accuracy)
        return Answer(first.values, policy, self.horizon, bound, first.previous, first.policy)

    def checked_policy(self, mdp: MDP, policy: ArrayLike) -> Policy:
        return checked_policy(mdp, policy, n_steps=self.horizon)


def _follow_backward(bellman: Bellman, policies: Policy) -> Sweeps:
    """Return the first step's sweep, with the largest sizes and errors of all the steps."""
    later = bellman.zeros()
    for policy in policies[::-1]:
        step = bellman.sweep(later.values, policy=policy)
        later = step._replace(
            magnitude=max(step.magnitude, later.magnitude),
            split_error=max(step.split_error, later.split_error),
        )
    return later
