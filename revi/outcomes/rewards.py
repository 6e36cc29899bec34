"""What a move earns where the model gives it no probability.

Some balls move mass to a state `t` outside a pair's outcomes. It earns `arrival[t]`, plus the
first of these that applies:

1. the reward that the source gave for that move;
2. the pair's reward, where every pair has one reward;
3. the reward for entering `t`, where every move into a state earns the same;
4. the pair's lowest reward.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from revi.array_types import Bools, Floats, Ints
from revi.outcomes.listing import Listing


class Rule(NamedTuple):
    """Rules 2 to 4, as they come out for one model."""

    lowest: Floats  # Each pair's lowest reward, which is its only one under rule 2.
    by_entering: Bools  # The states to which rule 3 applies,
    entering: Floats  # and their rewards.
    covers_given: bool  # The rule agrees with every reward that the source gave.

    @classmethod
    def of(cls, given: Listing, n_states: int, assumed: Bools | None = None) -> Rule:
        """Return the rule that these rewards follow.

        A reward of NaN was not given. Those of the `assumed` pairs are no evidence for rule 3.
        """
        nowhere = np.zeros(n_states, bool)
        zeros = np.zeros(n_states)
        lowest = highest = given.reward
        if given.on_transitions:
            lowest = given.by_pair(np.fmin, given.reward)
            highest = given.by_pair(np.fmax, given.reward)
        if np.array_equal(lowest, highest):  # Rule 2.
            return cls(lowest, nowhere, zeros, covers_given=True)

        seen = given if assumed is None else given.of_pairs(~assumed)
        is_given = ~np.isnan(seen.reward)
        state = seen.successor[is_given] % n_states
        reward = seen.reward[is_given]
        entering = zeros.copy()
        entering[state] = reward
        if np.array_equal(entering[state], reward):  # Rule 3.
            is_entered = np.bincount(state, minlength=n_states) > 0
            return cls(lowest, is_entered, entering, covers_given=True)
        return cls(lowest, nowhere, zeros, covers_given=False)  # Rule 4.

    def reward(self, pair: Ints, state: Ints) -> Floats:
        """Return the reward of moves that the source gave none for, without `arrival`."""
        return np.where(self.by_entering[state], self.entering[state], self.lowest[pair])


@dataclass(frozen=True, eq=False)
class GivenRewards:
    """The moves that a source gave a reward for. An estimate shares those of its model.

    The listings' rewards are without `arrival`.
    """

    listed: Listing  # The pairs' outcomes, those of probability 0 too.
    unlisted: Listing | None  # Other moves, which only an array of rewards has.
    arrival: Floats
    terminal: Bools
    assumed: Bools | None = None  # The pairs that stand in for what a log never showed.

    @cached_property
    def moves(self) -> Listing:
        """The listed moves and the others, together."""
        if self.unlisted is None:
            return self.listed
        return self.listed.joined(self.unlisted).merged(self.arrival.size)

    @cached_property
    def rule(self) -> Rule:
        """What the moves outside `moves` earn."""
        return Rule.of(self.moves, self.arrival.size, self.assumed)

    @cached_property
    def largest_reward(self) -> float:
        """The largest absolute reward that a move can earn."""
        moves = self.moves
        rewards = moves.reward if moves.on_transitions else moves.reward[np.diff(moves.start) > 0]
        return float(np.abs(rewards).max(initial=0.0) + np.abs(self.arrival).max())

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached properties, equal models pickle alike.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def earned(self, listing: Listing) -> Listing:
        """Return a listing with `arrival` added to its rewards."""
        if not self.arrival.any():
            return listing
        rewards = listing.rewards() + self.arrival[listing.successor % self.arrival.size]
        return listing._replace(reward=rewards, on_transitions=True)

    def by_destination(self, listing: Listing) -> Listing:
        """Return a listing as balls search it: in order, with all that each move earns.

        Entering a terminal state is one move, whether or not it is marked as an end.
        """
        n_states = self.arrival.size
        if listing.has_end(n_states):
            state = listing.successor % n_states
            successor = np.where(self.terminal[state], state, listing.successor)
            listing = listing._replace(successor=successor).merged(n_states)
        listing = self.earned(listing)
        return listing._replace(reward=listing.rewards(), on_transitions=True)
