"""Sweeps and the solver's backups, where the actions of each state share one budget."""

from __future__ import annotations

import numpy as np

from revi.array_types import Float32s, Floats, Ints
from revi.kernels import tuning
from revi.kernels.backup.balls import BallArrays, radius_at, solve_row, write_worst_case
from revi.kernels.backup.bands import drift_at
from revi.kernels.backup.budget.against import split_against
from revi.kernels.backup.budget.game import Game
from revi.kernels.backup.budget.ledger import Shared
from revi.kernels.backup.budget.saddle import split_at_saddle
from revi.kernels.backup.chain import STALE, freeze
from revi.kernels.backup.greedy import Tally, back_up_policy, improve_policy
from revi.kernels.backup.rows import Outlook, Scratch, Table, gather, has_outcomes, in_turn
from revi.kernels.backup.solver_state import SolverState
from revi.kernels.backup.sweeps import Iterates, back_up_state
from revi.kernels.runtime.compiling import implements, inlined, kernel


@inlined
def _game(
    ball: BallArrays,
    table: Table,
    outlook: Outlook,
    scratch: Scratch,
    state: int,
    hints: Float32s,
    budget: Floats,
    weight: Floats,
) -> Game:
    begin, end = state * table.n_actions, (state + 1) * table.n_actions
    radius = radius_at(ball.radius, state)
    return Game(
        ball, table, outlook, scratch, hints, begin, radius, budget[begin:end], weight[begin:end]
    )


@inlined
def _is_terminal(start: Ints, state: int, n_actions: int) -> bool:
    return bool(start[(state + 1) * n_actions] == start[state * n_actions])


@inlined
def _take_first_action(weight: Floats) -> None:
    for action in range(weight.size):
        weight[action] = action == 0


@implements(back_up_state, Shared)
def _back_up_state(
    ball: BallArrays,
    table: Table,
    state: int,
    outlook: Outlook,
    scratch: Scratch,
    iterates: Iterates,
) -> tuple[float, float]:
    game = _game(
        ball, table, outlook, scratch, state, iterates.hints, iterates.budget, iterates.weight
    )
    if _is_terminal(table.start, state, table.n_actions):
        _take_first_action(game.weight)
        return 0.0, 0.0
    if iterates.is_given:
        return split_against(game)
    ceiling = iterates.q_values[game.first_pair : game.first_pair + table.n_actions]
    for action in range(table.n_actions):
        ceiling[action] = np.inf
    return split_at_saddle(game, ceiling, 0.0)


@kernel
def _freeze_mixture(game: Game, now: SolverState, state: int) -> int:
    """Freeze the state's worst-case rows under its policy, and return the work of one pass."""
    ball, table, outlook, scratch = game.ball, game.table, game.outlook, game.scratch
    # Where no reward has reached yet, the lowest actions would all lead one way, and values would
    # spread by one state in a round. There the opening action, which ties with them, is frozen.
    keeps_opening = (
        now.optimises and now.backed_up[state] == 0.0 and _is_untouched(game, now.action[state])
    )
    at = now.chain.start[state]
    work = 0
    for action in range(table.n_actions):
        pair = game.first_pair + action
        weight, part = game.weight[action], game.budget[action]
        if keeps_opening:
            weight = 1.0 if action == now.action[state] else 0.0
            part = 0.0
        if weight > 0.0 and has_outcomes(table.start, pair):
            visit = in_turn(table.start, pair)
            row, worst, _ = solve_row(ball, table, visit, part, outlook, scratch, game.hints)
            length = write_worst_case(ball, row, part, worst.details, table, scratch)
            at = freeze(now.chain, at, table.successor, row, scratch, length, weight)
            work += row.size + tuning.ROW_WORK
    now.chain.stop[state] = at
    return work


@inlined
def _is_untouched(game: Game, action: int) -> bool:
    """Say whether all of an action's outcomes are worth exactly 0."""
    table, pair = game.table, game.first_pair + action
    if not has_outcomes(table.start, pair) or table.reward[pair] != 0.0:
        return False
    row = gather(table, in_turn(table.start, pair), game.outlook, game.scratch.p, game.scratch.v)
    return row.lowest == 0.0 and row.highest == 0.0


@implements(back_up_policy, Shared)
def _follow(
    ball: BallArrays,
    table: Table,
    outlook: Outlook,
    now: SolverState,
    scratch: Scratch,
    begin: int,
    end: int,
) -> Tally:
    rounding = 0.0
    work = 0
    for state in range(begin, end):
        if now.chain.stop[state] == STALE:
            game = _game(ball, table, outlook, scratch, state, now.hints, now.budget, now.weight)
            now.backed_up[state] = 0.0
            if not _is_terminal(table.start, state, table.n_actions):
                now.backed_up[state], error = split_against(game)
                rounding = max(rounding, error)
            work += tuning.BISECTION_WORK * _freeze_mixture(game, now, state)
    return Tally(rounding, work, 0)


@implements(improve_policy, Shared)
def _challenge(
    ball: BallArrays,
    table: Table,
    outlook: Outlook,
    now: SolverState,
    scratch: Scratch,
    begin: int,
    end: int,
    drift: float,
) -> Tally:
    rounding = 0.0
    work = 0
    for state in range(begin, end):
        game = _game(ball, table, outlook, scratch, state, now.hints, now.budget, now.weight)
        if _is_terminal(table.start, state, table.n_actions):
            now.backed_up[state] = 0.0
            _take_first_action(game.weight)
        else:
            ceiling = now.ceiling[game.first_pair : game.first_pair + table.n_actions]
            own_drift = drift_at(now.bands, state, drift)
            now.backed_up[state], error = split_at_saddle(game, ceiling, own_drift)
            rounding = max(rounding, error)
        work += tuning.SADDLE_WORK * _freeze_mixture(game, now, state)
    return Tally(rounding, work, 0)
