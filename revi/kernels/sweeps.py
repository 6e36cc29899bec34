"""Robust value iteration: the loop of the paper's Algorithm 1, for every ball."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels.compiling import Floats, Ints, by_ball, entry, inlined, spliced
from revi.kernels.moves import rank_destinations, rerank_destination, reward_of_move
from revi.kernels.rows import (
    Outlook,
    Parameters,
    Scratch,
    Table,
    back_up,
    dual,
    gather,
    has_outcomes,
    in_turn,
    look_ahead,
    radius_of,
    tie_margin,
    tilt,
)
from revi.kernels.team import heed_interrupt


class Iterates(NamedTuple):
    """The arrays of value iteration. Those that a call does not want are empty."""

    values: Floats  # V_0 at the start, and V_K at the end.
    previous: Floats  # V_(K-1) at the end.
    q_values: Floats
    policy: Floats  # Greedy for Q_K: S actions or, under a shared budget, S * A probabilities.
    given: Floats  # The S * A probabilities of a policy to follow, in place of the maximum.
    trace: Floats  # V_k for each k.
    policies: Floats  # Greedy for each Q_k, the last first.
    hints: Floats
    budget: Floats  # Each pair's part of a shared budget.
    limits: Floats  # The largest absolute value looked ahead to, and the worst search's error.


@spliced
def iterate(
    ball: Parameters,
    table: Table,
    scratch: Scratch,
    cost: int,
    iterates: Iterates,
    iterations: int,
    in_place: bool,
) -> None:
    """Take `iterations` sweeps of `back_up_state` over all states."""
    values = iterates.values
    previous = iterates.previous
    n_states = table.n_states
    n_actions = table.n_actions
    for k in range(1, iterations + 1):
        for state in range(n_states):
            previous[state] = values[state]
        outlook = look_ahead(table, values if in_place else previous)
        rank_destinations(ball, table, outlook.values)
        iterates.limits[0] = max(iterates.limits[0], outlook.magnitude)
        for state in range(n_states):
            values[np.uint64(state)] = back_up_state(ball, table, state, outlook, scratch, iterates)
            if in_place:
                rerank_destination(ball, table, values, state)
            if state % 16 == 0:
                ahead = table.start[min(state + 16, n_states) * n_actions]
                heed_interrupt(scratch.meter, 16 + cost * (ahead - table.start[state * n_actions]))
        _record(iterates, n_states, n_actions, k, iterations)


@by_ball
def back_up_state(
    ball: Parameters,
    table: Table,
    state: int,
    outlook: Outlook,
    scratch: Scratch,
    iterates: Iterates,
) -> float:
    """Set Q(s, a) = r(s, a) + discount * min q.V for each action, and return the greatest."""
    if iterates.given.size:
        return _follow_state(ball, table, state, outlook, scratch, iterates.given, iterates.hints)
    best = -np.inf
    for pair in range(state * table.n_actions, (state + 1) * table.n_actions):
        q_value = table.reward[np.uint64(pair)]
        if has_outcomes(table, pair):
            q_value = back_up(ball, table, in_turn(table, pair), outlook, scratch, iterates.hints)[
                0
            ]
        iterates.q_values[np.uint64(pair)], best = q_value, max(best, q_value)
    return best


@inlined
def _follow_state(
    ball: Parameters,
    table: Table,
    state: int,
    outlook: Outlook,
    scratch: Scratch,
    given: Floats,
    hints: Floats,
) -> float:
    """Return the mean of a state's Q under the given policy."""
    mean = 0.0
    for pair in range(state * table.n_actions, (state + 1) * table.n_actions):
        if given[np.uint64(pair)] > 0.0 and has_outcomes(table, pair):
            mean += (
                given[np.uint64(pair)]
                * back_up(ball, table, in_turn(table, pair), outlook, scratch, hints)[0]
            )
    return mean


@inlined
def _record(iterates: Iterates, n_states: int, n_actions: int, k: int, iterations: int) -> None:
    """Keep what is wanted of sweep `k`. Of tied actions, the policy takes the lowest."""
    if iterates.trace.shape[0]:
        for state in range(n_states):
            iterates.trace[k, state] = iterates.values[state]
    is_wanted = k == iterations or iterates.policies.shape[0] > 0
    if is_wanted and not (iterates.budget.size or iterates.given.size):
        for state in range(n_states):
            best, action = iterates.values[state], 0
            bar = best - tie_margin(best, iterates.previous[state])
            while iterates.q_values[state * n_actions + action] < bar:
                action += 1
            iterates.policy[state] = action
    if iterates.policies.shape[0]:
        for i in range(iterates.policy.size):
            iterates.policies[iterations - k, i] = iterates.policy[i]


@entry
def value_iteration(
    ball: Parameters,
    table: Table,
    scratch: Scratch,
    cost: int,
    iterates: Iterates,
    iterations: int,
    in_place: bool,
) -> None:
    """Run `iterate` from Python."""
    iterate(ball, table, scratch, cost, iterates, iterations, in_place)


@entry
def worst_rows(
    ball: Parameters,
    table: Table,
    values: Floats,
    scratch: Scratch,
    cost: int,
    q_values: Floats,
    pairs: Ints,
    successor: Ints,
    mass: Floats,
    reward: Floats,
) -> int:
    """List the outcomes of every pair's worst case, add its value to Q, and return the count."""
    outlook, found = look_ahead(table, values), 0
    rank_destinations(ball, table, values)
    for pair in range(table.reward.size):
        if has_outcomes(table, pair):
            row = gather(table, in_turn(table, pair), outlook, scratch)
            radius = radius_of(ball, pair)
            answer = dual(ball, row, radius, 0.0)
            q_values[pair] += answer[0]
            for j in range(tilt(ball, row, radius, answer, scratch.q, scratch.to)):
                pairs[found], mass[found], reward[found] = pair, scratch.q[j], table.reward[pair]
                successor[found] = table.successor[row.first + j] if j < row.size else scratch.to[j]
                if j >= row.size:
                    reward[found] = reward_of_move(ball, row, scratch.to[j])
                elif table.outcome_reward.size:
                    reward[found] = table.outcome_reward[row.first + j]
                found += 1
            heed_interrupt(scratch.meter, cost * row.size)
    return found
