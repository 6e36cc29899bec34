"""How the actions of one state share a budget, found with their own duals alone.

An action's Q is a convex, falling function of its part of the budget. A dual gives that
function's value and slope (the price), and so a tangent that lies below it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from revi.kernels.compiling import EPSILON, Floats, inlined, kernel
from revi.kernels.rows import (
    Outlook,
    Parameters,
    Scratch,
    Table,
    Visit,
    dual,
    gather,
    has_outcomes,
    rounding_of,
)

# Columns of the ledger: an action's Q and the part that it was computed at, its last tangent, its Q
# with no budget, and how small a part was last tried for it.
_Q_VALUE, _PRICED_AT, _AT, _HEIGHT, _PRICE, _NOMINAL, _LAST_TRY = range(7)
_LOW, _HIGH = _AT, _HEIGHT  # Against a given policy, a bracket takes the tangent's place.


class Shares(NamedTuple):
    """One state's slices of the arrays over pairs."""

    first_pair: int
    radius: float
    budget: Floats  # The last split on entry, and the new one on return.
    weight: Floats
    hints: Floats


@kernel
def _price(
    ball: Parameters, table: Table, outlook: Outlook, scratch: Scratch, shares: Shares, action: int
) -> tuple[float, float]:
    """Enter an action's Q at its part in the ledger, and return the price and the rounding."""
    pair, part = shares.first_pair + action, shares.budget[action]
    row = gather(table, Visit(pair, table.start[pair + 1], -np.inf), outlook, scratch)
    answer = dual(ball, row, part, float(shares.hints[action]))
    shares.hints[action] = answer[2]
    scratch.ledger[action, _Q_VALUE] = table.reward[pair] + answer[0]
    scratch.ledger[action, _PRICED_AT] = part
    return answer[1], rounding_of(row, answer[0])


@inlined
def split_against(
    ball: Parameters, table: Table, outlook: Outlook, scratch: Scratch, shares: Shares
) -> tuple[float, float]:
    """Find the split that is worst for the policy `weight`. Return its value and error.

    Every part has a bracket. If their middles overspend, the action that loses least for more
    budget needs no more than its middle. If not, the one that loses most needs no less.
    """
    ledger, budget, weight, error = scratch.ledger, shares.budget, shares.weight, 0.0
    taken = 0
    for action in range(budget.size):
        taken += weight[action] > 0.0
    for action in range(budget.size):
        ledger[action, _HIGH] = shares.radius * (weight[action] > 0.0)
        ledger[action, _LOW] = ledger[action, _HIGH] * (taken == 1)
        ledger[action, _PRICED_AT] = np.nan
    while True:
        spent, value, keenest, dullest = 0.0, 0.0, -1, -1
        for action in range(budget.size):
            low, high = ledger[action, _LOW], ledger[action, _HIGH]
            budget[action] = low
            if high - low > EPSILON * shares.radius:
                budget[action] = 0.5 * (low + high)
            if weight[action] > 0.0:
                if budget[action] != ledger[action, _PRICED_AT]:
                    price, rounding = _price(ball, table, outlook, scratch, shares, action)
                    ledger[action, _PRICE], error = weight[action] * price, max(error, rounding)
                spent = spent + budget[action]
                value = value + weight[action] * ledger[action, _Q_VALUE]
                if low < budget[action] < high:
                    if keenest < 0 or ledger[action, _PRICE] > ledger[keenest, _PRICE]:
                        keenest = action
                    if dullest < 0 or ledger[action, _PRICE] < ledger[dullest, _PRICE]:
                        dullest = action
        if keenest < 0:
            return value, error * (1 + taken / 16) + EPSILON * taken * abs(value)
        if spent > shares.radius:
            ledger[dullest, _HIGH] = budget[dullest]
        else:
            ledger[keenest, _LOW] = budget[keenest]


@inlined
def split_at_saddle(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    scratch: Scratch,
    shares: Shares,
    ceiling: Floats,
    drift: float,
    is_smooth: bool,
) -> tuple[float, float]:
    """Find the split that leaves the best action least, and the policy that answers it.

    Return the value and its error. Any split bounds the value from above. Levelling the tangents
    bounds it from below, and gives the next split: this is Newton's method. `ceiling + drift`
    bounds each Q with no budget, which leaves most actions out.
    """
    ledger, budget, weight = scratch.ledger, shares.budget, shares.weight
    level, floor, floor_action, error = -np.inf, -np.inf, 0, 0.0
    # What counts as rounding is the state's own: far from rewards, tiny values still show the way.
    grain = min(1e-250, EPSILON * outlook.magnitude)
    _open(table, ledger, shares, ceiling)
    for attempt in range(100):
        upper = -np.inf
        for action in range(budget.size):
            if budget[action] == 0.0 and not ceiling[action] + drift > level:
                continue
            if budget[action] == 0.0 and attempt == 0 and shares.radius > 0.0:
                upper = np.inf  # Wait for a level, which may rule it out.
                continue
            if budget[action] != ledger[action, _PRICED_AT]:
                price, rounding = _price(ball, table, outlook, scratch, shares, action)
                q_value, error = ledger[action, _Q_VALUE], max(error, rounding)
                if budget[action] == 0.0:
                    ceiling[action], ledger[action, _NOMINAL] = q_value + rounding - drift, q_value
                size = abs(q_value) + abs(table.reward[shares.first_pair + action])
                grain = max(grain, EPSILON * size + rounding / 8)
                if shares.radius == 0.0 or price * shares.radius <= grain:  # Q is at its floor.
                    error = max(error, grain)
                    if q_value > floor:
                        floor, floor_action = q_value, action
                elif price < np.inf:
                    ledger[action, _AT], ledger[action, _HEIGHT] = budget[action], q_value
                    ledger[action, _PRICE] = price
            upper = max(upper, ledger[action, _Q_VALUE])
        for action in range(budget.size):  # The grain may have grown since.
            if 0.0 < ledger[action, _PRICE] * shares.radius <= grain:
                ledger[action, _PRICE], error = 0.0, max(error, grain)
                if ledger[action, _HEIGHT] > floor:
                    floor, floor_action = ledger[action, _HEIGHT], action
        base, rise = _level(ledger, shares.radius, False)
        level = max(base + rise, floor)
        allowed = error + 4 * grain
        if upper - level <= allowed or attempt == 99:
            _mix(ledger, weight, base, rise, floor, floor_action)
            return max(upper, level), max(upper - level, 0.0) + 2 * error
        # A smooth ball's Q is nearly linear in the root of its part, and steep in the part at 0.
        in_roots = is_smooth and attempt < 12
        if in_roots:
            base, rise = _level(ledger, shares.radius, in_roots)
        if not rise > floor - base:
            base, rise = floor, 0.0
        _resplit(ledger, shares, base, rise, level + 0.5 * allowed, in_roots)
    return level, np.inf


@kernel
def _open(table: Table, ledger: Floats, shares: Shares, ceiling: Floats) -> None:
    """Start from the last split, or else give all to the most promising action."""
    spent, best = 0.0, 0
    for action in range(shares.budget.size):
        ledger[action, _PRICED_AT] = np.nan
        ledger[action, _PRICE] = 0.0
        ledger[action, _LAST_TRY] = 1.0
        ledger[action, _NOMINAL] = -np.inf
        if not has_outcomes(table, shares.first_pair + action):
            ceiling[action] = -np.inf
        spent += shares.budget[action]
        best = action if ceiling[action] > ceiling[best] else best
    if spent == 0.0:
        shares.budget[best] = shares.radius


@inlined
def _needed(
    ledger: Floats, action: int, base: float, rise: float, in_roots: bool
) -> tuple[float, float]:
    """Return the part, or its root, at which a tangent meets the level, and its fall per unit."""
    at, price = ledger[action, _AT], ledger[action, _PRICE]
    if in_roots:
        at = math.sqrt(at)
        price *= 2 * at
    return at + (ledger[action, _HEIGHT] - base - rise) / price, price


@kernel
def _level(ledger: Floats, radius: float, in_roots: bool) -> tuple[float, float]:
    """Return the level to which the budget brings all tangents, as a sum that keeps its digits."""
    whole, base, rise = math.sqrt(radius) if in_roots else radius, -np.inf, 0.0
    for action in range(ledger.shape[0]):
        if ledger[action, _PRICE] > 0.0:
            needed, price = _needed(ledger, action, ledger[action, _HEIGHT], 0.0, in_roots)
            if ledger[action, _HEIGHT] + (needed - whole) * price > base + rise:
                base, rise = ledger[action, _HEIGHT], (needed - whole) * price
    for _ in range(ledger.shape[0] + 20):
        spent, slope = 0.0, 0.0
        for action in range(ledger.shape[0]):
            if ledger[action, _PRICE] > 0.0:
                needed, price = _needed(ledger, action, base, rise, in_roots)
                if needed > 0.0:
                    spent += needed * needed if in_roots else needed
                    slope += needed / price if in_roots else 1.0 / price
        if in_roots:
            spent = math.sqrt(spent)
            slope /= spent
        if not spent > whole * (1 + 2 * EPSILON):
            break
        rise += (spent - whole) / slope
    return base, rise


@kernel
def _resplit(
    ledger: Floats, shares: Shares, base: float, rise: float, settled: float, in_roots: bool
) -> None:
    """Give each action the part that brings it to the level, within the radius."""
    budget, spent = shares.budget, 0.0
    for action in range(budget.size):
        has_tangent, part = ledger[action, _PRICE] > 0.0, 0.0
        if has_tangent:
            part = max(_needed(ledger, action, base, rise, in_roots)[0], 0.0) ** (1 + in_roots)
        if part == 0.0 and ledger[action, _NOMINAL] > settled:
            # It needs some, and its tangent at 0 is upright. Try less, until a tangent helps.
            ledger[action, _LAST_TRY] /= 8
            part = (
                ledger[action, _AT] / 8
                if has_tangent
                else shares.radius * ledger[action, _LAST_TRY]
            )
        budget[action], spent = part, spent + part
    # What is left over stays so: parts that only rise to what they need cannot cycle.
    for action in range(budget.size if spent > shares.radius else 0):
        budget[action] = budget[action] / spent * shares.radius


@kernel
def _mix(
    ledger: Floats, weight: Floats, base: float, rise: float, floor: float, floor_action: int
) -> None:
    """Write the policy that no split can push below the level: each action by 1 / its price."""
    cheapest, weights = np.inf, 0.0
    for action in range(weight.size):
        is_used = rise > floor - base and ledger[action, _PRICE] > 0.0
        is_used = is_used and _needed(ledger, action, base, rise, False)[0] > 0.0
        weight[action] = ledger[action, _PRICE] if is_used else np.inf
        cheapest = min(cheapest, weight[action])
    if cheapest == np.inf:  # One action is enough: the one at its floor, or at the level.
        for action in range(weight.size):
            if (
                rise > floor - base
                and ledger[action, _PRICE] > 0.0
                and ledger[action, _HEIGHT] == base
            ):
                floor_action = action
        weight[floor_action] = cheapest = 1.0
    for action in range(weight.size):
        weight[action] = cheapest / weight[action]
        weights += weight[action]
    for action in range(weight.size):
        weight[action] /= weights
