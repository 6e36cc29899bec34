"""The solver's backups: of the current policy, and of the actions that might beat it.

Both read a few scattered rows of a large table, so both fetch each row from memory while they work
on the ones before it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Ints
from revi.kernels import tuning
from revi.kernels.backup.balls import BallArrays, back_up, radius_at, solve_row, write_worst_case
from revi.kernels.backup.bands import drift_at
from revi.kernels.backup.chain import STALE, freeze
from revi.kernels.backup.rounding import mean_rounding, tie_margin
from revi.kernels.backup.rows import Outlook, Scratch, Table, Visit, has_outcomes
from revi.kernels.backup.solver_state import SolverState
from revi.kernels.runtime.compiling import by_class, inlined


class Tally(NamedTuple):
    """What a backup of some states found."""

    rounding: float  # How far the exact backup may lie from the computed one.
    work: int  # Outcomes read.
    changes: int  # States whose policy changed.


@by_class
def back_up_policy(
    ball: BallArrays,
    table: Table,
    outlook: Outlook,
    now: SolverState,
    scratch: Scratch,
    begin: int,
    end: int,
) -> Tally:
    """Back up the policy, and freeze its worst-case rows, in the states that are stale."""
    chain = now.chain
    n_actions = table.n_actions
    most_rounding = 0.0
    work = 0
    for state in range(begin, end):
        if chain.stop[state] != STALE:
            continue
        later = min(state + tuning.ROWS_AHEAD, end - 1)
        upcoming = table.start[later * n_actions + now.action[later]]
        pair = state * n_actions if now.is_mixed else state * n_actions + now.action[state]
        last = pair + n_actions if now.is_mixed else pair + 1
        at = chain.start[state]
        value = size = rounding = 0.0
        while pair < last:
            weight = now.weight[pair] if now.is_mixed else 1.0
            if weight > 0.0 and has_outcomes(table.start, pair):
                visit = Visit(pair, upcoming, -np.inf)
                radius = radius_at(ball.radius, pair)
                row, worst, error = solve_row(
                    ball, table, visit, radius, outlook, scratch, now.hints
                )
                length = write_worst_case(ball, row, radius, worst.details, table, scratch)
                at = freeze(chain, at, table.successor, row, scratch, length, weight)
                q_value = row.reward + worst.value
                value += weight * q_value
                size += weight * abs(q_value)
                rounding = max(rounding, error)
                work += row.size + tuning.ROW_WORK
            pair += 1
        if now.is_mixed:
            rounding += mean_rounding(n_actions, size)
        now.backed_up[state] = value
        chain.stop[state] = at
        most_rounding = max(most_rounding, rounding)
    return Tally(most_rounding, work, 0)


@by_class
def improve_policy(
    ball: BallArrays,
    table: Table,
    outlook: Outlook,
    now: SolverState,
    scratch: Scratch,
    begin: int,
    end: int,
    drift: float,
) -> Tally:
    """After `back_up_policy`, make the policy greedy, and mark the states that change as stale.

    The rounding that it returns adds to that of `back_up_policy`. It includes what a tie may lose.
    """
    queue = scratch.queue
    ceiling = now.ceiling
    n_actions = table.n_actions
    most_rounding = 0.0
    work = (end - begin) * n_actions
    changes = 0
    batch = max(1, tuning.QUEUE // n_actions)
    for first_state in range(begin, end, batch):
        last_state = min(first_state + batch, end)
        count = _queue_rivals(now, table.start, n_actions, queue, first_state, last_state, drift)
        place = 0
        while place < count:
            # A 32-bit division is much the quicker.
            state = int(np.uint32(queue[place]) // np.uint32(n_actions))
            first_pair = state * n_actions
            held = chosen = lowest = first_pair + now.action[state]
            best = upper = chosen_value = lowest_value = now.backed_up[state]
            margin = tie_margin(best, outlook.values[state])
            own_drift = drift_at(now.bands, state, drift)
            rounding = 0.0
            while place < count and queue[place] < first_pair + n_actions:
                pair = queue[place]
                upcoming = queue[min(place + tuning.ROWS_AHEAD, count - 1)]
                place += 1
                cutoff = best - margin
                if ceiling[pair] + own_drift < cutoff:
                    continue
                visit = Visit(pair, table.start[upcoming], cutoff)
                q_value, error = back_up(ball, table, visit, outlook, scratch, now.hints)
                ceiling[pair] = q_value + error - own_drift
                upper = max(upper, q_value + error)
                work += table.start[pair + 1] - table.start[pair] + tuning.ROW_WORK
                if q_value >= cutoff:
                    best = max(best, q_value)
                    rounding = max(rounding, error)
                    if q_value > chosen_value + margin:
                        chosen, chosen_value = pair, q_value
                    if pair < lowest or lowest_value < best - margin:
                        lowest, lowest_value = pair, q_value
            most_rounding = max(most_rounding, upper - min(chosen_value, lowest_value) + rounding)
            now.greedy[state] = lowest - first_pair
            if chosen != held:
                now.action[state] = chosen - first_pair
                now.chain.stop[state] = STALE
                changes += 1
    return Tally(most_rounding, work, changes)


@inlined
def _queue_rivals(
    now: SolverState, start: Ints, n_actions: int, queue: Ints, begin: int, end: int, drift: float
) -> int:
    """Queue the pairs whose ceiling does not rule them out, and return how many there are."""
    count = 0
    for state in range(begin, end):
        now.greedy[state] = now.action[state]
        first_pair = state * n_actions
        held = first_pair + now.action[state]
        if has_outcomes(start, held):
            value = now.backed_up[state]
            own_drift = drift_at(now.bands, state, drift)
            cutoff = value - tie_margin(value, now.values[state]) - own_drift
            now.ceiling[held] = -np.inf  # It is no rival to itself.
            for pair in range(first_pair, first_pair + n_actions):
                queue[count] = pair
                count += now.ceiling[pair] >= cutoff  # With no branch to mispredict.
            now.ceiling[held] = value - own_drift  # The next drift adds this value's rounding.
    return count
