"""A simulator of a known model, which counts its draws and stops at a budget."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from revi import checks
from revi.api import estimate
from revi.array_types import Bools, Floats, Ints, Seed
from revi.model.mdp import MDP, checked_model
from revi.model.simulator import Simulator


class BudgetExceeded(ValueError):
    """A learner asked for more draws than its budget."""


class MeteredSimulator(Simulator):
    """What a learner gets in place of the model.

    Draws come from `sample`, or for all pairs at once from `revi.estimate` and `revi.learn`. All
    of them use this simulator's own stream, so a learner needs no seed.

    Attributes
    ----------
    budget, draws : int
        How many draws are allowed in all, and how many have been made.
    rng : Generator
        For a learner's own random choices.
    """

    def __init__(self, mdp: MDP, budget: int, seed: Seed = None) -> None:
        mdp = checked_model(mdp)
        super().__init__(
            self._draw,
            n_states=mdp.n_states,
            n_actions=mdp.n_actions,
            discount=mdp.discount,
            initial=mdp.initial,
            terminal=mdp.terminal,
            available=mdp.available,
            rewards="distinct",
        )
        self.state_names = mdp.state_names
        self.action_names = mdp.action_names
        self.budget = checks.whole("budget", budget, 0, 10**24)
        self.draws = 0
        self._mdp = mdp
        self._stream, self.rng = np.random.default_rng(checks.seed_sequence(seed)).spawn(2)

    def sample(
        self, state: int, action: int, n: int = 1, rng: np.random.Generator | None = None
    ) -> tuple[Ints, Floats, Bools]:
        """Return `n` draws: next states, rewards, and whether each ends the episode."""
        pair = self._checked_pair(state, action)
        self._spend(checks.whole("n", n, 1))
        checks.fits("A batch of draws", n)
        return self._draw(*divmod(pair, self.n_actions), int(n), self._stream)

    def _draw(
        self, state: int, action: int, n: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats, Bools]:
        table = self._mdp.outcomes.table
        pair = state * self.n_actions + action
        begin, end = table.start[pair : pair + 2]
        thresholds = table.probability[begin : end - 1].cumsum()  # The last outcome takes the rest.
        drawn = begin + thresholds.searchsorted(rng.random(n), side="right")
        # The table adds n_states to the successor of an outcome that ends the episode.
        ends, successor = np.divmod(table.successor[drawn].astype(np.int64), self.n_states)
        if table.outcome_reward.size:
            reward = table.outcome_reward[drawn]
        else:
            reward = np.full(n, table.reward[pair])
        return successor, reward, ends > 0

    def estimate(self, n_samples: int, rng: np.random.Generator) -> MDP:
        self._spend(n_samples * int(self.available.sum()))
        estimated = estimate(self._mdp, n_samples, seed=self._stream)
        return MDP(replace(estimated.outcomes, origin="simulator"))

    def _spend(self, draws: int) -> None:
        if self.draws + draws > self.budget:
            raise BudgetExceeded(
                f"The learner asked for {draws:,} draws with {self.budget - self.draws:,} left of "
                f"its budget of {self.budget:,}. Check simulator.draws before drawing."
            )
        self.draws += draws
