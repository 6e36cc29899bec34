"""From listed outcomes to the flat arrays of a model. Every source is validated here, once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.kernels import grouping
from revi.kernels.compiling import EPSILON, Bools, Floats, Ints
from revi.kernels.lanes import LANES
from revi.kernels.rows import Table

MAX_PAIRS = 200_000_000
MAX_REWARD = 1e280  # Leaves room for values up to 1e16 times as large, and their differences.


class Names(NamedTuple):
    """What the user calls each state and action."""

    states: Sequence[Any]
    actions: Sequence[Any]

    @classmethod
    def numbered(cls, n_states: int, n_actions: int) -> Names:
        """Return the numbers from 0 as names."""
        return cls(range(n_states), range(n_actions))

    def of_pair(self, pair: Any) -> str:
        """Return a pair as an error message names it."""
        state, action = divmod(int(pair), len(self.actions))
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"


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
            pair, successor = np.require(pair, np.int64, "C"), np.require(successor, np.int32, "C")
            probability, reward = (np.require(x, float, ["C", "W"]) for x in (probability, reward))
            grouping.group(pair, start.copy(), successor, probability, reward, rows)
            successor, probability, reward = rows[:, 0].astype(np.int32), rows[:, 1], rows[:, 2]
        return cls(start, successor, probability, reward, True)

    def pairs(self) -> Ints:
        """Return the pair of each outcome."""
        return np.repeat(np.arange(self.start.size - 1), np.diff(self.start))

    def pair_of(self, outcome: Any) -> int:
        """Return the pair of one outcome."""
        return int(np.searchsorted(self.start, outcome, side="right")) - 1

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
        rises[self.start] = True
        if rises.all():
            return self
        start, successor = self.start.astype(np.int64), self.successor.astype(np.int32)
        weight = np.array(self.probability)
        reward = np.array(self.reward if self.on_transitions else [])
        grouping.merge(start, successor, weight, reward, np.full(2 * n_states, -1), average)
        reward = reward[: start[-1]] if self.on_transitions else self.reward
        return Listing(
            start, successor[: start[-1]], weight[: start[-1]], reward, self.on_transitions
        )

    def has_end(self, n_states: int) -> bool:
        """Say whether any outcome ends the episode."""
        return bool(self.successor.max(initial=0) >= n_states)

    def by_pair(self, combine: np.ufunc, numbers: Any, empty: float = 0.0) -> Floats:
        """Reduce a number for each outcome to one for each pair."""
        used = self.start[1:] > self.start[:-1]
        if used.all():
            return np.asarray(combine.reduceat(numbers, self.start[:-1]), np.float64)
        result = np.full(used.size, empty)
        result[used] = combine.reduceat(numbers, self.start[:-1][used])
        return result


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A valid model's arrays, which nothing may change."""

    table: Table
    initial: Floats
    terminal: Bools
    names: Names
    counts: Ints | None = None  # Draws for each pair, if the probabilities are frequencies.
    origin: Outcomes | str | None = None  # What was drawn from: a model, "simulator" or "log".
    reward_variance: Floats | None = None  # Of one draw, where each outcome's reward is a mean.

    @cached_property
    def listing(self) -> Listing:
        """The outcomes, without the padding that kernels need."""
        table, size = self.table, self.table.start[-1]
        on_transitions = table.outcome_reward.size > 0
        reward = table.outcome_reward[:size] if on_transitions else table.reward
        return Listing(
            table.start, table.successor[:size], table.probability[:size], reward, on_transitions
        )

    @cached_property
    def widest(self) -> int:
        """The most outcomes that a pair has."""
        return int((self.table.start[1:] - self.table.start[:-1]).max())

    @cached_property
    def reward_size(self) -> float:
        """The largest absolute reward."""
        table = self.table
        lowest = table.reward.min()
        if lowest == -np.inf:
            lowest = table.reward[table.reward > lowest].min()
        return float(max(-lowest, table.reward.max(), table.outcome_reward.max(initial=0.0)))

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached properties, equal models pickle alike.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def rewards(self) -> Floats:
        """Return the reward of each outcome."""
        listing = self.listing
        return listing.reward if listing.on_transitions else listing.reward[listing.pairs()]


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


def validate(
    listing: Listing,
    names: Names,
    *,
    discount: float,
    terminal: ArrayLike | None = None,
    initial: ArrayLike | None = None,
    available: Bools | None = None,
) -> Outcomes:
    """Check a listing, and return the model that it describes. Its arrays are copied.

    `available` is `(S, A)`; by default, a pair is available if it has outcomes listed.
    """
    discount, n_pairs = checks.discount(discount), check_size(names)
    n_states = len(names.states)
    is_terminal = terminal_mask(terminal, n_states)
    listed = listing.start[1:] > listing.start[:-1]
    offered = listed if available is None else available.ravel()
    active = offered & ~np.repeat(is_terminal, n_pairs // n_states)
    if (listed & ~active).any():
        listing = listing.select(np.repeat(active, np.diff(listing.start)))
    listing = _drop_impossible(listing, names)
    _check_rewards(listing, active, names)
    listing = _normalise(listing, active, names).merged(n_states)
    if listing.has_end(n_states):
        is_terminal = is_terminal | _only_ends(listing, active, n_states)
        active = active & ~np.repeat(is_terminal, n_pairs // n_states)
        listing = listing.select(np.repeat(active, np.diff(listing.start)))
    if not active.all():
        check_actions(active.reshape(n_states, -1), is_terminal, names)

    reward, outcome_reward = listing.reward, np.empty(0)
    if listing.on_transitions:
        reward = listing.by_pair(np.minimum, listing.reward)
        if (reward != listing.by_pair(np.maximum, listing.reward)).any():
            outcome_reward = padded(listing.reward, np.float64)
    reward = np.where(active, reward, -np.inf)
    reward.reshape(n_states, -1)[is_terminal] = 0.0
    table = Table(
        listing.start.astype(np.int64),
        padded(listing.successor, np.int32),
        padded(listing.probability, np.float64),
        outcome_reward,
        reward,
        n_states,
        n_pairs // n_states,
        discount,
        listing.has_end(n_states),
    )
    return Outcomes(table, initial_distribution(initial, is_terminal), is_terminal, names)


def single_row(p: Floats) -> Outcomes:
    """Return a model whose only pair with outcomes has the checked distribution `p`."""
    successor, n_states = np.flatnonzero(p), p.size
    start = np.full(n_states + 1, successor.size)
    start[0] = 0
    table = Table(
        start,
        padded(successor, np.int32),
        padded(p[successor], np.float64),
        np.empty(0),
        np.zeros(n_states),
        n_states,
        1,
        1.0,
        False,
    )
    return Outcomes(table, p, start[1:] == start[:-1], Names.numbered(n_states, 1))


def padded(array: Any, kind: type) -> Any:
    """Return a copy with the spare items that a `Table` needs."""
    result = np.empty(array.size + LANES, kind)
    result[: array.size], result[array.size :] = array, 0
    return result


def terminal_mask(terminal: ArrayLike | None, n_states: int) -> Bools:
    """Return which states are terminal, from their numbers or from a mask."""
    mask = np.zeros(n_states, bool)
    if terminal is None:
        return mask
    given = np.asarray(list(terminal) if isinstance(terminal, set | frozenset) else terminal)
    if given.dtype == bool:
        return checks.finite("terminal, as booleans,", given, (n_states,)) > 0
    states = checks.numeric("terminal", given).ravel()
    valid = (states >= 0) & (states < n_states) & (states == np.floor(states))
    checks.require("terminal", given.ravel(), valid, f"a state number from 0 to {n_states - 1}")
    mask[states.astype(int)] = True
    return mask


def availability(available: ArrayLike, shape: tuple[int, int]) -> Bools:
    """Return a checked `(S, A)` mask of the available actions."""
    mask = checks.finite("available", available, shape)
    checks.require("available", mask, (mask == 0) | (mask == 1), "True or False")
    return mask > 0


def initial_distribution(initial: ArrayLike | None, is_terminal: Bools) -> Floats:
    """Return the checked start, which by default is uniform over the states that go on."""
    if initial is not None:
        return checks.distributions("initial", initial, is_terminal.shape)
    weights = ~is_terminal | is_terminal.all()
    return np.asarray(weights / weights.sum())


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


def _drop_impossible(listing: Listing, names: Names) -> Listing:
    p = listing.probability
    lowest = p.min(initial=1.0)
    if not lowest >= 0:
        bad = np.argmin(p >= 0)
        successor = names.states[listing.successor[bad] % len(names.states)]
        raise ValueError(
            f"The probability for {names.of_pair(listing.pair_of(bad))}, successor {successor!r} "
            f"is {p[bad]}. It must be a number from 0 to 1."
        )
    return listing if lowest > 0 else listing.select(p > 0)


def _check_rewards(listing: Listing, active: Bools, names: Names) -> None:
    valid = np.abs(listing.reward) <= MAX_REWARD
    if not listing.on_transitions:
        valid |= ~active
    if not valid.all():
        bad = np.argmin(valid)
        pair = listing.pair_of(bad) if listing.on_transitions else bad
        raise ValueError(
            f"A reward for {names.of_pair(pair)} is {listing.reward[bad]}. It must be a finite "
            f"number, of size at most {MAX_REWARD:g}. To forbid an action, make it unavailable."
        )


def _normalise(listing: Listing, active: Bools, names: Names) -> Listing:
    with np.errstate(over="ignore"):
        sums = np.where(active, listing.by_pair(np.add, listing.probability), 1.0)
    miss, widths = np.abs(sums - 1), np.diff(listing.start)
    if miss.max() > 1e-6:
        bad = np.flatnonzero(miss > np.maximum(1e-6, _rounding_allowance(listing, widths)))
        if bad.size:
            others = f" So do those of {bad.size - 1:,} more pairs." if bad.size > 1 else ""
            remedy = (
                "Add the missing successors or, if these are counts, divide them by their sum."
                if widths[bad[0]]
                else "Give it successors, or mark it with available= or terminal=."
            )
            raise ValueError(
                f"The probabilities for {names.of_pair(bad[0])} sum to {sums[bad[0]]:.12g}, "
                f"not 1.{others} {remedy}"
            )
    # Rows that are right to rounding stay as they are, so a saved model reads back the same.
    is_right = miss <= EPSILON * (1 + widths / 2)
    if is_right.all():
        return listing
    return listing._replace(
        probability=listing.probability / np.repeat(np.where(is_right, 1.0, sums), widths)
    )


def _rounding_allowance(listing: Listing, widths: Ints) -> Floats:
    """Return how far from 1 each row could sum, were its entries rounded as they are written."""
    p = np.minimum(listing.probability, 2.0)
    digits = np.full(p.size, 17)
    for places in range(9, -1, -1):
        rounded = np.round(p, places)
        digits[(rounded == p) | (rounded.astype(np.float32) == p)] = places
    longest = listing.by_pair(np.maximum, digits)
    all_equal = listing.by_pair(np.minimum, p) == listing.by_pair(np.maximum, p)
    allowance = np.minimum(widths * 0.5 * 10.0**-longest, 0.01) + 1e-7
    return np.where((longest >= 3) | (all_equal & (widths > 1)), allowance, 0.0)


def _only_ends(listing: Listing, active: Bools, n_states: int) -> Bools:
    """Return the states all of whose outcomes end the episode with reward 0."""
    reward = listing.reward if listing.on_transitions else listing.reward[listing.pairs()]
    goes_on = listing.by_pair(np.maximum, (listing.successor < n_states) | (reward != 0)) > 0
    return np.asarray(active.reshape(n_states, -1).any(1) & ~goes_on.reshape(n_states, -1).any(1))
