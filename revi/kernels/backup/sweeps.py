"""Plain sweeps, which back up every pair of every state."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Float32s, FloatRows, Floats, Int32s, Ints
from revi.kernels import tuning
from revi.kernels.backup.balls import BallArrays, back_up, radius_at, solve_row, write_worst_case
from revi.kernels.backup.moves import rank_destinations, rerank_destination, reward_of_move
from revi.kernels.backup.rounding import tie_margin
from revi.kernels.backup.rows import Outlook, Scratch, Table, has_outcomes, in_turn
from revi.kernels.runtime.compiling import by_class, inlined
from revi.kernels.runtime.entries import entry
from revi.kernels.runtime.team import heed_interrupt
from revi.kernels.runtime.vectors import add_constant, largest_size


class Iterates(NamedTuple):
    """The arrays of value iteration."""

    values: Floats  # V_0 at the start, and V_K at the end.
    previous: Floats  # V_(K-1) at the end.
    q_values: Floats  # Q_K, unless a budget is shared or the policy is given.
    is_given: bool  # Follow the policy `weight`, in place of the maximum.
    is_mixed: bool  # The greedy policy is `weight`, and not `action`.
    action: Ints
    weight: Floats
    keeps_trace: bool
    trace: FloatRows  # V_k for each k.
    keeps_policies: bool
    policies: FloatRows  # Greedy for each Q_k, the last first.
    hints: Float32s
    budget: Floats  # Each pair's part of a shared budget.


@entry
def iterate(
    ball: BallArrays,
    table: Table,
    scratch: Scratch,
    iterates: Iterates,
    iterations: int,
    in_place: bool,
) -> tuple[float, float]:
    """Take sweeps. Return the largest value looked ahead to, and a shared budget's worst error."""
    values, previous = iterates.values, iterates.previous
    n_states, n_actions = table.n_states, table.n_actions
    magnitude = most_error = 0.0
    for k in range(1, iterations + 1):
        for state in range(n_states):
            previous[state] = values[state]
        outlook = Outlook(values if in_place else previous, table.discount, largest_size(values))
        magnitude = max(magnitude, outlook.magnitude)
        rank_destinations(ball.moves, values, table.discount)
        for first in range(0, n_states, tuning.STATES_BETWEEN_CHECKS):
            last = min(first + tuning.STATES_BETWEEN_CHECKS, n_states)
            for state in range(first, last):
                values[state], error = back_up_state(ball, table, state, outlook, scratch, iterates)
                most_error = max(most_error, error)
                if in_place:
                    rerank_destination(ball.moves, state, table.discount * values[state])
            outcomes = table.start[last * n_actions] - table.start[first * n_actions]
            heed_interrupt(scratch.meter, ball.cost * outcomes + last - first)
        _record(iterates, n_states, n_actions, k, iterations)
    return magnitude, most_error


@by_class
def back_up_state(
    ball: BallArrays,
    table: Table,
    state: int,
    outlook: Outlook,
    scratch: Scratch,
    iterates: Iterates,
) -> tuple[float, float]:
    """Return the greatest of a state's Q or their mean, and any error beyond rounding."""
    pairs = range(state * table.n_actions, (state + 1) * table.n_actions)
    if iterates.is_given:
        mean = 0.0
        for pair in pairs:
            if iterates.weight[pair] > 0.0 and has_outcomes(table.start, pair):
                visit = in_turn(table.start, pair)
                q_value, _ = back_up(ball, table, visit, outlook, scratch, iterates.hints)
                mean += iterates.weight[pair] * q_value
        return mean, 0.0
    best = -np.inf
    for pair in pairs:
        q_value = table.reward[pair]
        if has_outcomes(table.start, pair):
            visit = in_turn(table.start, pair)
            q_value, _ = back_up(ball, table, visit, outlook, scratch, iterates.hints)
        iterates.q_values[pair] = q_value
        best = max(best, q_value)
    return best, 0.0


@inlined
def _record(iterates: Iterates, n_states: int, n_actions: int, k: int, iterations: int) -> None:
    """Keep what is wanted of sweep `k`. Of tied actions, the policy takes the lowest."""
    if iterates.keeps_trace:
        add_constant(iterates.trace[k], iterates.values[:n_states], 0.0)
    wants_policy = iterates.keeps_policies or k == iterations
    if wants_policy and not (iterates.is_mixed or iterates.is_given):
        for state in range(n_states):
            best = iterates.values[state]
            cutoff = best - tie_margin(best, iterates.previous[state])
            action = 0
            while iterates.q_values[state * n_actions + action] < cutoff:
                action += 1
            iterates.action[state] = action
    if iterates.keeps_policies:
        policy = iterates.policies[iterations - k]
        for i in range(policy.size):
            policy[i] = iterates.weight[i] if iterates.is_mixed else iterates.action[i]


class WorstRows(NamedTuple):
    """The outcomes of every pair's worst case."""

    q_values: Floats  # For each pair. The others are for each outcome.
    pair: Ints
    successor: Int32s
    mass: Floats
    reward: Floats


@entry
def list_worst_rows(
    ball: BallArrays,
    table: Table,
    scratch: Scratch,
    values: Floats,
    hints: Float32s,
    out: WorstRows,
) -> int:
    """Fill `out`, and return the number of outcomes."""
    outlook = Outlook(values, table.discount, largest_size(values))
    rank_destinations(ball.moves, values, table.discount)
    count = 0
    for pair in range(table.reward.size):
        out.q_values[pair] = table.reward[pair]
        if not has_outcomes(table.start, pair):
            continue
        radius = radius_at(ball.radius, pair)
        visit = in_turn(table.start, pair)
        row, worst, _ = solve_row(ball, table, visit, radius, outlook, scratch, hints)
        out.q_values[pair] += worst.value
        for j in range(write_worst_case(ball, row, radius, worst.details, table, scratch)):
            out.pair[count] = pair
            out.mass[count] = scratch.q[j]
            if j < row.size:
                own = row.first + j
                out.successor[count] = table.successor[own]
                out.reward[count] = table.outcome_reward[own] if table.rewards_vary else row.reward
            else:
                out.successor[count] = scratch.destination[j]
                out.reward[count] = reward_of_move(ball.moves, pair, scratch.destination[j])
            count += 1
        heed_interrupt(scratch.meter, ball.cost * row.size)
    return count
