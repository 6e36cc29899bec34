"""The error bound, which rests on one backup and on nothing that led to it.

Let `d = TV - V`. A backup is monotone, and adding a constant to V adds `discount` times that to
TV. So the fixed point lies between `TV + reach * min(d)` and `TV + reach * max(d)`, where
`reach = discount / (1 - discount)`, and so does the value of a policy that is greedy for V. The
end of an episode counts as a state with `d = 0`. If each computed `d` is off by at most
`rounding`, both ends move by at most `rounding / (1 - discount)`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from revi.kernels.compiling import EPSILON, Floats, kernel
from revi.kernels.lanes import extremes

DEFAULT_TOL, FINEST_TOL = 0.0, -1.0  # In place of a tolerance.


class Goal(NamedTuple):
    """What to solve for."""

    optimise: bool  # Or else evaluate the policy as it is.
    tol: float
    method: int
    anchored: bool  # Some state's value is 0 by definition, so no constant can be added to all.
    reward_size: float
    least_reward: float  # In size, of those that are not 0.
    roundings: float  # Laying out a row errs by this many epsilons of the largest value.
    slack: float  # And by this much more, whatever the values are.
    cost: int  # The ball's work for each outcome.
    room: int  # How many numbers an elimination may hold.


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
def prove(backed_up: Floats, magnitude: float, report: Any, discount: float, goal: Goal) -> Proof:
    """Return the proof from a backup of values of this magnitude."""
    horizon, low, high = 1.0 / (1.0 - discount), report.low, report.high
    reach, (least, greatest) = discount * horizon, extremes(backed_up, 0, backed_up.size)
    rounding = (
        report.doubt
        + goal.slack
        + EPSILON * (goal.roundings * magnitude + 0.5 * max(greatest, -least) + max(high, -low))
    )
    # Where 0 is in range it is the shift, so that a value of exactly 0 stays so.
    middle = 0.0 if low <= 0.0 <= high else 0.5 * (low + high)
    largest = max(abs(least + reach * middle), abs(greatest + reach * middle))
    # Shifting the values rounds once more, and so does computing Q from them.
    final = (
        report.doubt
        + goal.slack
        + EPSILON * ((3 + goal.roundings) * (largest + reach * abs(middle)) + goal.reward_size)
    )
    fixed = horizon * rounding + final

    wanted = 1e-6 * min(1.0, 0.999 * largest) if goal.tol == DEFAULT_TOL else goal.tol
    # A huge penalty on one pair may spoil its Q, but is no reason to leave the values rough.
    wanted -= horizon * rounding if goal.tol == DEFAULT_TOL and wanted <= fixed else fixed
    # Where every value is 0, rounding shrinks with them, and no tolerance in proportion is met.
    noise = 2 * max(rounding, EPSILON * EPSILON * goal.least_reward / horizon)
    target = max(noise, wanted / reach * (0.999 if middle == 0.0 else 1.99)) if reach else np.inf
    bound = reach * max(high - middle, middle - low) + fixed
    provable = 1.25 * (reach * noise + fixed)
    return Proof(
        high - low,
        target,
        rounding,
        reach * middle,
        bound,
        reach * low - horizon * rounding,
        provable,
    )
