"""The solver's heuristics: when to hold the policy, and how hard to work on each linear solve.

They decide only how fast the answer comes. The constants were tuned on the benchmark's shapes,
and none is sharp.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from revi.kernels.backups import ROW_WORK, Estimates
from revi.kernels.compiling import kernel
from revi.kernels.proof import Proof

TINY = 8  # States. Up to here, elimination beats any iteration.
SLOW = 0.8  # Jacobi is too slow if two steps leave more than this share of the residual.
_MOST_STALLS = 30
_PATIENCE = 100_000  # Sweeps without progress, beside twice those that led to the last.
_LEAST_SWEEPS, _MOST_SWEEPS = 20, 1 << 20
_ORDER_LASTS = 600  # Sweeps. Ordering the states costs about 25.

_COUNTS = ("rounds", "best_round", "stalls", "sweeps", "least_sweeps", "since_ordering", "changes")
_SIZES = (
    "strictness",
    "shrink",
    "best_gap",
    "best_mean",
    "hold_until",
    "last_gap",
    "share",
    "dearest",
    "left",
    "work",
    "work_by_best",
)
PACE = np.dtype([(name, np.int64) for name in _COUNTS] + [(name, float) for name in _SIZES])


@kernel
def begin(pace: Any, evaluates_exactly: bool, only_sweeps: bool) -> None:
    """Start a solve. The opening policy is greedy already, so the first round holds it."""
    pace.rounds = pace.best_round = pace.stalls = pace.sweeps = pace.changes = 0
    pace.work = pace.work_by_best = 0.0
    pace.least_sweeps, pace.since_ordering = _LEAST_SWEEPS, _ORDER_LASTS
    pace.strictness, pace.shrink = 1e-30 if evaluates_exactly else 1.0, 1.0 if only_sweeps else 0.9
    pace.best_gap, pace.best_mean, pace.hold_until, pace.last_gap = np.inf, -np.inf, 0.0, np.inf
    pace.share, pace.left, pace.dearest = 0.1 * pace.strictness, 0.0, 1.0


@kernel
def judge(pace: Any, proof: Proof, report: Any, unsettled: float, now: Estimates) -> None:
    """Take stock after a full backup. `unsettled` is the residual that the old policy had."""
    n_states, has_progressed = now.backed_up.size, proof.gap < pace.shrink * pace.best_gap
    backup = report.work / (now.chain.start[n_states] + ROW_WORK * n_states)  # In sweeps.
    if not has_progressed and unsettled < 0.1 * proof.gap:
        # Policy iteration can raise the values for a long time before their residual falls.
        mean = proof.lowest_shift
        for state in range(n_states):
            mean += now.backed_up[state] / n_states
        has_progressed, pace.best_mean = mean > pace.best_mean, max(mean, pace.best_mean)
    if has_progressed:
        pace.best_gap, pace.best_round = min(proof.gap, pace.best_gap), pace.rounds
        pace.work_by_best = pace.work
    elif pace.rounds > pace.best_round + 10 + pace.best_round // 8:
        # Updating both players' choices at once can cycle. Holding the policy until its worst
        # case is found ever more exactly tends to robust policy iteration, which cannot.
        pace.best_round = pace.rounds
        pace.stalls = pace.stalls + 1
        pace.strictness = pace.strictness / 4
    # The dearer a full backup is, the further the policy's values should settle before the next.
    pace.dearest = max(pace.dearest, backup)
    settled = pace.strictness * min(1.0, (10 / pace.dearest) ** 4)
    pace.hold_until, pace.last_gap = max(settled * proof.gap, proof.target), np.inf
    pace.share = pace.strictness * (0.1 if report.changes > 0.01 * n_states else 0.01)
    pace.changes += int(report.changes)
    pace.least_sweeps = int(
        min((_LEAST_SWEEPS + 2 * backup) / np.sqrt(pace.strictness), _MOST_SWEEPS)
    )


@kernel
def count_work(pace: Any, outcomes: float, now: Estimates) -> None:
    """Add work to the count, which is in sweeps over the chain."""
    n_states = now.backed_up.size
    pace.work += outcomes / (now.chain.start[n_states] + n_states)


@kernel
def is_stuck(pace: Any) -> bool:
    """Say whether to give up: by the count of stalls, or of the work since the last progress."""
    return bool(pace.stalls > _MOST_STALLS or pace.work > _PATIENCE + 3 * pace.work_by_best)


@kernel
def hold(pace: Any, proof: Proof) -> None:
    """Take stock after a round that held the policy."""
    if is_stuck(pace):  # Only a full backup can end the solve.
        pace.hold_until = np.inf
    elif pace.rounds == 1:
        pace.hold_until = max(proof.target, np.inf if pace.strictness == 1.0 else 0.0)
    elif proof.gap >= 0.999 * pace.last_gap:  # Ask for less, so that holding always ends.
        pace.hold_until = 1.5 * max(pace.hold_until, proof.target)
    pace.last_gap = min(proof.gap, pace.last_gap)


@kernel
def plan_step(pace: Any, proof: Proof) -> float:
    """Set the budget of the next linear solve, and return the residual that it should reach."""
    # Spend more on it while what it leaves, and not the change of policy, limits progress.
    sweeps = min(2 * pace.sweeps, _MOST_SWEEPS) if proof.gap <= 3 * pace.left else pace.sweeps // 2
    pace.sweeps = max(pace.least_sweeps, sweeps)
    return float(max(pace.share * proof.gap, 0.25 * proof.target))


@kernel
def has_order(pace: Any) -> bool:
    """Say whether Jacobi was found slow a short while ago."""
    return bool(pace.since_ordering < _ORDER_LASTS)


@kernel
def renews_order(pace: Any, n_states: int) -> bool:
    """Count the coming linear solve, and say whether the states must be ordered for it."""
    is_due = not has_order(pace) or pace.changes > n_states // 2
    if is_due:
        pace.since_ordering = pace.changes = 0
    pace.since_ordering += pace.sweeps
    return is_due
