"""Newton's method for a shared budget: the split that would be best, were the tangents exact."""

from __future__ import annotations

import math

import numpy as np

from revi.array_types import Floats
from revi.kernels import tuning
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.budget.ledger import Entry, Shared, SharedSmooth
from revi.kernels.backup.budget.saddle import Level, propose_level, propose_policy, propose_split
from revi.kernels.backup.rounding import EPSILON
from revi.kernels.runtime.compiling import by_class, implements, inlined, kernel
from revi.kernels.runtime.signatures import Records


@by_class
def _is_smooth(ball: BallArrays) -> bool:
    return False


@implements(_is_smooth, SharedSmooth)
def _smooth(ball: BallArrays) -> bool:
    return True


@inlined
def _needed(entry: Entry, level: Level, in_roots: bool) -> tuple[float, float]:
    """Return the part, or its root, at which a tangent meets the level, and its fall per unit."""
    part = entry.tangent_part
    price = entry.tangent_price
    if in_roots:
        part = math.sqrt(part)
        price *= 2 * part
    return part + (entry.tangent_q_value - level.base - level.rise) / price, price


@kernel
def _level_tangents(ledger: Records[Entry], radius: float, in_roots: bool) -> Level:
    """Return the level to which the budget brings all tangents.

    With `in_roots` they are lines in the root of the part, which a smooth ball's Q nearly is.
    """
    whole = math.sqrt(radius) if in_roots else radius
    level = Level(-np.inf, 0.0)
    for action in range(len(ledger)):  # Start where the whole budget brings one action.
        entry = ledger[action]
        if entry.has_tangent:
            part, price = _needed(entry, Level(entry.tangent_q_value, 0.0), in_roots)
            if entry.tangent_q_value + (part - whole) * price > level.base + level.rise:
                level = Level(entry.tangent_q_value, (part - whole) * price)
    for _ in range(len(ledger) + tuning.LEVEL_STEPS):
        spent = slope = 0.0
        for action in range(len(ledger)):
            if ledger[action].has_tangent:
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


@implements(propose_level, Shared)
def _level(ball: BallArrays, ledger: Records[Entry], radius: float) -> Level:
    return _level_tangents(ledger, radius, in_roots=False)


@implements(propose_split, Shared)
def _split_to_level(
    ball: BallArrays,
    ledger: Records[Entry],
    radius: float,
    level: Level,
    floor: float,
    good_enough: float,
    step: int,
    budget: Floats,
) -> None:
    """Give each action the part that brings it to the level."""
    in_roots = _is_smooth(ball) and step < tuning.SPLIT_STEPS_IN_ROOTS
    if in_roots:
        level = _level_tangents(ledger, radius, in_roots)
    if not level.rise > floor - level.base:
        level = Level(floor, 0.0)
    for action in range(budget.size):
        entry = ledger[action]
        part = 0.0
        if entry.has_tangent:
            needed, _ = _needed(entry, level, in_roots)
            if needed > 0.0:
                part = needed * needed if in_roots else needed
        if part == 0.0 and entry.nominal > good_enough:
            # It needs some, and its tangent at 0 is upright. Try less, until a tangent helps.
            entry.last_try /= tuning.RETREAT
            part = (
                entry.tangent_part / tuning.RETREAT
                if entry.has_tangent
                else radius * entry.last_try
            )
        budget[action] = part


@implements(propose_policy, Shared)
def _mix_to_level(ball: BallArrays, ledger: Records[Entry], level: Level, weight: Floats) -> None:
    """Weigh each action by 1 / its price, so that no split pushes the mixture below the level."""
    cheapest = np.inf
    for action in range(weight.size):
        entry = ledger[action]
        weight[action] = np.inf
        if entry.has_tangent:
            needed, _ = _needed(entry, level, in_roots=False)
            sets_level = entry.tangent_q_value == level.base and level.rise == 0.0
            if needed > 0.0 or sets_level:
                weight[action] = entry.tangent_price
        cheapest = min(cheapest, weight[action])
    total = 0.0
    for action in range(weight.size):
        weight[action] = cheapest / weight[action]
        total += weight[action]
    for action in range(weight.size):
        weight[action] /= total
