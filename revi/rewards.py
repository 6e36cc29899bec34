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

from revi.kernels.compiling import Bools, Floats, Ints
from revi.listing import Listing


class Rule(NamedTuple):
    """Rules 2 to 4, as they come out for one model."""

    lowest: Floats  # Each pair's lowest reward.
    entering: Floats  # Each state's reward by rule 3, and NaN where that does not apply.
    covers_given: bool  # The rule agrees with every reward that the source gave.

    @classmethod
    def of(cls, given: Listing, n_states: int) -> Rule:
        """Return the rule that these rewards follow. A reward of NaN was not given."""
        none = np.full(n_states, np.nan)
        if not given.on_transitions:
            return cls(given.reward, none, True)
        lowest = given.by_pair(np.fmin, given.reward)
        if np.array_equal(lowest, given.by_pair(np.fmax, given.reward)):
            return cls(lowest, none, True)
        is_given = ~np.isnan(given.reward)
        state = given.successor[is_given] % n_states
        entering = none.copy()
        entering[state] = given.reward[is_given]
        if np.array_equal(entering[state], given.reward[is_given]):
            return cls(lowest, entering, True)
        return cls(lowest, none, False)

    def reward(self, pair: Ints, successor: Ints) -> Floats:
        """Return the reward of moves that the source gave none for, without `arrival`."""
        entering = self.entering[successor % self.entering.size]
        return np.where(np.isnan(entering), self.lowest[pair], entering)


@dataclass(frozen=True, eq=False)
class GivenRewards:
    """The moves that a source gave a reward for. An estimate shares those of its model.

    The listings' rewards are without `arrival`.
    """

    listed: Listing  # The pairs' outcomes, those of probability 0 too.
    unlisted: Listing | None  # Other moves, which only an array of rewards has.
    arrival: Floats
    terminal: Bools

    @cached_property
    def moves(self) -> Listing:
        """The listed moves and the others, together."""
        if self.unlisted is None:
            return self.listed
        return self.listed.joined(self.unlisted).merged(self.arrival.size)

    @cached_property
    def rule(self) -> Rule:
        """What the moves outside `moves` earn."""
        return Rule.of(self.moves, self.arrival.size)

    @cached_property
    def size(self) -> float:
        """The largest absolute reward that a move can earn."""
        rewards = self.moves.reward
        largest = np.abs(rewards).max(initial=0.0, where=np.isfinite(rewards))
        return float(largest + np.abs(self.arrival).max())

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
