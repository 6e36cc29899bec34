"""Generative models: the paper's setting, where a model can only be sampled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, Floats, Ints
from revi.model.mdp import MDP
from revi.outcomes import validation
from revi.outcomes.draws import tally, to_outcomes
from revi.outcomes.listing import Listing, check_size
from revi.outcomes.names import Names, checked_names
from revi.progress import progress_bar

MAX_DRAWS = 10**12
_BATCH = 50_000


class Simulator:
    """A model that can be sampled from any state and action.

    Parameters
    ----------
    sample : callable
        ``sample(state, action, n, rng)`` returns `n` independent draws, as ``(next_states,
        rewards)`` or ``(next_states, rewards, terminated)``. One number may stand for all `n`
        rewards or flags. It must take its randomness from `rng`, a NumPy Generator.
    initial, terminal, available, arrival
        As in `MDP.from_arrays`.
    rewards : {"mean", "distinct"}
        Average the rewards for each pair and successor, or make each an outcome of its own.
    state_names, action_names : sequence, optional

    Examples
    --------
    >>> import revi
    >>> def coin(state, action, n, rng):
    ...     return rng.integers(2, size=n), float(state)
    >>> simulator = Simulator(coin, n_states=2, n_actions=1, discount=0.5)
    >>> revi.learn(simulator, n_samples=100_000, seed=0).values.round(1)
    array([0.5, 1.5])
    """

    def __init__(
        self,
        sample: Callable[[int, int, int, np.random.Generator], Any],
        *,
        n_states: int,
        n_actions: int,
        discount: float,
        initial: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        available: ArrayLike | None = None,
        arrival: Any = None,
        rewards: str = "mean",
        state_names: Sequence[Any] | None = None,
        action_names: Sequence[Any] | None = None,
    ) -> None:
        if not callable(sample):
            raise TypeError(
                f"sample must be a function of (state, action, n, rng), not {sample!r}."
            )
        self.n_states, self.n_actions = shape = (
            checks.whole("n_states", n_states, 1),
            checks.whole("n_actions", n_actions, 1),
        )
        self.state_names: Sequence[Any] = (
            range(self.n_states)
            if state_names is None
            else checked_names("state_names", state_names)
        )
        self.action_names: Sequence[Any] = (
            range(self.n_actions)
            if action_names is None
            else checked_names("action_names", action_names)
        )
        self._names = Names(self.state_names, self.action_names)
        if tuple(map(len, self._names)) != shape:
            raise ValueError(
                f"There must be {shape} state and action names, not {tuple(map(len, self._names))}."
            )
        check_size(self._names)
        self._sample, self.discount = sample, checks.discount(discount)
        self._rewards = checks.one_of("rewards", rewards, ("mean", "distinct"))
        is_terminal = validation.terminal_mask(terminal, self.n_states)
        offered = (
            np.ones(shape, bool) if available is None else validation.availability(available, shape)
        )
        validation.check_actions(offered, is_terminal, self._names)
        self.terminal, self.available = np.flatnonzero(is_terminal), offered & ~is_terminal[:, None]
        self.initial = validation.initial_distribution(initial, is_terminal)
        self.arrival = validation.arrival_rewards(arrival, self._names)

    @staticmethod
    def from_gymnasium(
        env_or_id: Any,
        *,
        discount: float,
        arrival: Any = None,
        rewards: str = "mean",
        **options: Any,
    ) -> Simulator:
        """Return a simulator that steps a copy of a real environment, from any state.

        Blackjack, and environments that keep their state in `s` as the toy-text ones do, work as
        they are. For another, give `states` (a list), ``set_state(env, state)``, `initial` and, if
        the observation is not the state, ``get_state(env, observation)``. Other options go to
        ``gymnasium.make``.
        """
        from revi.io.stepping import describe

        return Simulator(
            **describe(env_or_id, **options), discount=discount, arrival=arrival, rewards=rewards
        )

    def sample(
        self, state: int, action: int, n: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats, Bools]:
        """Return `n` checked draws: next states, rewards, and whether each ends the episode."""
        successor, reward, ends = self._checked_draws(state, action, n, rng)
        return successor, reward + self.arrival[successor], ends

    def _checked_draws(
        self, state: int, action: int, n: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats, Bools]:
        """Return draws whose rewards are without `arrival`."""
        pair = self._checked_pair(state, action)
        n, where = checks.whole("n", n, 1, checks.MAX_CELLS), f"for {self._names.of_pair(pair)}"
        drawn = self._sample(int(state), int(action), n, rng)
        if not isinstance(drawn, tuple | list) or len(drawn) not in (2, 3):
            raise ValueError(
                f"The simulator returned {type(drawn).__name__} {where}. It must return "
                "(next_states, rewards) or (next_states, rewards, terminated)."
            )
        labels = [
            f"The simulator's {part} {where}" for part in ("next_states", "rewards", "terminated")
        ]
        successor, reward, ends = (
            checks.finite(
                label, part, (n,) if np.ndim(part) or (label is labels[0] and n > 1) else ()
            )
            for label, part in zip(labels, (*drawn, False))
        )
        is_state = (
            (successor >= 0) & (successor < self.n_states) & (successor == np.floor(successor))
        )
        checks.require(labels[0], successor, is_state, f"a state from 0 to {self.n_states - 1}")
        checks.require(labels[2], ends, (ends == 0) | (ends == 1), "True or False")
        return np.full(n, successor, np.int64), np.full(n, reward), np.full(n, ends > 0)

    def __repr__(self) -> str:
        sizes = f"{self.n_states:,} states, {self.n_actions:,} actions"
        return f"Simulator({sizes}, discount={self.discount})"

    def _checked_pair(self, state: int, action: int) -> int:
        state = checks.whole("state", state, 0, self.n_states - 1)
        pair = state * self.n_actions + checks.whole("action", action, 0, self.n_actions - 1)
        if not self.available.flat[pair]:
            raise ValueError(
                f"There is nothing to draw for {self._names.of_pair(pair)}: see "
                "simulator.available."
            )
        return pair

    def estimate(self, n_samples: int, rng: np.random.Generator) -> MDP:
        """Return the model of `revi.estimate`, which checks these arguments."""
        pairs = np.flatnonzero(self.available)
        if pairs.size * n_samples > MAX_DRAWS:
            raise ValueError(
                f"n_samples={n_samples:,} makes {pairs.size * n_samples:,} draws, and a "
                f"simulator's limit is {MAX_DRAWS:,}. Ask for fewer."
            )
        with progress_bar(pairs.size * n_samples, "draws") as bar:
            rows = [
                self._tally(*divmod(int(pair), self.n_actions), n_samples, rng, bar)
                for pair in pairs
            ]
        successor, count, reward, variance = np.concatenate([np.empty((4, 0)), *rows], axis=1)
        pair = np.repeat(pairs, [row.shape[1] for row in rows])
        draws = Listing.of_columns(self._names, pair, successor.astype(np.int32), count, reward)
        options = {"discount": self.discount, "terminal": self.terminal, "initial": self.initial}
        return MDP(
            to_outcomes(draws, variance, self._names, "simulator", arrival=self.arrival, **options)
        )

    def _tally(
        self, state: int, action: int, n_samples: int, rng: np.random.Generator, bar: Any
    ) -> Floats:
        """Return one pair's successors, counts, rewards and variances. Batches are not kept."""
        seen, done = np.empty((4, 0)), 0
        while done < n_samples:
            # Batches start small, so that a slow simulator shows progress.
            n = min(n_samples - done, max(5_000, min(done, _BATCH), seen.shape[1]))
            successor, reward, ends = self._checked_draws(state, action, n, rng)
            batch = [successor + self.n_states * ends, np.ones(n), reward, np.zeros(n)]
            successors, counts, rewards, variances = np.concatenate([seen, batch], axis=1)
            distinct, code = np.unique(successors, return_inverse=True)
            row = Listing(np.array([0, code.size]), code, counts, rewards, True)
            row, variances = tally(row, distinct.size, self._rewards == "mean", variances)
            seen = np.array([distinct[row.successor], row.probability, row.reward, variances])
            done = done + n
            bar.update(n)
        return seen
