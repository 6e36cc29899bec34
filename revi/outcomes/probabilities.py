"""Each pair's probabilities must be a distribution, but for the rounding of how they were typed."""

from __future__ import annotations

import numpy as np

from revi.array_types import Bools, Floats
from revi.checks import SUM_TOLERANCE
from revi.kernels.backup.rounding import EPSILON
from revi.outcomes.listing import Listing
from revi.outcomes.names import Names

_LARGEST_ROUNDING = 0.01  # A sum that misses 1 by more lacks an outcome, however it was typed.
_FLOAT32_ROUNDING = 1e-7
_MOST_TYPED_DECIMALS = 9
_DECIMALS_OF_A_DOUBLE = 17
_FEWEST_ROUNDED_DECIMALS = 3  # 0.25 and 0.74 are more likely a typo than rounded.


def check_signs(listing: Listing, names: Names) -> None:
    """Refuse a probability that is negative or NaN."""
    p = listing.probability
    if p.min(initial=1.0) >= 0:
        return
    bad = np.argmin(p >= 0)
    successor = names.states[listing.successor[bad] % len(names.states)]
    raise ValueError(
        f"The probability for {names.of_pair(listing.pair_of(bad))}, successor {successor!r} "
        f"is {p[bad]}. It must be a number from 0 to 1."
    )


def normalised(listing: Listing, active: Bools, names: Names) -> Listing:
    """Return the listing with each active pair's probabilities summing to 1, or refuse it."""
    with np.errstate(over="ignore"):
        sums = np.where(active, listing.by_pair(np.add, listing.probability), 1.0)
    miss = np.abs(sums - 1)
    if miss.max() > SUM_TOLERANCE:
        _check_sums(listing, sums, names)
    # Rows that are right to rounding stay as they are, so a saved model reads back the same.
    widths = np.diff(listing.start)
    is_right = miss <= EPSILON * (1 + widths / 2)
    if is_right.all():
        return listing
    divisors = np.where(is_right, 1.0, sums)
    return listing._replace(probability=listing.probability / np.repeat(divisors, widths))


def _check_sums(listing: Listing, sums: Floats, names: Names) -> None:
    possible = listing.select(listing.probability > 0)
    allowance = np.maximum(SUM_TOLERANCE, _rounding_allowance(possible))
    bad = np.flatnonzero(np.abs(sums - 1) > allowance)
    if not bad.size:
        return
    first = bad[0]
    message = f"The probabilities for {names.of_pair(first)} sum to {sums[first]:.12g}, not 1."
    if bad.size > 1:
        message += f" So do those of {bad.size - 1:,} more pairs."
    if sums[first]:
        message += " Add the missing successors or, if these are counts, divide them by their sum."
    else:
        message += " Give it successors, or mark it with available= or terminal=."
    raise ValueError(message)


def _rounding_allowance(listing: Listing) -> Floats:
    """Return how far from 1 each row could sum, were its entries rounded as they are written."""
    p = np.minimum(listing.probability, 2.0)  # Rounding a vast number would overflow.
    decimals = np.full(p.size, _DECIMALS_OF_A_DOUBLE)
    for places in range(_MOST_TYPED_DECIMALS, -1, -1):
        rounded = np.round(p, places)
        decimals[(rounded == p) | (rounded.astype(np.float32) == p)] = places
    longest = listing.by_pair(np.maximum, decimals)
    widths = np.diff(listing.start)
    half_units = widths * 0.5 * 10.0**-longest
    allowance = np.minimum(half_units, _LARGEST_ROUNDING) + _FLOAT32_ROUNDING

    all_equal = listing.by_pair(np.minimum, p) == listing.by_pair(np.maximum, p)
    looks_rounded = (longest >= _FEWEST_ROUNDED_DECIMALS) | (all_equal & (widths > 1))
    return np.where(looks_rounded, allowance, 0.0)
