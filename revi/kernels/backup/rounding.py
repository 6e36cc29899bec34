"""The allowances for rounding that backups share, derived. Any other is derived where it is used.

An operation errs by at most half an `EPSILON` of its result. Below, M is the largest absolute value
that a backup looks ahead to, n is a row's number of outcomes, and its span runs from the lesser of
its worst case and its lowest worth, up to its highest worth. Products of two errors are covered by
rounding each count up. `tests/hostile.py` tests the sum of it all in 80 digits.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels.runtime.compiling import inlined

EPSILON = float(np.finfo(np.float64).eps)

# A dual errs by at most `DUAL_ROUNDINGS + n` epsilons of the span. It measures from a worth of the
# row, so a relative error in a probability or a sum costs that share of the span:
#   1 + n / 2   the stored probabilities miss a sum of 1 by this much;
#   1 + n / 8   a sum, which is kept in four lanes;
#   1           the rewards' part of each worth (see `Allowance.epsilons`);
#   2           the worth of moved mass (the same);
#   8           the dual's own search or cancellation, which each holds to `DUAL_ACCURACY`;
#   11          its formula, of up to 22 operations on numbers no larger than the span.
DUAL_ROUNDINGS = 24
DUAL_ACCURACY = 8 * EPSILON

# Worths closer than this count as equal, since the reciprocal of their span could overflow.
TINY_SPAN = 1e-307
# That costs one such span. The other covers results too small for a double to round in proportion:
# each is off by at most `LEAST_DOUBLE`, and no backup has 1e16 of them.
UNDERFLOW = 2 * TINY_SPAN
LEAST_DOUBLE = 5e-324


class Allowance(NamedTuple):
    """The rounding of one model's backups, beside that of each dual."""

    # Epsilons of M. A worth `discount * V` rounds once, and so does the dual's result: 1 in all.
    # Adding `reward - lowest reward` rounds twice more, on numbers up to 2 M + span and M + span,
    # which makes 2.5. The worth of moved mass takes four operations, and adds as much again.
    epsilons: float
    rewards_vary: bool  # Within a row, or as mass moves.
    fixed: float  # What does not grow with M.
    largest_reward: float
    least_reward: float  # In size, of those that are not 0.
    reward_span: float = 0.0  # No row's rewards are further apart.
    worst_dual: float = 0.0  # The rounding of the widest row's dual, for a span of 1.

    @classmethod
    def of(
        cls, largest_reward: float, least_reward: float, rewards_vary: bool, largest_own_part: float
    ) -> Allowance:
        """Return it, given whether rewards vary within a row, or as mass moves.

        A destination's own part of a reward is in two of the sums that make its worth.
        """
        underflow = UNDERFLOW if largest_reward else 0.0
        fixed = underflow + 2 * EPSILON * largest_own_part
        epsilons = 5.0 if rewards_vary else 1.0
        return cls(epsilons, bool(rewards_vary), float(fixed), largest_reward, least_reward)

    def of_sweep(self, magnitude: float, widest: int, n_actions: int, accuracy: float) -> float:
        """Bound the error of any state's value in a sweep, from sizes alone.

        A mean over outcomes or actions rounds once for each. The 8 are 5 for `epsilons`, 1 for
        the sum that makes Q, and half of `tie_margin`: a tie costs only the policy, which may lose
        twice the bound.
        """
        size = magnitude + self.largest_reward
        span = 2 * size if self.rewards_vary else 2 * magnitude
        means = EPSILON * (8 + widest + n_actions) * size
        dual = dual_rounding_of(widest, span, accuracy)
        return means + dual + max(self.fixed, UNDERFLOW if magnitude else 0.0)


def dual_rounding_of(n_outcomes: int, span: float, accuracy: float) -> float:
    """Bound the error of a dual. `accuracy` is what a user's own ball adds."""
    return (EPSILON * (DUAL_ROUNDINGS + n_outcomes) + accuracy) * span


dual_rounding = inlined(dual_rounding_of)  # The same, for kernels.


@inlined
def mean_rounding(n_terms: int, size: float) -> float:
    """Bound the error of a weighted mean of terms of this mean size.

    Its weights miss a sum of 1 by `1 + n / 2` epsilons, its sum errs by `n / 2`, and 1 is for the
    discount and the reward.
    """
    return EPSILON * (2 + n_terms) * size


@inlined
def drift_rounding(drift: float, rise: float, magnitude: float) -> float:
    """Bound what a round adds to the error of `ceiling + drift`.

    Each of the rise, its discounting, the new drift, and storing and reading a ceiling rounds once,
    on numbers no larger than this sum.
    """
    return 4 * EPSILON * (abs(drift) + abs(rise) + magnitude)


@inlined
def split_rounding(rounding: float, n_parts: int, radius: float) -> float:
    """Bound the rounding in either bound on a shared budget's value, from that of its duals.

    A sum over the parts is off by an epsilon for each. By convexity, that share of the budget
    moves the value by at most that share of the span. A price may underflow over the whole radius.
    """
    underflow = LEAST_DOUBLE * radius if rounding else 0.0
    return rounding * (1 + n_parts / DUAL_ROUNDINGS) + underflow


@inlined
def tie_margin(q_value: float, state_value: float) -> float:
    """Return how far below the best Q another may be, and count as tied.

    The 4 is a choice, which covers the few roundings between equal Qs. Bounds count that loss.
    """
    return 4 * EPSILON * max(abs(q_value), abs(state_value))
