"""Whole REVI trials in compiled code: sample, solve, and judge the policy on the true ball."""

from __future__ import annotations

from typing import NamedTuple

from revi.kernels.compiling import Floats, Ints, entry, kernel
from revi.kernels.jobs import Workspace
from revi.kernels.newton import Result, newton
from revi.kernels.proof import Goal
from revi.kernels.rows import Parameters, Scratch, Table
from revi.kernels.sampler import resample
from revi.kernels.sweeps import Iterates, iterate


class Bench(NamedTuple):
    """One thread's arrays. In each pair, the first is for learning and the second for judging."""

    tables: tuple[Table, Table]
    spaces: tuple[Workspace, Workspace]
    goals: tuple[Goal, Goal]
    iterates: Iterates
    scratch: Scratch


class Records(NamedTuple):
    """Results, with a row for each trial. A policy is S actions or S * A probabilities."""

    values: Floats
    policies: Floats
    policy_loss: Floats


@entry
def run_trials(
    ball: Parameters,
    bench: Bench,
    n_samples: float,
    iterations: int,
    stream: Ints,
    best_values: Floats,
    best_policy: Floats,
    records: Records,
) -> tuple[float, float, int, bool]:
    """Fill the records, and return the fields of the worst solve's `Result`.

    `iterations` below 0 asks for a full solve. With no `policy_loss` to fill, nothing is judged.
    """
    worst, n_states, scratch = Result(0.0, 0.0, 0, True), best_values.size, bench.scratch
    for trial in range(records.values.shape[0]):
        values, policy = records.values[trial], records.policies[trial]
        resample(bench.tables[1], bench.tables[0], n_samples, stream, scratch.meter)
        if iterations >= 0:
            _restart(bench.iterates.values, bench.iterates.hints, bench.iterates.budget)
            iterate(
                ball,
                bench.tables[0],
                scratch,
                bench.goals[0].cost,
                bench.iterates,
                iterations,
                False,
            )
            _copy(bench.iterates.values, values, n_states)
            _copy(bench.iterates.policy, policy, policy.size)
        # Both solves go through one call, so that the solver is compiled once.
        for judging in range(int(iterations >= 0), 1 + (records.policy_loss.size > 0)):
            now = bench.spaces[judging].now
            _restart(now.values, now.hints, now.budget)
            if judging:
                if _same(policy, best_policy):
                    records.policy_loss[trial] = 0.0
                    break
                if trial and _same(policy, records.policies[trial - 1]):
                    records.policy_loss[trial] = records.policy_loss[trial - 1]
                    break
                _copy(best_values, now.values, n_states)
                _copy(policy, now.weight, now.weight.size)
                _copy(policy, now.action, 0 if now.weight.size else n_states)
            result = newton(
                ball, bench.tables[judging], bench.spaces[judging], scratch, bench.goals[judging]
            )
            if judging:
                loss = 0.0
                for state in range(n_states):
                    loss = max(loss, best_values[state] - now.values[state])
                records.policy_loss[trial] = loss
            else:
                _copy(now.values, values, n_states)
                _copy(now.weight, policy, now.weight.size)
                _copy(now.greedy, policy, 0 if now.weight.size else n_states)
            if result.error_bound > worst.error_bound:
                worst = result
    return worst.error_bound, worst.provable, worst.rounds, worst.converged


@kernel
def _restart(values: Floats, hints: Floats, budget: Floats) -> None:
    """Forget the last trial. A start near the truth would favour the true policy in near ties."""
    for i in range(values.size):
        values[i] = 0.0
    for i in range(hints.size):
        hints[i] = 0.0
    for i in range(budget.size):
        budget[i] = 0.0


@kernel
def _copy(source: Floats | Ints, target: Floats | Ints, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@kernel
def _same(a: Floats, b: Floats) -> bool:
    i = 0
    while i < a.size and a[i] == b[i]:
        i += 1
    return i == a.size
