"""What a solve knows so far, and the kernels that open its ceilings and move its values.

Both keep one invariant: at the present values, no pair's Q is above `ceiling[pair] + drift`. It
holds because a Q is a least mean of discounted values, so it rises by no more than they do. It lets
a backup rule most pairs out unread.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Float32s, Floats, Ints
from revi.kernels.backup.bands import Bands, add_slack, find_bands
from revi.kernels.backup.chain import Chain
from revi.kernels.backup.rows import Table, has_outcomes
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.vectors import extremes, nearest_zero

_LARGEST_VALUE = 1e300


class SolverState(NamedTuple):
    """The values may be off by a constant, which the proof does not need."""

    values: Floats
    backed_up: Floats  # One backup of the values, under the policy.
    residual: Floats  # That less the values.
    optimises: bool  # Or else the policy is given.
    is_mixed: bool  # The policy is `weight`, and not `action`.
    action: Ints  # It changes only for a better action, which keeps it from flapping.
    greedy: Ints  # The lowest of the best actions.
    weight: Floats  # The probability of each pair.
    ceiling: Floats
    bands: Bands
    hints: Float32s
    budget: Floats  # Each pair's part of a shared budget.
    chain: Chain


@kernel
def open_ceilings(now: SolverState, table: Table) -> None:
    """Bound each Q at a drift of 0, and start with the actions whose bound is highest."""
    n_actions = table.n_actions
    _, highest_value = extremes(now.values, 0, table.n_states)
    ahead = table.discount * max(0.0, highest_value)
    for state in range(table.n_states):
        first_pair = state * n_actions
        favoured = _scattered_action(state, n_actions)
        best, best_action = -np.inf, 0
        for action in range(n_actions):
            pair = first_pair + action
            reward = table.reward[pair]
            if table.rewards_vary:
                _, highest = extremes(
                    table.outcome_reward, table.start[pair], table.start[pair + 1]
                )
                reward = max(reward, highest)
            now.ceiling[pair] = reward + ahead
            is_better = (reward > best) | ((reward == best) & (action <= favoured))
            best_action = action if is_better else best_action
            best = max(best, reward)
        now.action[state] = (
            best_action if has_outcomes(table.start, first_pair + best_action) else 0
        )
    find_bands(now.bands, table.start, table.successor, n_actions)


@inlined
def _scattered_action(state: int, n_actions: int) -> int:
    """Return a hash of the state. If all ties went one way, values would spread a state a round."""
    sixteen_bits = (state * 0x9E3779B1 >> 8) * 0x85EBCA6B >> 16 & 0xFFFF
    return sixteen_bits * n_actions >> 16


@kernel
def move_values(
    values: Floats, step: Floats, rises: Floats, bands: Bands, discount: float, is_anchored: bool
) -> float:
    """Add any step to the values, and return the greatest rise. `rises` is spare space.

    A constant that only costs digits is left out, unless some value is 0 by definition.
    """
    n_states = rises.size
    for state in range(n_states):
        moved = values[state] + step[state]
        # The proof's minima would pass over a NaN, so no step may bring one in.
        rises[state] = moved if abs(moved) < _LARGEST_VALUE else values[state]
    low, high = extremes(rises, 0, n_states)
    constant = 0.0 if is_anchored else nearest_zero(low, high)
    for state in range(n_states):
        moved = rises[state] - constant
        rises[state] = moved - values[state]
        values[state] = moved
    _, rise = extremes(rises, 0, n_states)
    if is_anchored:
        rise = max(rise, 0.0)
    add_slack(bands, rises, rise, discount)
    return rise
