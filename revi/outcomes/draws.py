"""From raw draws, as a log or a simulator gives them, to an estimated model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from revi.array_types import Floats
from revi.outcomes.listing import Listing
from revi.outcomes.names import Names
from revi.outcomes.validation import Outcomes, validate

_ROUNDING = 1e-13  # A variance below this share of the mean square is left by cancellation.


def tally(
    draws: Listing, n_states: int, average: bool, variance: Floats | float = 0.0
) -> tuple[Listing, Floats]:
    """Merge draws, which have counts in place of probabilities.

    Also return the variance of the rewards behind each mean. `variance` is that of the draws
    themselves, where they were merged before.
    """
    merged = draws.merged(n_states, average)
    each_is_one_reward = merged.reward.size == draws.reward.size and not np.any(variance)
    if not average or each_is_one_reward:
        return merged, np.zeros(merged.reward.size)
    scale = np.ptp(draws.reward) or 1.0  # Squares of vast rewards would overflow.
    shift = draws.reward[0]  # Squares about a reward of the data cancel less than those about 0.
    squares = ((draws.reward - shift) / scale) ** 2 + variance / scale / scale
    mean_square = draws._replace(reward=squares).merged(n_states, average).reward
    scaled_variance = mean_square - ((merged.reward - shift) / scale) ** 2
    scaled_variance[scaled_variance <= _ROUNDING * mean_square] = 0.0
    with np.errstate(over="ignore"):
        return merged, scaled_variance * scale * scale


def to_outcomes(
    draws: Listing, variance: Floats, names: Names, origin: str, **options: Any
) -> Outcomes:
    """Return the model of tallied draws. `options` are those of `validate`."""
    counts = draws.by_pair(np.add, draws.probability)
    widths = np.diff(draws.start)
    frequencies = draws.probability / np.repeat(counts, widths)
    outcomes = validate(draws._replace(probability=frequencies), names, **options)
    is_kept = np.diff(outcomes.table.start) > 0  # A terminal state's rows are gone.
    return replace(
        outcomes,
        counts=counts.astype(np.int64).reshape(len(names.states), -1),
        origin=origin,
        reward_variance=variance[np.repeat(is_kept, widths)] if variance.any() else None,
    )
