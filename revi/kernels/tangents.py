"""Newton's method for a shared budget: the split that would be best, were the tangents exact.

It only proposes a split and a policy. `budget.py` judges them.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from revi.kernels.compiling import EPSILON, Floats, inlined, kernel
from revi.kernels.ledger import Ledger, Shares


class Level(NamedTuple):
    """A value, as a sum. Beside a nearly flat tangent, its last digits decide a large part."""

    base: float
    rise: float


@inlined
def _needed(entry: Any, level: Level, in_roots: bool) -> tuple[float, float]:
    """Return the part, or its root, at which a tangent meets the level, and its fall per unit."""
    part = entry.tangent_part
    price = entry.tangent_price
    if in_roots:
        part = math.sqrt(part)
        price *= 2 * part
    return part + (entry.tangent_q_value - level.base - level.rise) / price, price


@kernel
def level_tangents(ledger: Ledger, radius: float, in_roots: bool) -> Level:
    """Return the level to which the budget brings all tangents.

    With `in_roots` they are lines in the root of the part, which a smooth ball's Q nearly is.
    """
    whole = math.sqrt(radius) if in_roots else radius
    level = Level(-np.inf, 0.0)
    for action in range(ledger.size):  # Start where the whole budget brings one action.
        entry = ledger[action]
        if entry.tangent_price > 0.0:
            part, price = _needed(entry, Level(entry.tangent_q_value, 0.0), in_roots)
            if entry.tangent_q_value + (part - whole) * price > level.base + level.rise:
                level = Level(entry.tangent_q_value, (part - whole) * price)
    for _ in range(ledger.size + 20):
        spent = 0.0
        slope = 0.0
        for action in range(ledger.size):
            if ledger[action].tangent_price > 0.0:
                part, price = _needed(ledger[action], level, in_roots)
                if part > 0.0:
                    spent += part * part if in_roots else part
                    slope += part / price if in_roots else 1.0 / price
        if in_roots:
            spent = math.sqrt(spent)
            slope /= spent
        if not spent > whole * (1 + 2 * EPSILON):
            break
        level = Level(level.base, level.rise + (spent - whole) / slope)
    return level


@kernel
def split_to_level(
    ledger: Ledger, shares: Shares, level: Level, good_enough: float, in_roots: bool
) -> None:
    """Give each action the part that brings it to the level. A Q of `good_enough` needs none."""
    for action in range(ledger.size):
        entry = ledger[action]
        has_tangent = entry.tangent_price > 0.0
        part = max(_needed(entry, level, in_roots)[0], 0.0) if has_tangent else 0.0
        if in_roots:
            part *= part
        if part == 0.0 and entry.nominal > good_enough:
            # It needs some, and its tangent at 0 is upright. Try less, until a tangent helps.
            entry.last_try /= 8
            part = entry.tangent_part / 8 if has_tangent else shares.radius * entry.last_try
        shares.budget[action] = part


@kernel
def mix_to_level(ledger: Ledger, level: Level, weight: Floats) -> None:
    """Write the policy that no split pushes below the level: each action by 1 / its price."""
    cheapest = np.inf
    for action in range(ledger.size):
        entry = ledger[action]
        sets_level = entry.tangent_q_value == level.base and level.rise == 0.0
        is_used = entry.tangent_price > 0.0 and (
            sets_level or _needed(entry, level, False)[0] > 0.0
        )
        weight[action] = entry.tangent_price if is_used else np.inf
        cheapest = min(cheapest, weight[action])
    total = 0.0
    for action in range(ledger.size):
        weight[action] = cheapest / weight[action]
        total += weight[action]
    for action in range(ledger.size):
        weight[action] /= total
