"""Sweeps and the solver's backups where a state's actions share one budget."""

from __future__ import annotations

import numpy as np

from revi.kernels.backups import ROW_WORK, STALE, Estimates, Tally, challenge, follow, freeze
from revi.kernels.bands import drift_at
from revi.kernels.budget import split_against, split_at_saddle
from revi.kernels.compiling import Floats, by_ball, implements, inlined, kernel
from revi.kernels.ledger import Shares
from revi.kernels.rows import (
    Outlook,
    Parameters,
    Scratch,
    Table,
    dual,
    gather,
    has_outcomes,
    in_turn,
    radius_of,
    tilt,
)
from revi.kernels.sweeps import Iterates, back_up_state


class Shared:
    """Mix this into a ball's parameters, and the actions of each state share the radius."""


class SharedSmooth(Shared):
    """The same, for a ball whose worst case falls like the root of a small radius."""


@by_ball
def _is_smooth(ball: Parameters) -> bool:
    return False


@implements(_is_smooth, SharedSmooth)
def _smooth(ball: Parameters) -> bool:
    return True


@inlined
def _shares(
    ball: Parameters, table: Table, state: int, budget: Floats, weight: Floats, hints: Floats
) -> Shares:
    begin, end = state * table.n_actions, (state + 1) * table.n_actions
    return Shares(
        begin, radius_of(ball, state), budget[begin:end], weight[begin:end], hints[begin:end]
    )


@inlined
def _outcomes_of(table: Table, state: int) -> int:
    return int(table.start[(state + 1) * table.n_actions] - table.start[state * table.n_actions])


@inlined
def _end_there(weight: Floats) -> None:
    for action in range(weight.size):
        weight[action] = action == 0


@implements(back_up_state, Shared)
def _back_up_state(
    ball: Parameters,
    table: Table,
    state: int,
    outlook: Outlook,
    scratch: Scratch,
    iterates: Iterates,
) -> float:
    weight = iterates.given if iterates.given.size else iterates.policy
    shares = _shares(ball, table, state, iterates.budget, weight, iterates.hints)
    q_values = iterates.q_values[shares.first_pair : shares.first_pair + table.n_actions]
    value = 0.0
    error = 0.0
    for action in range(table.n_actions):
        q_values[action] = np.inf
    if not _outcomes_of(table, state):
        _end_there(shares.weight)
    elif iterates.given.size:
        value, error = split_against(ball, table, outlook, scratch, shares)
    else:
        value, error = split_at_saddle(
            ball, table, outlook, scratch, shares, q_values, 0.0, _is_smooth(ball)
        )
    iterates.limits[1] = max(iterates.limits[1], error)
    return value


@kernel
def _freeze_mixture(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    now: Estimates,
    scratch: Scratch,
    shares: Shares,
    state: int,
) -> int:
    """Freeze the state's worst-case rows under its policy, and return the work of one pass."""
    at, work = now.chain.start[state], 0
    for action in range(table.n_actions):
        if shares.weight[action] > 0.0 and has_outcomes(table, shares.first_pair + action):
            row = gather(table, in_turn(table, shares.first_pair + action), outlook, scratch)
            part = shares.budget[action]
            answer = dual(ball, row, part, float(shares.hints[action]))
            length = tilt(ball, row, part, answer, scratch.q, scratch.to)
            at = freeze(row, scratch, length, shares.weight[action], now.chain, at)
            work += row.size + ROW_WORK
    now.chain.stop[state] = at
    return work


@kernel
def _freeze_opening_action(
    table: Table, outlook: Outlook, now: Estimates, scratch: Scratch, state: int
) -> None:
    """Where no reward has reached yet, freeze the opening action's row, which ties with the best.

    The lowest actions would all lead one way, and values would spread by one state in a round.
    """
    pair = state * table.n_actions + now.action[state]
    if has_outcomes(table, pair) and table.reward[pair] == 0.0:
        row = gather(table, in_turn(table, pair), outlook, scratch)
        if row.lowest == 0.0 and row.highest == 0.0:
            for j in range(row.size):
                scratch.q[j] = row.p[j]
            now.chain.stop[state] = freeze(
                row, scratch, row.size, 1.0, now.chain, now.chain.start[state]
            )


@implements(follow, Shared)
def _follow(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    now: Estimates,
    scratch: Scratch,
    begin: int,
    end: int,
) -> Tally:
    doubt, work = 0.0, 0
    for state in range(begin, end):
        if now.chain.stop[state] == STALE:
            shares = _shares(ball, table, state, now.budget, now.weight, now.hints)
            value = 0.0
            error = 0.0
            if _outcomes_of(table, state):
                value, error = split_against(ball, table, outlook, scratch, shares)
            now.backed_up[state], doubt = value, max(doubt, error)
            work += 50 * _freeze_mixture(ball, table, outlook, now, scratch, shares, state)
    return Tally(doubt, work, 0)


@implements(challenge, Shared)
def _challenge(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    now: Estimates,
    scratch: Scratch,
    begin: int,
    end: int,
    drift: float,
) -> Tally:
    doubt, work = 0.0, 0
    for state in range(begin, end):
        shares = _shares(ball, table, state, now.budget, now.weight, now.hints)
        value = 0.0
        error = 0.0
        ceiling = now.ceiling[shares.first_pair : shares.first_pair + table.n_actions]
        if _outcomes_of(table, state):
            value, error = split_at_saddle(
                ball,
                table,
                outlook,
                scratch,
                shares,
                ceiling,
                drift_at(now.bands, state, drift),
                _is_smooth(ball),
            )
        else:
            _end_there(shares.weight)
        now.backed_up[state], doubt = value, max(doubt, error)
        work += 5 * _freeze_mixture(ball, table, outlook, now, scratch, shares, state)
        if value == 0.0:
            _freeze_opening_action(table, outlook, now, scratch, state)
    return Tally(doubt, work, 0)
