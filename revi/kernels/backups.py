"""The solver's backups: of the current policy, and of the actions that might beat it.

Both read a few scattered rows of a large table, so both queue their pairs first, and fetch each
row from memory while they work on the ones before it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels.bands import Bands, drift_at
from revi.kernels.chain import Chain
from revi.kernels.compiling import EPSILON, Floats, Ints, by_ball, inlined, kernel
from revi.kernels.lanes import LANES, copy, extremes, load, store
from revi.kernels.rows import (
    QUEUE,
    Outlook,
    Parameters,
    Row,
    Scratch,
    Table,
    Visit,
    back_up,
    has_outcomes,
    radius_of,
    rounding_of,
    solve_row,
    tie_margin,
    tilt,
)

STALE = -1  # In `chain.stop`: this state's frozen row is out of date.
ROW_WORK = 4  # What starting a row costs, in outcomes.
_LEAD = 6  # Rows between a fetch and its use.


class Estimates(NamedTuple):
    """What the solver knows so far. Values may be off by a constant, which it never needs."""

    values: Floats
    backed_up: Floats  # One backup of the values, under the policy.
    action: Ints  # The policy. It changes only for a better action, which keeps it from flapping.
    greedy: Ints  # The lowest of the best actions.
    weight: Floats  # If not empty, the policy is this probability for each pair instead.
    ceiling: Floats  # With the drift added, a proven upper bound on each pair's Q.
    bands: Bands
    hints: Floats
    budget: Floats  # Each pair's part of a shared budget.
    chain: Chain


class Tally(NamedTuple):
    """What a backup of some states found."""

    doubt: float  # How far the exact backup may lie from the computed one.
    work: int  # Outcomes read.
    changes: int  # States whose policy changed.


@inlined
def freeze(row: Row, scratch: Scratch, length: int, weight: float, chain: Chain, at: int) -> int:
    """Copy the worst case in `scratch` into the chain from `at` on, and return where it ends."""
    for j in range(0, row.size, LANES):
        if weight != 1.0:
            store(scratch.p, j, weight * load(scratch.q, j))
        copy(scratch.q if weight == 1.0 else scratch.p, j, chain.probability, at + j, row.size - j)
        copy(row.successor, row.first + j, chain.successor, at + j, row.size - j)
    for j in range(np.uint64(row.size), np.uint64(length)):
        chain.probability[np.uint64(at) + j] = weight * scratch.q[j]
        chain.successor[np.uint64(at) + j] = scratch.to[j]
    return at + length


@inlined
def _visit(table: Table, queue: Ints, place: int, count: int, bar: float) -> Visit:
    upcoming = queue[np.uint64(min(place + _LEAD, count - 1))]
    return Visit(queue[np.uint64(place)], table.start[np.uint64(upcoming)], bar)


@kernel
def open_with_rewards(table: Table, now: Estimates) -> None:
    """Bound each Q from above, and start with the actions whose bound is highest."""
    n_actions = table.n_actions
    highest = table.discount * max(0.0, extremes(now.values, 0, table.n_states)[1])
    for state in range(table.n_states):
        best, action, first_pair = -np.inf, 0, state * n_actions
        # Ties go by a hash. If all went one way, values would spread by one state in a round.
        favoured = ((state * 0x9E3779B1 >> 8) * 0x85EBCA6B >> 16 & 0xFFFF) * n_actions >> 16
        for rival in range(n_actions):
            pair = np.uint64(first_pair + rival)
            reward = table.reward[pair]
            if table.outcome_reward.size:
                reward = max(
                    reward,
                    extremes(
                        table.outcome_reward, table.start[pair], table.start[first_pair + rival + 1]
                    )[1],
                )
            now.ceiling[pair] = reward + highest
            is_better = (reward > best) | ((reward == best) & (rival <= favoured))
            best, action = max(best, reward), rival if is_better else action
        now.action[state] = action if has_outcomes(table, first_pair + action) else 0


@by_ball
def follow(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    now: Estimates,
    scratch: Scratch,
    begin: int,
    end: int,
) -> Tally:
    """Back up the policy, and freeze its worst-case rows, in the states that are stale."""
    chain, n_actions, doubt, work = now.chain, table.n_actions, 0.0, 0
    for state in range(np.uint64(begin), np.uint64(end)):
        if chain.stop[state] != STALE:
            continue
        first_pair, at, value = int(np.int64(state)) * n_actions, chain.start[state], 0.0
        pair = first_pair if now.weight.size else first_pair + now.action[state]
        last = first_pair + n_actions if now.weight.size else pair + 1
        later = np.uint64(min(int(np.int64(state)) + _LEAD, end - 1))
        upcoming = table.start[np.uint64(np.int64(later) * n_actions + now.action[later])]
        mixed = error = 0.0
        while pair < last:
            weight = now.weight[np.uint64(pair)] if now.weight.size else 1.0
            if weight > 0.0 and has_outcomes(table, pair):
                row, answer = solve_row(
                    ball, table, Visit(pair, upcoming, -np.inf), outlook, scratch, now.hints
                )
                length = tilt(ball, row, radius_of(ball, pair), answer, scratch.q, scratch.to)
                at = freeze(row, scratch, length, weight, chain, at)
                q_value = table.reward[np.uint64(pair)] + answer[0]
                value, mixed = value + weight * q_value, mixed + weight * abs(q_value)
                error, work = max(error, rounding_of(row, answer[0])), work + row.size + ROW_WORK
            pair += 1
        if now.weight.size:  # A mean rounds at each action, and so did its probabilities.
            error += EPSILON * n_actions * mixed
        now.backed_up[state], chain.stop[state], doubt = value, at, max(doubt, error)
    return Tally(doubt, work, 0)


@by_ball
def challenge(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    now: Estimates,
    scratch: Scratch,
    begin: int,
    end: int,
    drift: float,
) -> Tally:
    """After `follow`, make the policy greedy, and mark the states that change as stale.

    No Q has risen by more than the values did since it was last computed, and `drift` adds up
    those rises. Most pairs are thereby proven worse without being read.
    """
    queue, ceiling, n_actions = scratch.queue, now.ceiling, table.n_actions
    doubt, work, changes = 0.0, (end - begin) * n_actions, 0
    batch = max(1, QUEUE // n_actions)
    for start in range(begin, end, batch):
        place, count = 0, _queue_rivals(table, now, queue, start, min(start + batch, end), drift)
        while place < count:
            state = np.uint32(queue[np.uint64(place)]) // np.uint32(n_actions)
            first_pair = np.int64(state) * n_actions
            chosen = lowest = first_pair + now.action[state]
            best = upper = chosen_value = lowest_value = now.backed_up[state]
            margin, error = tie_margin(best, outlook.values[state]), 0.0
            risen = drift_at(now.bands, int(state), drift)
            while place < count and queue[np.uint64(place)] < first_pair + n_actions:
                visit = _visit(table, queue, place, count, best - margin)
                pair, place = np.uint64(visit.pair), place + 1
                if ceiling[pair] + risen < visit.bar:
                    continue
                q_value, rounding = back_up(ball, table, visit, outlook, scratch, now.hints)
                ceiling[pair], upper = q_value + rounding - risen, max(upper, q_value + rounding)
                work += table.start[np.uint64(visit.pair + 1)] - table.start[pair] + ROW_WORK
                if q_value >= visit.bar:
                    best, error = max(best, q_value), max(error, rounding)
                    if q_value > chosen_value + margin:
                        chosen, chosen_value = visit.pair, q_value
                    if visit.pair < lowest or lowest_value < best - margin:
                        lowest, lowest_value = visit.pair, q_value
            doubt = max(doubt, upper - min(chosen_value, lowest_value) + error)
            now.greedy[state] = lowest - first_pair
            if chosen != first_pair + now.action[state]:
                now.action[state], now.chain.stop[state] = chosen - first_pair, STALE
                changes += 1
    return Tally(doubt, work, changes)


@inlined
def _queue_rivals(
    table: Table, now: Estimates, queue: Ints, begin: int, end: int, drift: float
) -> int:
    """Queue the pairs whose bound does not rule them out, and return how many there are."""
    count = 0
    for state in range(np.uint64(begin), np.uint64(end)):
        first_pair, value = np.int64(state) * table.n_actions, now.backed_up[state]
        held, now.greedy[state] = first_pair + now.action[state], now.action[state]
        if has_outcomes(table, held):
            risen = drift_at(now.bands, int(np.int64(state)), drift)
            bar = value - tie_margin(value, now.values[state]) - risen
            now.ceiling[np.uint64(held)] = -np.inf
            for pair in range(np.uint64(first_pair), np.uint64(first_pair + table.n_actions)):
                queue[np.uint64(count)] = pair
                count += now.ceiling[pair] >= bar
            now.ceiling[np.uint64(held)] = value - risen
    return count
