"""When to hold the policy, how hard to work on each linear solve, and when to give up.

It reads residuals and counts of work, never a clock, so every run gives the same result.
"""

from __future__ import annotations

import math

import numpy as np

from revi.kernels import tuning
from revi.kernels.backup.fixed_point import Round
from revi.kernels.runtime.compiling import inlined, kernel


class Pace:
    """The state of the heuristics. Work is in sweeps over the chain."""

    best_gap: float
    best_mean: float  # Of the proven lower bounds on the values.
    best_round: int  # That of the last progress, or stall.
    stalls: int
    strictness: float  # 1 until a stall.
    work: float
    work_by_best: float  # Up to the last progress.

    hold_until: float
    held_gap: float  # The least gap while this policy has been held.
    costliest_backup: float

    step_share: float  # Of the gap, that the next linear solve may leave.
    left: float  # What the last one left.
    sweeps: int  # Its budget.
    least_sweeps: int
    since_ordering: int  # Sweeps,
    changes: int  # and changes of action.


@kernel
def begin(pace: Pace) -> None:
    """Start a solve. The opening policy is greedy already, so the first round holds it."""
    pace.best_gap = pace.held_gap = np.inf
    pace.best_mean = -np.inf
    pace.best_round = pace.stalls = pace.sweeps = pace.changes = 0
    pace.work = pace.work_by_best = pace.hold_until = pace.left = 0.0
    pace.strictness = pace.costliest_backup = 1.0
    pace.step_share = tuning.ROUGH_STEP
    pace.least_sweeps = tuning.LEAST_SWEEPS
    pace.since_ordering = tuning.ORDER_LASTS


@inlined
def in_sweeps(outcomes: int, last: Round) -> float:
    """Return work as a number of sweeps over the chain."""
    n_states = last.residual.size
    return float(outcomes / (last.chain.start[n_states] + tuning.ROW_WORK * n_states))


@kernel
def note_progress(pace: Pace, last: Round, progress: float) -> None:
    """Take stock after a complete round. A gap below `progress` times the best is progress."""
    gap = last.proof.gap
    has_progressed = gap < progress * pace.best_gap
    if not has_progressed and last.policy_gap < tuning.SETTLED * gap:
        # Policy iteration can raise the values for a long time before their residual falls.
        mean = last.proof.lowest_shift
        for state in range(last.backed_up.size):
            mean += last.backed_up[state] / last.backed_up.size
        has_progressed = mean > pace.best_mean
        pace.best_mean = max(mean, pace.best_mean)
    patience = tuning.ROUNDS_TO_STALL + pace.best_round // tuning.ROUNDS_SHARE
    if has_progressed:
        pace.best_gap = min(gap, pace.best_gap)
        pace.best_round = last.number
        pace.work_by_best = pace.work
    elif last.number > pace.best_round + patience:
        # Updating both players' choices at once can cycle. Holding the policy until its worst
        # case is found ever more exactly tends to robust policy iteration, which cannot.
        pace.best_round = last.number
        pace.stalls += 1
        pace.strictness /= tuning.STRICTER


@kernel
def plan_holding(pace: Pace, last: Round) -> None:
    """Decide how far the policy's values should settle before the next complete round."""
    proof = last.proof
    if last.is_complete:
        backup = in_sweeps(last.last_work, last)
        pace.costliest_backup = max(pace.costliest_backup, backup)
        cheapness = min(1.0, (tuning.CHEAP_BACKUP / pace.costliest_backup) ** tuning.HOLDING_POWER)
        pace.hold_until = max(pace.strictness * cheapness * proof.gap, proof.target)
        pace.held_gap = np.inf

        is_changing = last.changes > tuning.MANY_CHANGES * last.residual.size
        pace.step_share = pace.strictness * (tuning.ROUGH_STEP if is_changing else tuning.FINE_STEP)
        pace.changes += last.changes
        least_sweeps = (tuning.LEAST_SWEEPS + 2 * backup) / math.sqrt(pace.strictness)
        pace.least_sweeps = min(int(least_sweeps), tuning.MOST_SWEEPS)
        return
    if last.number == 1:
        pace.hold_until = np.inf
    elif proof.gap >= tuning.HOLDING_PROGRESS * pace.held_gap:
        pace.hold_until = tuning.HOLDING_RELIEF * max(pace.hold_until, proof.target)
    pace.held_gap = min(proof.gap, pace.held_gap)


@inlined
def is_stuck(pace: Pace) -> bool:
    """Say whether to give up: by the count of stalls, or of the work since the last progress."""
    patience = tuning.PATIENCE + tuning.PATIENCE_FACTOR * pace.work_by_best
    return pace.stalls > tuning.MOST_STALLS or pace.work > patience


@inlined
def plan_step(pace: Pace, gap: float, target: float) -> float:
    """Set the budget of the next linear solve, and return the residual that it should reach."""
    # Spend more on it while what it leaves, and not the change of policy, limits progress.
    if gap <= tuning.LINEAR_LIMIT * pace.left:
        sweeps = min(2 * pace.sweeps, tuning.MOST_SWEEPS)
    else:
        sweeps = pace.sweeps // 2
    pace.sweeps = max(pace.least_sweeps, sweeps)
    return max(pace.step_share * gap, tuning.TARGET_SHARE * target)


@inlined
def has_order(pace: Pace) -> bool:
    """Say whether Jacobi was found slow a short while ago."""
    return pace.since_ordering < tuning.ORDER_LASTS


@inlined
def renews_order(pace: Pace, n_states: int) -> bool:
    """Count the coming linear solve, and say whether the states must be ordered for it."""
    is_due = not has_order(pace) or pace.changes > n_states // 2
    if is_due:
        pace.since_ordering = pace.changes = 0
    pace.since_ordering += pace.sweeps
    return is_due
