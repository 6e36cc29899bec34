"""Error bounds from one backup.

Let `d = TV - V`. A backup is monotone, and adding a constant to V adds `discount` times that to
TV. So the fixed point lies between `TV + tail_weight * min(d)` and `TV + tail_weight * max(d)`,
where `tail_weight = discount / (1 - discount)`, and so does the value of a policy that is greedy
for V. The end of an episode counts as a state with `d = 0`. If each computed `d` is off by at most
`rounding`, both ends move by at most `rounding / (1 - discount)`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Floats
from revi.kernels.backup.rounding import EPSILON, Allowance
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.vectors import extremes

DEFAULT_TOL = 0.0  # In place of a tolerance: 1e-6 times the smaller of 1 and the largest value.
FINEST_TOL = -1.0  # As small as doubles can prove.
_DEFAULT_SHARE = 1e-6
_SHORT = 0.999  # Aim just inside a tolerance, so that rounding does not carry the bound past it.
_SHORT_OF_TWICE = 1.99  # A centred shift halves the error, so the gap may be twice as wide.
_HEADROOM = 1.25  # A solve at the tolerance that we name may round a little differently.


class Goal(NamedTuple):
    """When to stop."""

    tol: float
    is_anchored: bool  # Some value is 0 by definition, so no constant can be added to all.
    allowance: Allowance


class Proof(NamedTuple):
    """What one backup proves."""

    gap: float  # The range of the residual.
    target: float  # The gap at which to stop.
    rounding: float  # The most by which a computed residual is off.
    shift: float  # The backed-up values plus this are the answer,
    error_bound: float  # to within this.
    lowest_shift: float  # Plus this, they are below the fixed point.
    provable: float  # A tolerance that rounding lets the solver meet.


@kernel
def prove(
    backed_up: Floats,
    low: float,
    high: float,
    magnitude: float,
    dual_rounding: float,
    discount: float,
    goal: Goal,
) -> Proof:
    """Return the proof from a backup of values of this size, with residuals `low` to `high`."""
    allowance = goal.allowance
    effective_horizon = 1.0 / (1.0 - discount)
    tail_weight = discount * effective_horizon
    least, greatest = extremes(backed_up, 0, backed_up.size)
    in_rows = dual_rounding + allowance.fixed
    # Beside the rows' rounding, the sum that makes Q rounds once, and so does the residual.
    sizes = allowance.epsilons * magnitude + 0.5 * max(greatest, -least) + max(high, -low)
    rounding = in_rows + EPSILON * sizes

    # Where 0 is in range it is the shift, so that a value of exactly 0 stays so.
    middle = 0.0 if low <= 0.0 <= high else 0.5 * (low + high)
    shift = tail_weight * middle
    largest = max(abs(least + shift), abs(greatest + shift))
    # The shift takes five operations, and adding it a sixth. Then Q takes one more backup.
    final_sizes = (3 + allowance.epsilons) * (largest + abs(shift)) + allowance.largest_reward
    # That backup also reads the rows that this one ruled out, whose rounding may be larger.
    in_any_row = allowance.fixed + allowance.worst_dual * (2 * largest + allowance.reward_span)
    unavoidable = effective_horizon * rounding + in_any_row + EPSILON * final_sizes
    error_bound = tail_weight * max(high - middle, middle - low) + unavoidable

    # The rest only decides when to stop.
    wanted = _wanted_error(goal.tol, largest, unavoidable, effective_horizon * rounding)
    wanted_gap = wanted / tail_weight * (_SHORT if middle == 0.0 else _SHORT_OF_TWICE)
    # Where every value is 0, rounding shrinks with them, and no tolerance in proportion is met.
    least_gap = 2 * max(rounding, EPSILON * EPSILON * allowance.least_reward / effective_horizon)
    return Proof(
        gap=high - low,
        target=max(least_gap, wanted_gap) if tail_weight else np.inf,
        rounding=rounding,
        shift=shift,
        error_bound=error_bound,
        lowest_shift=tail_weight * low - effective_horizon * rounding,
        provable=_HEADROOM * (tail_weight * least_gap + unavoidable),
    )


@inlined
def _wanted_error(tol: float, largest_value: float, unavoidable: float, in_values: float) -> float:
    """Return what the tolerance leaves after rounding, of which `in_values` is the values' own."""
    if tol != DEFAULT_TOL:
        return tol - unavoidable
    tol = _DEFAULT_SHARE * min(1.0, _SHORT * largest_value)
    if tol <= unavoidable:
        # A huge penalty on one pair may spoil its Q, but is no reason to leave the values rough.
        return tol - in_values
    return tol - unavoidable


def bound_after_sweep(change: float, rounding: float, discount: float) -> float:
    """Bound the distance to the fixed point, after a sweep in which no value moved by more."""
    return (discount * change + rounding) / (1 - discount)


def bound_of_any_values(
    magnitude: float, largest_reward: float, rounding: float, discount: float
) -> float:
    """Bound the distance to the fixed point, from sizes alone."""
    return magnitude + (largest_reward + rounding) / (1 - discount)


def bound_over_steps(n_steps: int, rounding: float, discount: float) -> float:
    """Bound the error that backward induction gathers: each step's, discounted."""
    if discount * n_steps >= n_steps - 1:  # Then n_steps is at most 1 / (1 - discount).
        return rounding * n_steps
    return rounding / (1 - discount)
