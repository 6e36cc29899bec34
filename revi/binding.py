"""A ball bound to one model: the arrays that the kernels need for it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from revi import checks
from revi.array_types import Float32s, Floats, Ints, Policy
from revi.kernels import tuning
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.bands import Bands
from revi.kernels.backup.blocks import Backup, Crew
from revi.kernels.backup.chain import Chain
from revi.kernels.backup.proof import Goal
from revi.kernels.backup.rounding import Allowance, dual_rounding_of
from revi.kernels.backup.rows import Scratch, padded_values
from revi.kernels.backup.solver_state import SolverState
from revi.kernels.backup.sweeps import Iterates
from revi.outcomes.validation import Outcomes

Width = TypeVar("Width", int, Ints)


@dataclass(frozen=True, eq=False)
class BoundBall:
    """A ball's numbers, checked against a model."""

    outcomes: Outcomes  # The model's, with any that the ball opens.
    arrays: BallArrays
    pair_kind: type[BallArrays]  # Picks the dual,
    shared_kind: type[BallArrays] | None = None  # and this the backups, if actions share a budget.
    moves_per_row: int = 0  # How many destinations a worst case may add to a row,
    moves_per_outcome: int = 0  # and to each of its outcomes.
    least_width: int = 0  # Of the scratch rows.

    @property
    def is_shared(self) -> bool:
        """Say whether the actions of each state share the radius."""
        return self.shared_kind is not None

    @property
    def kind(self) -> type[BallArrays]:
        """The class that picks the kernels."""
        return self.shared_kind or self.pair_kind

    @property
    def moves_mass(self) -> bool:
        """Say whether a worst case can leave its row."""
        return bool(self.moves_per_row or self.moves_per_outcome)

    def widened(self, width: Width) -> Width:
        """Return how many outcomes the worst case of a row of this width may have."""
        return width * (1 + self.moves_per_outcome) + self.moves_per_row

    @cached_property
    def allowance(self) -> Allowance:
        """The rounding of this model's backups."""
        outcomes = self.outcomes
        varies = outcomes.table.rewards_vary
        if self.moves_mass:
            given = outcomes.given
            own_part = (np.abs(given.arrival) + np.abs(given.rule.entering)).max()
            allowance = Allowance.of(given.largest_reward, outcomes.least_reward, True, own_part)
            is_by_pair = given.rule.covers_given and not given.rule.by_entering.any()
            varies = varies or own_part > 0 or not is_by_pair
        else:
            allowance = Allowance.of(outcomes.largest_reward, outcomes.least_reward, varies, 0.0)
        return allowance._replace(
            reward_span=2 * allowance.largest_reward if varies else 0.0,
            worst_dual=dual_rounding_of(outcomes.widest, 1.0, self.arrays.accuracy),
        )

    def goal(self, tol: float, is_anchored: bool = False) -> Goal:
        """Return when a solve should stop. A model whose episodes end is always anchored."""
        can_end = self.outcomes.table.has_end or bool(self.outcomes.terminal.any())
        return Goal(float(tol), is_anchored or can_end, self.allowance)

    def new_scratch(self) -> Scratch:
        """Return one thread's space."""
        width = max(self.widened(self.outcomes.widest), self.least_width)
        return Scratch.of(width, self.outcomes.table.n_actions)

    def new_hints(self) -> Float32s:
        """Return the hints of pairs that have not been backed up."""
        return np.zeros(self.outcomes.table.reward.size, np.float32)

    def new_budget(self) -> Floats:
        """Return each pair's part of a shared budget, before it is split."""
        return np.zeros(self.outcomes.table.reward.size if self.is_shared else 0)

    def weights(self, policy: Policy) -> Floats:
        """Return a new flat array of the probability that a checked policy gives each pair."""
        if policy.ndim == 1:
            policy = policy[:, None] == np.arange(self.outcomes.table.n_actions)
        return np.array(policy, np.float64, order="C").ravel()

    def new_iterates(
        self,
        start: Floats,
        policy: Policy | None,
        hints: Float32s,
        budget: Floats,
        n_traced: int = 0,
        n_policies: int = 0,
    ) -> Iterates:
        """Return the arrays of value iteration, to find a policy or to follow the given one."""
        table = self.outcomes.table
        n_pairs = table.reward.size
        policy_size = n_pairs if self.is_shared else table.n_states
        checks.fits("The trace", n_traced * table.n_states)
        checks.fits("A policy for each step", n_policies * policy_size)
        trace = np.empty((n_traced, table.n_states))
        trace[:1] = start
        return Iterates(
            values=padded_values(table, start),
            previous=padded_values(table),
            q_values=np.empty(n_pairs),
            is_given=policy is not None,
            is_mixed=self.is_shared,
            action=np.empty(table.n_states, np.int64),
            weight=np.empty(budget.size) if policy is None else self.weights(policy),
            keeps_trace=n_traced > 0,
            trace=trace,
            keeps_policies=n_policies > 0,
            policies=np.empty((n_policies, policy_size)),
            hints=hints,
            budget=budget,
        )

    def new_backup(self, policy: Policy | None, n_blocks: int = 1) -> Backup:
        """Return the arrays of a solve, to find a policy or to evaluate the given one."""
        table = self.outcomes.table
        n_states, n_pairs = table.n_states, table.reward.size
        optimises = policy is None
        is_mixed = self.is_shared or (policy is not None and policy.ndim == 2)
        action = np.zeros(n_states, np.int64)
        weight = np.empty(0)
        if is_mixed:
            weight = np.ones(n_pairs) if policy is None else self.weights(policy)
        elif policy is not None:
            action[:] = policy
        is_wide = bool(table.start[-1] >= tuning.BANDED_OUTCOMES * n_states)
        now = SolverState(
            values=padded_values(table),
            backed_up=np.empty(n_states),
            residual=np.empty(n_states),
            optimises=optimises,
            is_mixed=is_mixed,
            action=action,
            greedy=np.zeros(n_states, np.int64),
            weight=weight,
            ceiling=np.empty(n_pairs if optimises else 0),
            bands=Bands.of(n_states, are_used=optimises and is_wide and not self.moves_mass),
            hints=self.new_hints(),
            budget=self.new_budget(),
            chain=Chain.of(self._capacities(weight if is_mixed else None)),
        )
        return Backup(self.arrays, table, now, Crew.of(self.kind, n_blocks), self.new_scratch())

    def _capacities(self, weight: Floats | None) -> Ints:
        """Return each state's space in the chain: for any one row, or for all with a weight."""
        table, widest = self.outcomes.table, self.outcomes.widest
        are_even = widest * table.reward.size <= tuning.EVEN_ROWS * table.start[-1]
        if weight is None and are_even:
            return np.full(table.n_states, self.widened(widest))
        widths = self.widened(np.diff(table.start)).reshape(table.n_states, -1)
        if weight is None:
            return np.asarray(widths.max(axis=1))
        return np.asarray(widths.sum(axis=1, where=weight.reshape(widths.shape) > 0))


class Bindable(Protocol):
    """All that the solver asks of a ball."""

    def bind(self, outcomes: Outcomes) -> BoundBall:
        """Return this ball for a model, or refuse one that it does not fit."""
