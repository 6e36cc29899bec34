"""Error bounds from one backup.

Let `d = TV - V`. A backup is monotone, and adding a constant to V adds `discount` times that to
TV. So the fixed point lies between `TV + reach * min(d)` and `TV + reach * max(d)`, where
`reach = discount / (1 - discount)`, and so does the value of a policy that is greedy for V. The
end of an episode counts as a state with `d = 0`. If each computed `d` is off by at most
`rounding`, both ends move by at most `rounding / (1 - discount)`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Floats
from revi.kernels.backup.rounding import EPSILON, Allowance
from revi.kernels.runtime.compiling import kernel
from revi.kernels.runtime.vectors import extremes

DEFAULT_TOL = 0.0  # In place of a tolerance: 1e-6 times the smaller of 1 and the largest value.
FINEST_TOL = -1.0  # As small as doubles can prove.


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
    horizon = 1.0 / (1.0 - discount)
    reach = discount * horizon
    least, greatest = extremes(backed_up, 0, backed_up.size)
    in_rows = dual_rounding + allowance.fixed
    # Beside the rows' rounding, the sum that makes Q rounds once, and so does the residual.
    sizes = allowance.epsilons * magnitude + 0.5 * max(greatest, -least) + max(high, -low)
    rounding = in_rows + EPSILON * sizes

    # Where 0 is in range it is the shift, so that a value of exactly 0 stays so.
    middle = 0.0 if low <= 0.0 <= high else 0.5 * (low + high)
    shift = reach * middle
    largest = max(abs(least + shift), abs(greatest + shift))
    # The shift takes five operations, and adding it a sixth. Then Q takes one more backup.
    final_sizes = (3 + allowance.epsilons) * (largest + abs(shift)) + allowance.largest_reward
    unavoidable = horizon * rounding + in_rows + EPSILON * final_sizes
    error_bound = reach * max(high - middle, middle - low) + unavoidable

    # The rest only decides when to stop.
    wanted = 1e-6 * min(1.0, 0.999 * largest) if goal.tol == DEFAULT_TOL else goal.tol
    if goal.tol == DEFAULT_TOL and wanted <= unavoidable:
        # A huge penalty on one pair may spoil its Q, but is no reason to leave the values rough.
        wanted -= horizon * rounding
    else:
        wanted -= unavoidable
    # Where every value is 0, rounding shrinks with them, and no tolerance in proportion is met.
    least_gap = 2 * max(rounding, EPSILON * EPSILON * allowance.least_reward / horizon)
    wanted_gap = wanted / reach * (0.999 if middle == 0.0 else 1.99)
    return Proof(
        gap=high - low,
        target=max(least_gap, wanted_gap) if reach else np.inf,
        rounding=rounding,
        shift=shift,
        error_bound=error_bound,
        lowest_shift=reach * low - horizon * rounding,
        provable=1.25 * (reach * least_gap + unavoidable),
    )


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
    return rounding * (n_steps if discount * n_steps >= n_steps - 1 else 1 / (1 - discount))
