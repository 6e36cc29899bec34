"""The two textbook algorithms, as they are written and as they run."""

from __future__ import annotations

import numpy as np

from revi.array_types import Floats
from revi.balls.base import Ball
from revi.bellman_operator import Bellman, Sweeps
from revi.model.estimates import estimate
from revi.model.mdp import MDP
from revi.model.simulator import Simulator


def robust_empirical_value_iteration(
    model: MDP | Simulator,
    ball: Ball,
    n_samples: int,
    iterations: int,
    seed: np.random.SeedSequence,
) -> tuple[MDP, Sweeps]:
    """REVI, the paper's Algorithm 1. Return the estimate, and Q_K with its greedy policy."""
    # Draw N successors for each pair, and centre each pair's ball on their frequencies.
    empirical = estimate(model, n_samples, seed)
    bellman = Bellman(empirical.outcomes, ball)

    sweep = bellman.zeros()  # Q_0 = 0
    for _ in range(iterations):  # for k = 0, ..., K - 1
        values = sweep.values  # V_k(s) = max over a of Q_k(s, a)
        # Q_(k+1)(s, a) = r(s, a) + discount * min over q in the ball of q @ V_k
        sweep = bellman.sweep(values)
    return empirical, sweep  # sweep.policy is pi_K(s) = argmax over a of Q_K(s, a)


def robust_policy_iteration(bellman: Bellman, threads: int) -> tuple[Floats, int]:
    """Iyengar's method. Return the values of the last policy, and how many were tried."""
    policy = bellman.sweep(bellman.zeros().values).policy
    n_policies = 0
    while True:
        n_policies += 1
        followed = bellman.fixed_point(policy, threads=threads)  # Its value in the worst case.
        greedy = bellman.sweep(followed.values)
        gain = (greedy.values - followed.values).max()
        # Stop where no action is proven better. Any other round raises a value, so the loop ends.
        if gain <= 2 * followed.result.error_bound + bellman.rounding_of(greedy):
            return followed.values, n_policies
        policy = greedy.policy
