"""Whole REVI trials in compiled code: sample, solve, and judge the policy on the true ball."""

from __future__ import annotations

from typing import NamedTuple

from revi.array_types import Float32s, FloatRows, Floats, Ints
from revi.kernels.backup.blocks import Backup
from revi.kernels.backup.fixed_point import Result
from revi.kernels.backup.proof import Goal
from revi.kernels.backup.solver_state import SolverState
from revi.kernels.backup.sweeps import Iterates, iterate
from revi.kernels.loss import loss_in_kernel
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.entries import by_address, entry
from revi.kernels.sampling import resample
from revi.kernels.search.newton import Newton, solve

_solve_at = by_address(solve)
_iterate_at = by_address(iterate)


class Bench(NamedTuple):
    """One thread's arrays."""

    solver: int  # The address of `solve`.
    search: Newton
    goal: Goal
    learner: Backup  # Its table holds the sample.
    judge: Backup  # Its table is the truth.
    takes_sweeps: bool  # Or else the sample is solved.
    sweeper: int  # The address of this ball's `iterate`.
    iterations: int
    iterates: Iterates
    best_values: Floats
    best_policy: Floats


class TrialRows(NamedTuple):
    """Results, with a row for each trial. A policy is S actions or S * A probabilities."""

    values: FloatRows
    policies: FloatRows
    policy_loss: Floats


@entry
def run_trials(
    bench: Bench, n_samples: float, stream: Ints, rows: TrialRows, judges: bool
) -> tuple[float, float, int, bool]:
    """Fill the rows, and return the fields of the worst solve's `Result`."""
    learner, iterates = bench.learner, bench.iterates
    worst = Result(0.0, 0.0, 0, True)
    for trial in range(len(rows.values)):
        values, policy = rows.values[trial], rows.policies[trial]
        resample(bench.judge.table, learner.table, n_samples, stream, learner.scratch.meter)
        if bench.takes_sweeps:
            _restart(iterates.values, iterates.hints, iterates.budget)
            _iterate_at(
                bench.sweeper,
                learner.ball,
                learner.table,
                learner.scratch,
                iterates,
                bench.iterations,
                False,
            )
            _copy(iterates.values, values)
            _read_policy(iterates.is_mixed, iterates.weight, iterates.action, policy)
        else:
            now = learner.now
            _restart(now.values, now.hints, now.budget)
            worst = _worse(
                worst, Result(*_solve_at(bench.solver, bench.search, learner, bench.goal, True))
            )
            _copy(now.values, values)
            _read_policy(now.is_mixed, now.weight, now.greedy, policy)

        if not judges or _are_same(policy, bench.best_policy):
            rows.policy_loss[trial] = 0.0
        elif trial > 0 and _are_same(policy, rows.policies[trial - 1]):
            rows.policy_loss[trial] = rows.policy_loss[trial - 1]
        else:
            _prepare_to_judge(bench.judge.now, policy, bench.best_values)
            worst = _worse(
                worst, Result(*_solve_at(bench.solver, bench.search, bench.judge, bench.goal, True))
            )
            rows.policy_loss[trial] = loss_in_kernel(bench.best_values, bench.judge.now.values)
    return worst.error_bound, worst.provable, worst.rounds, worst.has_converged


@inlined
def _worse(one: Result, other: Result) -> Result:
    if one.has_converged != other.has_converged:
        return other if one.has_converged else one
    return other if other.error_bound > one.error_bound else one


@kernel
def _restart(values: Floats, hints: Float32s, budget: Floats) -> None:
    """Forget the last trial. A start near the truth would favour the true policy in near ties."""
    for i in range(values.size):
        values[i] = 0.0
    for i in range(hints.size):
        hints[i] = 0.0
    for i in range(budget.size):
        budget[i] = 0.0


@inlined
def _read_policy(is_mixed: bool, weight: Floats, action: Ints, policy: Floats) -> None:
    if is_mixed:
        _copy(weight, policy)
    else:
        _copy(action, policy)


@inlined
def _prepare_to_judge(now: SolverState, policy: Floats, best_values: Floats) -> None:
    _restart(now.values, now.hints, now.budget)
    _copy(best_values, now.values[: best_values.size])
    if now.is_mixed:
        _copy(policy, now.weight)
    else:
        _copy(policy, now.action)


@kernel
def _copy(source: Floats | Ints, target: Floats | Ints) -> None:
    for i in range(target.size):
        target[i] = source[i]


@kernel
def _are_same(a: Floats, b: Floats) -> bool:
    i = 0
    while i < a.size and a[i] == b[i]:
        i += 1
    return i == a.size
