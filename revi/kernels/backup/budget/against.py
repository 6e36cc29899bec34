"""The worst split against a given policy: the least `sum(weight_a * Q_a(b_a))`."""

from __future__ import annotations

from revi.array_types import Floats
from revi.kernels.backup.budget.game import Game, bisect, price_action, rounding_of_split
from revi.kernels.backup.budget.ledger import Entry, move_high_end, move_low_end
from revi.kernels.backup.rounding import (
    EPSILON,
    mean_rounding,
)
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
    rounding = max(rounding, _widen_brackets(game, n_taken))
    gap = max(value - _lower_bound(ledger, weight, game.radius), 0.0)
    # Each of the two bounds is a mean of Q at a split.
    rounding = rounding_of_split(game.budget, game.radius, rounding) + mean_rounding(n_taken, size)
    return value, gap + 2 * rounding


@inlined
def _widen_brackets(game: Game, n_taken: int) -> float:
    """Move both ends outward, past any kink that the rounding of the parts' sum has hidden."""
    margin = 2 * EPSILON * n_taken * game.radius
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
    """Bound the policy's value under any split, by charging each action one price for its part.

    At the highest price of any high end, no action gains by passing that end. Inside its bracket
    it has at least the high end's Q, and below that it stays above the low end's tangent.
    """
    charge = 0.0
    for action in range(weight.size):
        if weight[action] > 0.0 and ledger[action].high_part < radius:
            charge = max(charge, weight[action] * ledger[action].high_price)
    value = 0.0
    left_over = radius
    for action in range(weight.size):
        entry = ledger[action]
        if weight[action] > 0.0:
            value += weight[action] * entry.high_q_value
            if charge > weight[action] * entry.low_price:
                value -= entry.low_part * (charge - weight[action] * entry.low_price)
            left_over -= entry.low_part
    return value - charge * left_over
