"""Many independent runs of REVI."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from revi import checks
from revi.array_types import FloatRows, Floats, Policy
from revi.balls.base import Ball
from revi.bellman_operator import Bellman, FixedPoint
from revi.kernels import tuning
from revi.kernels.loss import policy_loss
from revi.kernels.runtime import team
from revi.kernels.runtime.stream import new_stream
from revi.kernels.trials import Bench, TrialRows
from revi.learning import learn
from revi.model.mdp import MDP
from revi.model.simulator import Simulator
from revi.objectives.base import Effort, Objective, check_result
from revi.problem import Problem
from revi.progress import progress_bar


@dataclass(frozen=True, eq=False)
class Trials:
    """The results of `replicate`. The errors are None for a simulator, whose truth is unknown.

    Attributes
    ----------
    values : ndarray, shape (trials, S)
    policies : ndarray, shape (trials, S), or (trials, S, A) under a shared budget
    value_error : ndarray, shape (trials,)
        ``max abs(values - V*)``.
    policy_loss : ndarray, shape (trials,)
        ``max (V* - V^policy)``, where both are worst cases over the true ball.
    """

    values: FloatRows
    policies: Policy
    value_error: Floats | None
    policy_loss: Floats | None


class Runner:
    """Trials on one model and ball, whose optimum is found once."""

    def __init__(
        self,
        model: MDP | Simulator,
        ball: Ball,
        objective: Objective,
        iterations: int | None,
        effort: Effort,
    ) -> None:
        self._model = model
        self._ball = ball
        self._objective = objective
        self._iterations = iterations
        self._effort = effort
        self._truth = Problem(model, ball, objective) if isinstance(model, MDP) else None
        self._fixed_point: FixedPoint | None = None  # Where whole trials can be compiled.
        self._best_values = np.empty(0)
        if self._truth and objective.is_one_fixed_point:
            bellman = self._truth.bellman()
            self._fixed_point = bellman.fixed_point(threads=effort.threads)
            check_result(effort.tol, self._fixed_point.result, bellman.accuracy)
            self._best_values = self._fixed_point.values
        elif self._truth:
            self._best_values = self._truth.solve(effort).values

    def run(
        self, n_samples: int, trials: int, root: np.random.SeedSequence, judges: bool
    ) -> Trials:
        """Return the trials, with each policy's loss if it `judges`."""
        n_states, n_actions = self._model.n_states, self._model.n_actions
        is_mixed = self._ball.rectangular == "state"
        policy_size = n_states * n_actions if is_mixed else n_states
        checks.fits("The values and policies of all trials", trials * (n_states + policy_size))
        rows = TrialRows(
            np.empty((trials, n_states)), np.empty((trials, policy_size)), np.empty(trials)
        )
        with progress_bar(trials, "trials") as bar:
            if self._truth and self._fixed_point:
                self._run_compiled(
                    self._truth, self._fixed_point, n_samples, root, rows, judges, bar.update
                )
            else:
                self._run_one_by_one(n_samples, root, rows, judges, bar.update)
        if is_mixed:
            policies: Policy = rows.policies.reshape(trials, n_states, n_actions)
        else:
            policies = rows.policies.astype(np.int64)
        if self._truth is None:
            return Trials(rows.values, policies, None, None)
        value_error = np.abs(rows.values - self._best_values).max(axis=1)
        return Trials(rows.values, policies, value_error, rows.policy_loss if judges else None)

    def _run_one_by_one(
        self,
        n_samples: int,
        root: np.random.SeedSequence,
        rows: TrialRows,
        judges: bool,
        advance: Callable[[int], object],
    ) -> None:
        for trial in range(len(rows.values)):
            seed = checks.child_seed(root, trial)
            learned = learn(
                self._model,
                self._ball,
                self._objective,
                n_samples,
                self._iterations,
                self._effort,
                seed,
            )
            rows.values[trial] = learned.answer.values
            rows.policies[trial] = learned.answer.policy.ravel()
            if self._truth and judges:
                followed = self._truth.with_policy(learned.answer.policy).solve(self._effort)
                rows.policy_loss[trial] = policy_loss(self._best_values, followed.values)
            advance(1)

    def _run_compiled(
        self,
        truth: Problem,
        best: FixedPoint,
        n_samples: int,
        root: np.random.SeedSequence,
        rows: TrialRows,
        judges: bool,
        advance: Callable[[int], object],
    ) -> None:
        # Blocks depend on the model alone, and each has its own stream, so threads change nothing.
        size = tuning.WORK_IN_A_TRIAL_BLOCK // (truth.mdp.n_outcomes + 1)
        size = min(max(size, 1), tuning.MOST_TRIALS_IN_A_BLOCK)
        starts = range(0, len(rows.values), size)
        waiting = iter(starts)
        tol = self._effort.tol

        def work(bench: Bench) -> None:
            for start in waiting:
                stream = new_stream(checks.child_seed(root, start // size))
                block = TrialRows(*(array[start : start + size] for array in rows))
                check_result(tol, Bellman.run_trials(bench, n_samples, stream, block, judges))
                advance(len(block.values))

        n_threads = min(self._effort.threads, len(starts))
        benches = [truth.bellman().new_bench(best, self._iterations, tol) for _ in range(n_threads)]
        own, *others = benches
        meters = [bench.learner.scratch.meter for bench in benches]
        with team.helpers([partial(work, bench) for bench in others], meters, finish=True):
            work(own)
