"""One state's game between a policy and a budget, and the bisection that always settles it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Float32s, Floats
from revi.kernels.backup.balls import BallArrays, solve_row
from revi.kernels.backup.budget.ledger import is_open, middle, move_high_end, move_low_end
from revi.kernels.backup.rounding import EPSILON, split_rounding
from revi.kernels.backup.rows import Outlook, Scratch, Table, Visit, has_outcomes
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.team import heed_interrupt


class Game(NamedTuple):
    """All that one state's backup reads and writes."""

    ball: BallArrays
    table: Table
    outlook: Outlook
    scratch: Scratch
    hints: Float32s
    first_pair: int
    radius: float
    budget: Floats  # Each action's part: the last split on entry, and the new one on return.
    weight: Floats  # Each action's probability.


@kernel
def price_action(game: Game, action: int, part: float) -> float:
    """Enter an action's dual at this part in the ledger, and return its rounding."""
    pair = game.first_pair + action
    visit = Visit(pair, game.table.start[pair + 1], -np.inf)
    row, worst, rounding = solve_row(
        game.ball, game.table, visit, part, game.outlook, game.scratch, game.hints
    )
    entry = game.scratch.ledger[action]
    entry.part = part
    entry.q_value = row.reward + worst.value
    entry.price = worst.price
    # Both sums round: the dual's last, and the one that makes Q.
    return rounding + EPSILON * (abs(worst.value) + abs(entry.q_value))


@inlined
def rounding_of_split(budget: Floats, radius: float, rounding: float) -> float:
    """Bound the rounding in either bound on the value, from that of the duals."""
    n_parts = 0
    for action in range(budget.size):
        n_parts += budget[action] > 0.0
    return split_rounding(rounding, n_parts, radius)


@kernel
def bisect(game: Game, is_against_policy: bool) -> float:
    """Close a bracket on the part of each action in play, and return the duals' rounding.

    An action's claim to more budget is its Q or, against a policy, its weighted price. If the
    brackets' middles overspend, the weakest claim needs no more than its middle. If not, the
    strongest needs no less. Each step halves a bracket, so there are about 60 for each action.
    """
    ledger, budget = game.scratch.ledger, game.budget
    rounding = 0.0
    for action in range(budget.size):
        entry = ledger[action]
        entry.low_part = entry.high_part = 0.0
        is_in_play = game.weight[action] > 0.0 or not is_against_policy
        if is_in_play and has_outcomes(game.table.start, game.first_pair + action):
            rounding = max(rounding, price_action(game, action, 0.0))
            move_low_end(entry)
            rounding = max(rounding, price_action(game, action, game.radius))
            move_high_end(entry)
            entry.floor = entry.q_value
    while True:
        spent = 0.0
        strongest = weakest = -1
        most, least = -np.inf, np.inf
        for action in range(budget.size):
            entry = ledger[action]
            budget[action] = middle(entry) if is_open(entry) else entry.low_part
            spent += budget[action]
            if is_open(entry):
                if budget[action] != entry.part:
                    rounding = max(rounding, price_action(game, action, budget[action]))
                claim = game.weight[action] * entry.price if is_against_policy else entry.q_value
                if strongest < 0 or claim > most:
                    strongest, most = action, claim
                if weakest < 0 or claim < least:
                    weakest, least = action, claim
        if strongest < 0:
            return rounding
        if spent > game.radius:
            move_high_end(ledger[weakest])
        else:
            move_low_end(ledger[strongest])
        heed_interrupt(game.scratch.meter, budget.size + game.scratch.p.size)
