"""Outcomes as a source lists them."""

from __future__ import annotations

from typing import NamedTuple, SupportsInt

import numpy as np
from numpy.typing import NDArray

from revi.array_types import Bools, Floats, Ints, for_kernel
from revi.kernels import grouping
from revi.outcomes.names import Names

MAX_PAIRS = 200_000_000  # Each takes a few numbers, even if it is not available.


class Listing(NamedTuple):
    """Outcomes as a source gives them, grouped by pair. Nothing here has been checked."""

    start: Ints  # Pair `s * A + a` has the outcomes `start[pair]:start[pair + 1]`.
    successor: Ints  # In range. `S + t` for an outcome that ends the episode in state `t`.
    probability: Floats
    reward: Floats  # For each outcome if `on_transitions`, or else for each pair.
    on_transitions: bool

    @classmethod
    def of_columns(
        cls, names: Names, pair: Ints, successor: Ints, probability: Floats, reward: Floats
    ) -> Listing:
        """Return the listing of outcomes that come in any order, each with its reward."""
        start = np.concatenate([[0], np.bincount(pair, minlength=check_size(names)).cumsum()])
        if (pair[1:] < pair[:-1]).any():
            rows = np.empty((pair.size, 3))  # Side by side, an outcome costs one cache miss.
            entries = grouping.Entries(
                for_kernel(successor, np.int32),
                for_kernel(probability, np.float64),
                for_kernel(reward, np.float64),
                has_rewards=True,
            )
            grouping.group(entries, for_kernel(pair, np.int64), start.copy(), rows)
            successor = rows[:, 0].astype(np.int32)
            probability = rows[:, 1]
            reward = rows[:, 2]
        return cls(start, successor, probability, reward, on_transitions=True)

    def pairs(self) -> Ints:
        """Return the pair of each outcome."""
        return np.repeat(np.arange(self.start.size - 1), np.diff(self.start))

    def pair_of(self, outcome: SupportsInt) -> int:
        """Return the pair of one outcome."""
        return int(np.searchsorted(self.start, int(outcome), side="right")) - 1

    def rewards(self) -> Floats:
        """Return the reward of each outcome."""
        return self.reward if self.on_transitions else self.reward[self.pairs()]

    def keys(self, n_states: int) -> NDArray[np.complex128]:
        """Return numbers that rise as merged outcomes do: by pair, successor and reward."""
        # NumPy orders complex numbers by their real parts, and then by their imaginary parts.
        return self.pairs() * (2 * n_states) + self.successor + 1j * self.rewards()

    def of_pairs(self, keep: Bools) -> Listing:
        """Return the outcomes of the pairs for which `keep` is true."""
        widths = np.diff(self.start)
        if not widths[~keep].any():
            return self
        return self.select(np.repeat(keep, widths))

    def joined(self, other: Listing) -> Listing:
        """Return each pair's outcomes here, followed by its outcomes in `other`."""
        order = np.argsort(np.concatenate([self.pairs(), other.pairs()]), kind="stable")
        return Listing(
            self.start + other.start,
            np.concatenate([self.successor, other.successor])[order],
            np.concatenate([self.probability, other.probability])[order],
            np.concatenate([self.rewards(), other.rewards()])[order],
            on_transitions=True,
        )

    def select(self, keep: Bools) -> Listing:
        """Return the outcomes for which `keep` is true."""
        start = np.concatenate([[0], np.cumsum(keep)])[self.start]
        reward = self.reward[keep] if self.on_transitions else self.reward
        return Listing(
            start, self.successor[keep], self.probability[keep], reward, self.on_transitions
        )

    def merged(self, n_states: int, average: bool = False) -> Listing:
        """Return the outcomes in order, with those that agree in successor and reward made one.

        With `average`, all of a successor's become one, at their mean reward.
        """
        rises = np.ones(self.successor.size + 1, bool)
        np.greater(self.successor[1:], self.successor[:-1], out=rises[1:-1])
        rises[self.start] = True  # A pair's first outcome follows none of its own.
        if rises.all():
            return self
        # The kernel merges in place, so it gets copies.
        start = self.start.astype(np.int64)
        successor = self.successor.astype(np.int32)
        weight = np.array(self.probability, np.float64)
        reward = np.array(self.reward if self.on_transitions else [], np.float64)
        entries = grouping.Entries(successor, weight, reward, self.on_transitions)
        grouping.merge(entries, start, np.full(2 * n_states, -1), average)
        reward = reward[: start[-1]] if self.on_transitions else self.reward
        return Listing(
            start, successor[: start[-1]], weight[: start[-1]], reward, self.on_transitions
        )

    def has_end(self, n_states: int) -> bool:
        """Say whether any outcome ends the episode."""
        return bool(self.successor.max(initial=0) >= n_states)

    def by_pair(self, combine: np.ufunc, numbers: np.ndarray, empty: float = 0.0) -> Floats:
        """Reduce a number for each outcome to one for each pair."""
        used = self.start[1:] > self.start[:-1]
        if used.all():
            return np.asarray(combine.reduceat(numbers, self.start[:-1]), np.float64)
        result = np.full(used.size, empty)
        result[used] = combine.reduceat(numbers, self.start[:-1][used])
        return result


def check_size(names: Names) -> int:
    """Return the number of pairs, if a model can have that many."""
    n_states, n_actions = len(names.states), len(names.actions)
    if not 0 < n_states * n_actions <= MAX_PAIRS:
        raise ValueError(
            f"A model needs from 1 to {MAX_PAIRS:,} pairs of a state and an action, and this one "
            f"has {n_states:,} states and {n_actions:,} actions. If each state has actions of its "
            "own, give them names that the states share, such as 0, 1, 2."
        )
    return n_states * n_actions
