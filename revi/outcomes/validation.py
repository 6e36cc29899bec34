"""From listed outcomes to the flat arrays of a model. Every source is validated here, once."""

from __future__ import annotations

import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from revi import checks
from revi.array_types import Bools, Floats, Ints, for_kernel
from revi.kernels.backup.rows import Table
from revi.kernels.runtime.lanes import LANES
from revi.outcomes import arguments, probabilities
from revi.outcomes.arguments import MAX_REWARD, ByState, Start
from revi.outcomes.listing import Listing, check_size
from revi.outcomes.names import Names
from revi.outcomes.rewards import GivenRewards, Rule


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A valid model's arrays, which nothing may change."""

    table: Table
    initial: Floats
    terminal: Bools
    names: Names
    given: GivenRewards
    counts: Ints | None = None  # Draws for each pair, if the probabilities are frequencies.
    origin: Outcomes | str | None = None  # What was drawn from: a model, "simulator" or "log".
    reward_variance: Floats | None = None  # Of one draw, where each outcome's reward is a mean.

    @cached_property
    def listing(self) -> Listing:
        """The outcomes, without the padding that kernels need."""
        return listing_of(self.table)

    @cached_property
    def widest(self) -> int:
        """The most outcomes that a pair has."""
        return int((self.table.start[1:] - self.table.start[:-1]).max())

    @cached_property
    def largest_reward(self) -> float:
        """The largest absolute reward."""
        table = self.table
        lowest = table.reward.min()
        if lowest == -np.inf:
            lowest = table.reward[table.reward > lowest].min()
        return float(max(-lowest, table.reward.max(), table.outcome_reward.max(initial=0.0)))

    @cached_property
    def least_reward(self) -> float:
        """The least absolute reward that is not 0."""
        sizes = np.abs(self.listing.reward)
        return float(sizes.min(initial=self.largest_reward, where=sizes > 0))

    def listed(self) -> Listing:
        """Return all that the source listed, with this model's probabilities and no `arrival`."""
        listed = self.given.listed
        if self.counts is None:
            return listed
        n_states = self.table.n_states
        listed_keys = self.given.earned(listed).keys(n_states)
        places = listed_keys.searchsorted(self.listing.keys(n_states))
        probability = np.bincount(places, self.listing.probability, listed_keys.size)
        return listed._replace(probability=np.asarray(probability, float))

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached properties, equal models pickle alike.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A worker may be handed read-only arrays, which to a kernel are another type.
        table = state["table"]
        arrays = {name: for_kernel(part) for name, part in table._asdict().items() if np.ndim(part)}
        vars(self).update(state, table=table._replace(**arrays))


def validate(
    listing: Listing,
    names: Names,
    *,
    discount: float,
    terminal: ArrayLike | None = None,
    initial: Start | None = None,
    available: Bools | None = None,
    arrival: ByState | None = None,
    unlisted: Listing | None = None,
    assumed: Bools | None = None,
) -> Outcomes:
    """Check a listing, and return the model that it describes. Its arrays are copied.

    `terminal` is a mask or state numbers, while `initial` and `arrival` are as a user gives them.
    `available` is `(S, A)`; by default, a pair is available if it has outcomes listed.
    `unlisted` and `assumed` are as in `GivenRewards`. An outcome of probability 0 may have
    the reward NaN, which means that none was given.
    """
    discount = checks.discount(discount)
    check_size(names)
    n_states, n_actions = len(names.states), len(names.actions)
    is_terminal = arguments.terminal_mask(terminal, Names.numbered(n_states, n_actions))
    arrival = arguments.arrival_rewards(arrival, names)
    offered = np.diff(listing.start) > 0 if available is None else available.ravel()
    active = offered & ~np.repeat(is_terminal, n_actions)
    listing = listing.of_pairs(active)
    if not (listing.on_transitions or active.all()):
        listing = listing._replace(reward=np.where(active, listing.reward, 0.0))
    probabilities.check_signs(listing, names)
    _check_rewards(listing, names)
    listing = probabilities.normalised(listing, active, names)
    if listing.has_end(n_states):
        is_terminal = is_terminal | _only_ends(listing, active, arrival)
        active = active & ~np.repeat(is_terminal, n_actions)
        listing = listing.of_pairs(active)
    if not active.all():
        check_actions(active.reshape(n_states, -1), is_terminal, names)
    if unlisted is not None:
        unlisted = unlisted.of_pairs(active)
        _check_rewards(unlisted, names)
    listing = _fill_in_rewards(listing, unlisted, n_states).merged(n_states)

    given = GivenRewards(listing, unlisted, arrival, is_terminal, assumed)
    start = arguments.initial_distribution(initial, names, is_terminal)
    return _assemble(given, names, discount, start)


def _assemble(given: GivenRewards, names: Names, discount: float, start: Floats) -> Outcomes:
    """Return the model of checked moves: those that can happen, with all that they earn."""
    n_states = len(names.states)
    listing = given.listed
    has_arrival = given.arrival.any()
    outcomes = given.earned(listing)
    has_impossible = not outcomes.probability.all()
    if has_impossible:
        outcomes = outcomes.select(outcomes.probability > 0)
    if has_arrival:  # Rounding may have made two rewards one.
        outcomes = outcomes.merged(n_states)
    table = lay_out(outcomes, given.terminal, discount, listing.has_end(n_states))
    # Mostly the table holds all that was listed, and then no second copy is kept.
    listed = copy.deepcopy(listing) if has_impossible or has_arrival else listing_of(table)
    return Outcomes(table, start, given.terminal, names, replace(given, listed=listed))


def lay_out(outcomes: Listing, is_terminal: Bools, discount: float, has_end: bool) -> Table:
    """Return checked outcomes as kernels take them."""
    n_states = is_terminal.size
    reward = outcomes.reward
    outcome_reward = np.empty(0)
    if outcomes.on_transitions:
        reward = outcomes.by_pair(np.minimum, outcomes.reward)
        if (reward != outcomes.by_pair(np.maximum, outcomes.reward)).any():
            outcome_reward = padded(outcomes.reward, np.float64)
    reward = np.where(outcomes.start[1:] > outcomes.start[:-1], reward, -np.inf)
    reward.reshape(n_states, -1)[is_terminal] = 0.0
    return Table(
        start=outcomes.start.astype(np.int64),
        successor=padded(outcomes.successor, np.int32),
        probability=padded(outcomes.probability, np.float64),
        outcome_reward=outcome_reward,
        reward=reward,
        n_states=n_states,
        n_actions=reward.size // n_states,
        discount=discount,
        has_end=has_end,
        rewards_vary=outcome_reward.size > 0,
    )


def listing_of(table: Table) -> Listing:
    """Return a view of a table's outcomes."""
    size = table.start[-1]
    on_transitions = table.rewards_vary
    reward = table.outcome_reward[:size] if on_transitions else table.reward
    return Listing(
        table.start, table.successor[:size], table.probability[:size], reward, on_transitions
    )


def single_row(p: Floats) -> Outcomes:
    """Return a model whose only pair lists every state, with the checked distribution `p`."""
    start = np.full(p.size + 1, p.size)
    start[0] = 0
    listed = Listing(start, np.arange(p.size, dtype=np.int32), p, np.zeros(p.size), False)
    is_terminal = np.arange(p.size) > 0
    table = lay_out(listed.select(p > 0), is_terminal, discount=1.0, has_end=False)
    given = GivenRewards(listed, None, np.zeros(p.size), is_terminal)
    return Outcomes(table, p, is_terminal, Names.numbered(p.size, 1), given)


def padded(array: np.ndarray, kind: DTypeLike) -> np.ndarray:
    """Return a copy with the spare items that a `Table` needs."""
    result = np.empty(array.size + LANES, kind)
    result[: array.size] = array
    result[array.size :] = 0
    return result


def check_actions(available: Bools, is_terminal: Bools, names: Names) -> None:
    """Refuse a state that has no action and is not terminal."""
    stuck = np.flatnonzero(~available.any(axis=1) & ~is_terminal)
    if stuck.size:
        others = f" (nor have {stuck.size - 1:,} more)" if stuck.size > 1 else ""
        raise ValueError(
            f"State {names.states[stuck[0]]!r} has no action{others}. If the episode ends there, "
            "name it in terminal= (--terminal on the command line). Otherwise add rows that "
            "leave it, or mend its name if that is a typo."
        )


def _check_rewards(listing: Listing, names: Names) -> None:
    valid = np.abs(listing.reward) <= MAX_REWARD
    if listing.on_transitions and not valid.all():
        valid |= np.isnan(listing.reward) & (listing.probability == 0)
    if not valid.all():
        bad = np.argmin(valid)
        pair = listing.pair_of(bad) if listing.on_transitions else bad
        raise ValueError(
            f"A reward for {names.of_pair(pair)} is {listing.reward[bad]}. It must be a finite "
            f"number, of size at most {MAX_REWARD:g}. To forbid an action, make it unavailable."
        )


def _fill_in_rewards(listing: Listing, unlisted: Listing | None, n_states: int) -> Listing:
    """Give each listed outcome that has no reward the one that moved mass would earn there."""
    if not listing.on_transitions or not np.isnan(listing.reward).any():
        return listing
    rule = Rule.of(listing if unlisted is None else listing.joined(unlisted), n_states)
    by_rule = rule.reward(listing.pairs(), listing.successor % n_states)
    return listing._replace(reward=np.where(np.isnan(listing.reward), by_rule, listing.reward))


def _only_ends(listing: Listing, active: Bools, arrival: Floats) -> Bools:
    """Return the states all of whose outcomes end the episode, and earn nothing."""
    n_states = arrival.size
    ends, successor = np.divmod(listing.successor, n_states)
    # Staying in place as the episode ends is how a table says "terminal". It is no new arrival.
    stays = successor == listing.pairs() // (active.size // n_states)
    earns = (listing.rewards() != 0) | ((arrival[successor] != 0) & ~stays)
    matters = ((ends == 0) | earns) & (listing.probability > 0)
    goes_on = listing.by_pair(np.maximum, matters) > 0
    has_action = active.reshape(n_states, -1).any(axis=1)
    return np.asarray(has_action & ~goes_on.reshape(n_states, -1).any(axis=1))
