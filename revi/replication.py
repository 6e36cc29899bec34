"""Many independent runs of REVI."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from revi import checks, solver, sweeping
from revi.balls.base import Ball
from revi.balls.nominal import checked_ball
from revi.kernels import sampler, team
from revi.kernels.compiling import Floats
from revi.kernels.newton import Result
from revi.kernels.proof import FINEST_TOL
from revi.kernels.stream import new_stream
from revi.kernels.trials import Bench, Records, run_trials
from revi.learning import check_learning, checked_samples, learn
from revi.model import MDP
from revi.planning import checked_tol, evaluate, solve
from revi.progress import progress_bar
from revi.simulator import Simulator

_OUTCOMES_IN_A_BLOCK = 60_000  # Enough to hide the cost of a new random stream, and of the call.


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

    values: Floats
    policies: Any
    value_error: Any
    policy_loss: Any


def replicate(
    model: MDP | Simulator,
    ball: Ball | None = None,
    *,
    n_samples: int,
    trials: int,
    iterations: int | None = None,
    tol: float | None = None,
    seed: Any = None,
    threads: int | None = None,
) -> Trials:
    """Run `learn` many times, independently, and judge each run against the true model.

    The arguments are those of `learn`. A seed gives the same result on any number of `threads`.
    """
    iterations, n_samples = check_learning(model, ball, iterations, tol), checked_samples(n_samples)
    trials, threads = checks.whole("trials", trials, 1), checks.threads(threads)
    checks.fits("The values and policies of all trials", 2 * trials * model.n_states)
    runner = Runner(model, ball, iterations, tol, threads)
    return runner.run(n_samples, trials, checks.seed_sequence(seed), judge=True)


class Runner:
    """Trials on one model and ball, whose optimum is found once."""

    def __init__(
        self,
        model: MDP | Simulator,
        ball: Ball | None,
        iterations: int | None,
        tol: float | None,
        threads: int,
    ):
        self.model, self.ball, self.threads = model, checked_ball(ball), threads
        self.iterations, self.tol = iterations, tol
        if isinstance(model, MDP) and model.discount < 1:
            goal = solver.make_goal(model, self.ball, optimise=True, tol=FINEST_TOL)
            self.best_values, self.best_policy, _ = solver.run(model, self.ball, goal, threads)
        elif isinstance(model, MDP):
            self.best_values = solve(model, ball).values

    def run(self, n_samples: int, trials: int, root: np.random.SeedSequence, judge: bool) -> Trials:
        """Return the trials, with each policy's loss if `judge`."""
        model = self.model
        shape = (model.n_states, model.n_actions)[: 2 if self.ball.rectangular == "state" else 1]
        checks.fits("The policies of all trials", trials * int(np.prod(shape)))
        judge = judge and isinstance(model, MDP)
        records = Records(
            np.empty((trials, model.n_states)),
            np.empty((trials, np.prod(shape))),
            np.empty(trials * judge),
        )
        with progress_bar(trials, "trials") as bar:
            if isinstance(model, MDP) and model.discount < 1:
                self._run_compiled(model, n_samples, root, records, bar)
            else:
                self._run_one_by_one(n_samples, root, records, bar)
        policies = (
            records.policies.reshape(trials, *shape)
            if len(shape) == 2
            else records.policies.astype(np.int64)
        )
        error = (
            np.abs(records.values - self.best_values).max(axis=1)
            if isinstance(model, MDP)
            else None
        )
        return Trials(records.values, policies, error, records.policy_loss if judge else None)

    def _run_one_by_one(
        self, n_samples: int, root: np.random.SeedSequence, records: Records, bar: Any
    ) -> None:
        for trial in range(len(records.values)):
            seed = checks.child_seed(root, trial)
            run = learn(
                self.model,
                self.ball,
                n_samples=n_samples,
                iterations=self.iterations,
                tol=self.tol,
                seed=seed,
            )
            records.values[trial], records.policies[trial] = run.values, run.policy.ravel()
            if isinstance(self.model, MDP) and records.policy_loss.size:
                judged = evaluate(self.model, run.policy, self.ball)
                records.policy_loss[trial] = max((self.best_values - judged.values).max(), 0.0)
            bar.update()

    def _run_compiled(
        self, mdp: MDP, n_samples: int, root: np.random.SeedSequence, records: Records, bar: Any
    ) -> None:
        # Blocks depend on the model alone, and each has its own stream, so threads change nothing.
        size = min(max(_OUTCOMES_IN_A_BLOCK // (mdp.n_outcomes + 1), 1), 2048)
        starts = range(0, len(records.values), size)
        waiting = iter(starts)
        tol = checked_tol(self.tol)
        best_policy = self.best_policy.astype(np.float64).ravel()
        iterations = -1 if self.iterations is None else self.iterations

        def run_block(parameters: Any, bench: Bench, start: int, end: int) -> None:
            stream = new_stream(checks.child_seed(root, start // size))
            block = Records(*(array[start:end] for array in records))
            worst = run_trials(
                parameters,
                bench,
                float(n_samples),
                iterations,
                stream,
                self.best_values,
                best_policy,
                block,
            )
            solver.check_result(tol, Result(*worst))
            bar.update(len(block.values))

        def work(bench: Bench) -> None:
            parameters = self.ball._bind(mdp)
            for start in waiting:
                run_block(parameters, bench, start, start + size)

        benches = [self._bench(mdp, tol) for _ in range(min(self.threads, len(starts)))]
        own, *others = benches
        if others:  # Compile on this thread, which Ctrl-C reaches.
            run_block(self.ball._bind(mdp), own, 0, 0)
        shifts: list[Callable[[], object]] = [partial(work, bench) for bench in others]
        with team.helpers(shifts, [bench.scratch.meter for bench in benches], finish=True):
            work(own)

    def _bench(self, mdp: MDP, tol: float) -> Bench:
        ball = self.ball
        learning = solver.make_goal(mdp, ball, optimise=True, tol=tol)
        return Bench(
            (sampler.blank(mdp._table), mdp._table),
            (solver.make_workspace(mdp, ball), solver.make_workspace(mdp, ball)),
            (learning, learning._replace(optimise=False)),
            sweeping.make_iterates(mdp, ball),
            ball._scratch(mdp),
        )
