"""What is known of each action of a state that shares a budget."""

from __future__ import annotations

import math

from revi.kernels.backup.rounding import EPSILON
from revi.kernels.runtime.compiling import inlined

NOT_PRICED = -1.0  # In place of a part.
NEGLIGIBLE_PART = 1e-40  # It lowers Q by at most its root times the span, far below a rounding.


class Shared:
    """Mix this into a ball's arrays, and the actions of each state share the radius."""


class SharedSmooth(Shared):
    """The same, for a ball whose worst case falls like the root of a small radius."""


class Entry:
    """One action's duals. Each is a part of the budget, the Q there, and how fast that falls."""

    part: float  # The latest.
    q_value: float
    price: float

    has_tangent: bool  # The latest that was neither flat nor upright.
    tangent_part: float
    tangent_q_value: float
    tangent_price: float

    low_part: float  # A bracket on the action's best part.
    low_q_value: float
    low_price: float
    high_part: float
    high_q_value: float
    high_price: float

    floor: float  # Its Q with the whole budget.
    nominal: float  # Its Q with no budget, or -inf if that is not known.
    last_try: float  # The share of the radius last offered to it, for want of a tangent.


@inlined
def is_open(entry: Entry) -> bool:
    """Say whether an action's bracket can still be halved."""
    width = entry.high_part - entry.low_part
    return width > EPSILON * entry.high_part and entry.high_part > 2 * NEGLIGIBLE_PART


@inlined
def middle(entry: Entry) -> float:
    """Return the middle of a bracket. Parts differ vastly, so a wide one is halved in digits."""
    low = max(entry.low_part, NEGLIGIBLE_PART)
    if entry.high_part > 4 * low:
        return math.sqrt(low) * math.sqrt(entry.high_part)
    return 0.5 * (entry.low_part + entry.high_part)


@inlined
def move_low_end(entry: Entry) -> None:
    """Make the latest dual the low end of the bracket."""
    entry.low_part = entry.part
    entry.low_q_value = entry.q_value
    entry.low_price = entry.price


@inlined
def move_high_end(entry: Entry) -> None:
    """Make the latest dual the high end of the bracket."""
    entry.high_part = entry.part
    entry.high_q_value = entry.q_value
    entry.high_price = entry.price


@inlined
def keep_tangent(entry: Entry) -> None:
    """Make the latest dual the action's tangent."""
    entry.has_tangent = True
    entry.tangent_part = entry.part
    entry.tangent_q_value = entry.q_value
    entry.tangent_price = entry.price
