"""The worst split against a given policy: the least `sum(weight_a * Q_a(b_a))`."""

from __future__ import annotations

import numpy as np

from revi.array_types import Floats
from revi.kernels import tuning
from revi.kernels.backup.budget.game import Game, bisect, price_action, rounding_of_split
from revi.kernels.backup.budget.ledger import Entry, move_high_end, move_low_end
from revi.kernels.backup.rounding import EPSILON, mean_rounding
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.signatures import Records


@kernel
def split_against(game: Game) -> tuple[float, float]:
    """Write the split that is worst for the policy `weight`. Return its value and error."""
    ledger, weight = game.scratch.ledger, game.weight
    n_taken = last_taken = 0
    for action in range(weight.size):
        game.budget[action] = 0.0
        if weight[action] > 0.0:
            n_taken += 1
            last_taken = action
    if n_taken == 1:
        game.budget[last_taken] = game.radius
        rounding = price_action(game, last_taken, game.radius)
        return ledger[last_taken].q_value, rounding

    rounding = bisect(game, is_against_policy=True)
    value = size = 0.0
    for action in range(weight.size):
        if weight[action] > 0.0:
            value += weight[action] * ledger[action].low_q_value
            size += weight[action] * abs(ledger[action].low_q_value)

    # A kink's two prices are told apart only some roundings to either side of it. Wider brackets
    # show them, and cost their width times the price, so try several and keep the best bound.
    margin = 2 * EPSILON * n_taken * game.radius
    gap = np.inf
    for _ in range(tuning.WIDENINGS):
        rounding = max(rounding, _widen_brackets(game, margin))
        gap = min(gap, max(value - _lower_bound(ledger, weight, game.radius), 0.0))
        if gap <= n_taken * rounding:
            break
        margin *= tuning.WIDER
    # Each of the two bounds is a mean of Q at a split.
    rounding = rounding_of_split(game.budget, game.radius, rounding) + mean_rounding(n_taken, size)
    return value, gap + 2 * rounding


@inlined
def _widen_brackets(game: Game, margin: float) -> float:
    """Move both ends of each bracket outward, and return the duals' rounding."""
    rounding = 0.0
    for action in range(game.weight.size):
        if game.weight[action] > 0.0:
            entry = game.scratch.ledger[action]
            low = max(entry.low_part - margin, 0.0)
            high = min(entry.high_part + margin, game.radius)
            rounding = max(rounding, price_action(game, action, low))
            move_low_end(entry)
            rounding = max(rounding, price_action(game, action, high))
            move_high_end(entry)
    return rounding


@kernel
def _lower_bound(ledger: Records[Entry], weight: Floats, radius: float) -> float:
    """Bound the policy's value under any split. Exact brackets make either of two charges best."""
    highest, lowest = 0.0, np.inf
    for action in range(weight.size):
        entry = ledger[action]
        if weight[action] > 0.0:
            if entry.high_part < radius:
                highest = max(highest, weight[action] * entry.high_price)
            if entry.low_part > 0.0:
                lowest = min(lowest, weight[action] * entry.low_price)
    bound = _bound_at_charge(ledger, weight, radius, highest)
    if lowest < highest:
        bound = max(bound, _bound_at_charge(ledger, weight, radius, lowest))
    return bound


@kernel
def _bound_at_charge(ledger: Records[Entry], weight: Floats, radius: float, charge: float) -> float:
    """Return the Lagrangian bound, in which each action buys any part that it likes at one price.

    Inside its bracket an action has at least the high end's Q. Above that it stays over the high
    end's tangent and its own floor, and below it over the low end's tangent.
    """
    value = 0.0
    left_over = radius
    for action in range(weight.size):
        entry = ledger[action]
        if weight[action] > 0.0:
            value += weight[action] * entry.high_q_value
            if charge < weight[action] * entry.high_price:
                to_floor = weight[action] * max(entry.high_q_value - entry.floor, 0.0)
                value -= to_floor * (1 - charge / (weight[action] * entry.high_price))
            if charge > weight[action] * entry.low_price:
                value -= entry.low_part * (charge - weight[action] * entry.low_price)
            left_over -= entry.low_part
    return value - charge * left_over
