"""The robust Bellman operator: a model and a ball, bound once. Only it calls the solver's kernels.

``(TV)(s) = max over a of Q(s, a)``, where
``Q(s, a) = min over q in the ball of q @ (reward + discount * V[successor])``.
"""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revi.array_types import Float32s, FloatRows, Floats, Ints, Policy
from revi.binding import Bindable
from revi.kernels import sampling, tuning
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.blocks import Backup
from revi.kernels.backup.fixed_point import Result
from revi.kernels.backup.proof import FINEST_TOL
from revi.kernels.backup.rounding import Allowance
from revi.kernels.backup.rows import Scratch, padded_values
from revi.kernels.backup.sweeps import WorstRows, iterate, list_worst_rows
from revi.kernels.runtime import team
from revi.kernels.search import newton
from revi.kernels.search.newton import Newton
from revi.kernels.trials import Bench, TrialRows, run_trials
from revi.outcomes.validation import Outcomes


class Sweeps(NamedTuple):
    """The last of some sweeps."""

    values: Floats
    previous: Floats  # What it looked ahead to.
    policy: Policy  # Greedy for its Q.
    q_values: FloatRows | None  # None where they have not been worked out.
    magnitude: float  # The largest absolute value that any of the sweeps looked ahead to.
    split_error: float  # The largest error of a shared budget's search.
    trace: FloatRows | None = None  # The values after each sweep.
    policies: Policy | None = None  # Greedy for each sweep, the last first.


class FixedPoint(NamedTuple):
    """How a solve ended."""

    values: Floats
    policy: Policy
    result: Result


class _Warm(NamedTuple):
    """What one sweep leaves to the next."""

    scratch: Scratch
    hints: Float32s
    budget: Floats  # The split of each shared budget.


class Bellman:
    """The operator of one model and ball. It keeps state between calls: give each thread one."""

    def __init__(self, outcomes: Outcomes, ball: Bindable) -> None:
        self._ball = ball.bind(outcomes)
        self._table = self._ball.outcomes.table
        self.n_states = self._table.n_states
        self.names = outcomes.names
        self.discount = self._table.discount
        self.is_shared = self._ball.is_shared
        self.accuracy = self._ball.arrays.accuracy  # What a user's own ball may be off by.

    def zeros(self) -> Sweeps:
        """Return Q = 0, before any sweep. Its policy takes the lowest available actions."""
        is_offered = self._by_state(self._table.reward > -np.inf)
        policy = is_offered.argmax(axis=1)
        if self.is_shared:
            policy = self._by_state(self._ball.weights(policy))
        values = np.zeros(self.n_states)
        q_values = np.where(is_offered, 0.0, -np.inf)
        return Sweeps(values, values, policy, q_values, magnitude=0.0, split_error=0.0)

    def sweep(
        self,
        values: Floats,
        *,
        iterations: int = 1,
        policy: Policy | None = None,
        in_place: bool = False,
        keeps_trace: bool = False,
        keeps_policies: bool = False,
    ) -> Sweeps:
        """Back up every state, at least once: by its best action, or by the given policy."""
        ball = self._ball
        warm = self._warm
        n_traced = iterations + 1 if keeps_trace else 0
        n_policies = iterations if keeps_policies else 0
        arrays = ball.new_iterates(values, policy, warm.hints, warm.budget, n_traced, n_policies)
        magnitude, split_error = iterate(
            ball.kind(*ball.arrays), self._table, warm.scratch, arrays, iterations, in_place
        )
        has_q_values = policy is None and not self.is_shared
        if policy is None:
            policy = self._by_state(arrays.weight) if self.is_shared else arrays.action
        return Sweeps(
            values=arrays.values[: self.n_states],
            previous=arrays.previous[: self.n_states],
            policy=policy,
            q_values=self._by_state(arrays.q_values) if has_q_values else None,
            magnitude=magnitude,
            split_error=split_error,
            trace=arrays.trace if keeps_trace else None,
            policies=self._as_policies(arrays.policies) if keeps_policies else None,
        )

    def rounding_of(self, sweeps: Sweeps) -> float:
        """Bound the error that any one of these sweeps adds."""
        ball = self._ball
        magnitude = max(sweeps.magnitude, float(np.abs(sweeps.values).max()))
        rounding = ball.allowance.of_sweep(
            magnitude, ball.outcomes.widest, self._table.n_actions, ball.arrays.accuracy
        )
        return rounding + sweeps.split_error

    @property
    def allowance(self) -> Allowance:
        """The sizes of the rewards that a backup can meet, and their rounding."""
        return self._ball.allowance

    def q_values(self, values: Floats, policy: Policy | None = None) -> FloatRows:
        """Return the `(S, A)` backup. A shared budget is split against `policy`, if given."""
        arrays = self._for_each_pair(values, policy)
        warm = self._warm
        iterates = self._ball.new_iterates(values, None, warm.hints, warm.budget)
        iterates = iterates._replace(is_mixed=False)  # The budget is split already.
        iterate(arrays, self._table, warm.scratch, iterates, 1, False)
        return self._by_state(iterates.q_values)

    def worst_rows(self, values: Floats, policy: Policy | None = None) -> WorstRows:
        """Return the outcomes of every pair's worst case, as `q_values` takes it."""
        arrays = self._for_each_pair(values, policy)
        warm = self._warm
        widths = self._table.start[1:] - self._table.start[:-1]
        size = int(self._ball.widened(widths).sum(where=widths > 0))
        rows = WorstRows(
            q_values=np.empty(widths.size),
            pair=np.empty(size, np.int64),
            successor=np.empty(size, np.int32),
            mass=np.empty(size),
            reward=np.empty(size),
        )
        padded = padded_values(self._table, values)
        count = list_worst_rows(arrays, self._table, warm.scratch, padded, warm.hints, rows)
        return rows._replace(
            pair=rows.pair[:count],
            successor=rows.successor[:count],
            mass=rows.mass[:count],
            reward=rows.reward[:count],
        )

    def fixed_point(
        self,
        policy: Policy | None = None,
        *,
        tol: float = FINEST_TOL,
        threads: int = 1,
        start: Floats | None = None,
        discount: float | None = None,
        only_sweeps: bool = False,
    ) -> FixedPoint:
        """Return the optimum or the given policy's values, with their proof.

        `discount` takes the place of the model's. No constant is then taken off the values.
        """
        ball = self._ball
        work = int(self._table.start[-1]) * ball.arrays.cost
        threads = max(1, min(threads, work // tuning.WORK_FOR_A_THREAD))
        n_blocks = self._count_blocks(work, threads)
        backup = ball.new_backup(policy, n_blocks)
        if discount is not None:
            backup = backup._replace(table=self._table._replace(discount=discount))
        if start is not None:
            backup.now.values[: self.n_states] = start
        search = Newton.of(self._table, n_blocks, only_sweeps)
        goal = ball.goal(tol, is_anchored=discount is not None)

        def help_solve(own: Backup) -> None:
            team.until_cancelled(partial(newton.solve, search, own, goal, False), own.scratch.meter)

        newton.solve.compiled(type(search))  # On this thread, which Ctrl-C reaches.
        others = [backup._replace(scratch=ball.new_scratch()) for _ in range(threads - 1)]
        meters = [each.scratch.meter for each in (backup, *others)]
        with team.helpers([partial(help_solve, other) for other in others], meters):
            result = newton.solve(search, backup, goal, True)

        now = backup.now
        if policy is None:
            policy = self._by_state(now.weight) if now.is_mixed else now.greedy
        return FixedPoint(now.values[: self.n_states], policy, Result(*result))

    def new_bench(self, best: FixedPoint, iterations: int | None, tol: float) -> Bench:
        """Return the arrays for trials of REVI on this model, whose optimum is `best`."""
        ball = self._ball
        zeros = self.zeros()
        learner = ball.new_backup(None)._replace(table=sampling.blank(self._table))
        any_policy = np.ones(zeros.policy.shape) if self.is_shared else zeros.policy
        iterates = ball.new_iterates(zeros.values, None, ball.new_hints(), ball.new_budget())
        first_policy = iterates.weight if self.is_shared else iterates.action
        first_policy[:] = zeros.policy.ravel()  # It stays, if no sweep is taken.
        run_trials.compiled(Bench)  # On this thread, which Ctrl-C reaches.
        return Bench(
            solver=newton.solve.address(Newton),
            search=Newton.of(self._table, 1),
            goal=ball.goal(tol),
            learner=learner,
            judge=ball.new_backup(any_policy)._replace(scratch=learner.scratch),
            takes_sweeps=iterations is not None,
            sweeper=0 if iterations is None else iterate.address(ball.kind),
            iterations=iterations or 0,
            iterates=iterates,
            best_values=best.values,
            best_policy=best.policy.astype(np.float64).ravel(),
        )

    @staticmethod
    def run_trials(
        bench: Bench, n_samples: int, stream: Ints, rows: TrialRows, judges: bool
    ) -> Result:
        """Fill the rows with trials, and return the worst of their solves."""
        return Result(*run_trials(bench, float(n_samples), stream, rows, judges))

    @cached_property
    def _warm(self) -> _Warm:
        return _Warm(self._ball.new_scratch(), self._ball.new_hints(), self._ball.new_budget())

    def _for_each_pair(self, values: Floats, policy: Policy | None) -> BallArrays:
        """Return the ball for each pair that a shared budget comes to, at its worst."""
        arrays = self._ball.pair_kind(*self._ball.arrays)
        if not self.is_shared:
            return arrays
        self.sweep(values, policy=policy)
        return arrays._replace(radius=self._warm.budget)

    def _count_blocks(self, work: int, threads: int) -> int:
        if self.is_shared:
            work *= tuning.SHARED_BLOCKS
        for_interrupts = work // tuning.WORK_IN_A_BLOCK + 1
        for_threads = tuning.BLOCKS_FOR_A_THREAD * threads if threads > 1 else 1
        return min(self.n_states, max(for_interrupts, for_threads))

    def _by_state(self, by_pair: NDArray[Any]) -> NDArray[Any]:
        return by_pair.reshape(self.n_states, -1)

    def _as_policies(self, rows: FloatRows) -> Policy:
        if self.is_shared:
            return rows.reshape(len(rows), self.n_states, -1)
        return rows.astype(np.int64)
