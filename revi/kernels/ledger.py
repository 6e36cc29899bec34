"""What is known of each action of a state that shares a budget.

An action's Q is a convex, falling function of its part of the budget. A dual gives that
function's value and its price, which is how fast it falls, and so a tangent that lies below it.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from revi.kernels.compiling import EPSILON, Floats, inlined, kernel

_POINT = ("part", "q_value", "price")
ENTRY = np.dtype(
    [
        (name, float)
        for name in (
            *_POINT,  # The latest dual.
            *(f"tangent_{name}" for name in _POINT),  # The latest that was not flat or upright.
            *(f"low_{name}" for name in _POINT),  # A bracket on the action's best part.
            *(f"high_{name}" for name in _POINT),
            "nominal",  # Its Q with no budget.
            "last_try",  # The share of the radius last offered to it, for want of a tangent.
        )
    ]
)
Ledger = Any  # An array with an ENTRY for each action.

NEGLIGIBLE_PART = 1e-40  # It lowers Q by at most its root times the span, far below a rounding.


class Shares(NamedTuple):
    """One state's slices of the arrays over pairs."""

    first_pair: int
    radius: float
    budget: Floats  # The last split on entry, and the new one on return.
    weight: Floats
    hints: Floats


@inlined
def is_open(entry: Any) -> bool:
    """Say whether an action's bracket can still be halved."""
    width = entry.high_part - entry.low_part
    return bool(width > EPSILON * entry.high_part and entry.high_part > 2 * NEGLIGIBLE_PART)


@inlined
def middle(entry: Any) -> float:
    """Return the middle of a bracket. Parts differ vastly, so a wide one is halved in digits."""
    low = max(entry.low_part, NEGLIGIBLE_PART)
    if entry.high_part > 4 * low:
        return math.sqrt(low) * math.sqrt(entry.high_part)
    return float(0.5 * (entry.low_part + entry.high_part))


@kernel
def move_low_end(entry: Any) -> None:
    """Make the latest dual the low end of the bracket."""
    entry.low_part = entry.part
    entry.low_q_value = entry.q_value
    entry.low_price = entry.price


@kernel
def move_high_end(entry: Any) -> None:
    """Make the latest dual the high end of the bracket."""
    entry.high_part = entry.part
    entry.high_q_value = entry.q_value
    entry.high_price = entry.price


@kernel
def keep_tangent(entry: Any) -> None:
    """Make the latest dual the action's tangent."""
    entry.tangent_part = entry.part
    entry.tangent_q_value = entry.q_value
    entry.tangent_price = entry.price
