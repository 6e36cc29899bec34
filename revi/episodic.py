"""Problems at discount 1, as the limit of discounts that rise to 1.

Sweeps at discount 1 can settle on the wrong fixed point where a loop pays nothing, and a greedy
policy can take that loop for ever. Under a discount, waiting has a cost.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from revi import solver
from revi.balls.base import Ball
from revi.balls.nominal import checked_ball
from revi.kernels.compiling import Floats, Ints
from revi.kernels.proof import DEFAULT_TOL, FINEST_TOL
from revi.model import MDP
from revi.solution import Solution

# Each is 1 less a discount. Bounded values move 1000 times less at each step, and others more.
_LEAKS = (2.0**-10, 2.0**-20, 2.0**-30, 2.0**-40)
NEARLY_ONE = 1 - _LEAKS[-1]
_TIE = 1e-12


def solve(mdp: MDP, ball: Ball | None, policy: Any, threads: int) -> Solution:
    """Return the optimum or, for a given policy, its values."""
    values, found, rounds = _limit(mdp, checked_ball(ball), policy, threads)
    solution = Solution(mdp, ball, values, found, rounds, math.inf, _given=policy)
    if policy is not None or found.ndim > 1:
        return solution
    lowest = _lowest_that_end(solution)
    if (lowest != found).any():
        try:  # The ball may hold another worst case, under which these actions never end.
            loss = (values - _limit(mdp, checked_ball(ball), lowest, threads)[0]).max()
        except ValueError:
            return solution
        if loss <= 1e-9 * np.abs(values).max():
            return Solution(mdp, ball, values, lowest, rounds, math.inf)
    return solution


def _limit(mdp: MDP, ball: Ball, policy: Any, threads: int) -> tuple[Floats, Any, int]:
    goal = solver.make_goal(mdp, ball, optimise=policy is None, tol=FINEST_TOL, anchored=True)
    values, rounds, moved = np.zeros(mdp.n_states), 0, math.inf
    for leak in _LEAKS:
        before, moved_before = values, moved
        values, found, result = solver.run(
            mdp.with_discount(1 - leak), ball, goal, threads, policy, before
        )
        rounds, moved = rounds + result.rounds, np.abs(values - before).max()
    if moved > max(0.5 * moved_before, 1e-6 * np.abs(values).max(), 1e-20 * goal.least_reward):
        state = mdp.state_names[int(np.abs(values - before).argmax())]
        raise ValueError(
            f"At discount 1 the value of state {state!r} is unbounded, or too slow to settle: "
            "rewards go on for ever, or for over 1e9 steps. Give a discount below 1 or a horizon, "
            "or mark terminal states."
        )
    solver.check_result(DEFAULT_TOL, result)
    # What is left of the discount's effect is linear in the leak.
    return values + (values - before) * _LEAKS[-1] / (_LEAKS[-2] - _LEAKS[-1]), found, rounds


def _lowest_that_end(solution: Solution) -> Ints:
    """Return the lowest of each state's best actions under which the episode still ends."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    mdp, worst = solution.model, solution.worst_case_model()._outcomes.listing
    n_states, n_actions, q_values = mdp.n_states, mdp.n_actions, solution.q_values
    tied = q_values >= q_values.max(axis=1, keepdims=True) - _TIE * np.abs(solution.values).max()
    pair, successor = worst.pairs(), np.minimum(worst.successor, n_states)
    state, action = np.divmod(pair, n_actions)
    is_final = np.bincount(state, successor != state, n_states) == 0  # Terminal, or absorbing.
    successor = np.where(np.append(is_final, True)[successor], n_states, successor)

    # Tied actions join from the lowest up, and a state takes the first that leads to an end.
    policy, is_tied = solution.policy.copy(), tied.ravel()[pair]
    rank = (tied.cumsum(axis=1) - 1).ravel()[pair]
    ends = np.arange(n_states + 1) == n_states
    for allowed in range(int(rank.max(initial=0)) + 1):
        used = np.flatnonzero(is_tied & (rank <= allowed) & ~ends[state])
        if not used.size:
            break
        backward = csr_array(
            (np.ones(used.size), (successor[used], state[used])), shape=(n_states + 1,) * 2
        )
        steps = dijkstra(backward, indices=np.flatnonzero(ends), unweighted=True, min_only=True)
        nearer = used[steps[successor[used]] < steps[state[used]]]
        settled, first = np.unique(state[nearer], return_index=True)
        policy[settled], ends = action[nearer[first]], np.isfinite(steps)
    return policy
