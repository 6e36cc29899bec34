"""The model as kernels see it, and one pair's row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import FloatRows, Floats, Int32s, Ints
from revi.kernels import tuning
from revi.kernels.backup.budget.ledger import Entry
from revi.kernels.runtime.compiling import inlined
from revi.kernels.runtime.lanes import (
    LANES,
    first,
    greatest,
    least,
    load,
    maximum,
    minimum,
    prefetch,
    repeat,
    repeat_first,
    store,
    take,
    where,
)
from revi.kernels.runtime.signatures import Records, new_records
from revi.kernels.runtime.team import new_meter


class Table(NamedTuple):
    """A model's outcomes. Those of pair `s * n_actions + a` lie at `start[pair]:start[pair + 1]`.

    Arrays over outcomes have `LANES` spare items at the end, so that a vector load is safe.
    An outcome that ends the episode in state `t` has the successor `n_states + t`, so where
    `has_end`, an array of values has a second half of zeros.
    """

    start: Ints
    successor: Int32s
    probability: Floats  # Never 0.
    outcome_reward: Floats  # Empty unless `rewards_vary`.
    reward: Floats  # The pair's lowest. With no outcomes: 0 if terminal, -inf if unavailable.
    n_states: int
    n_actions: int
    discount: float
    has_end: bool
    rewards_vary: bool  # Among the outcomes of some pair.


class Outlook(NamedTuple):
    """The values that a backup looks ahead to."""

    values: Floats
    discount: float
    magnitude: float  # The largest absolute value.


class Row(NamedTuple):
    """One pair's outcomes, padded to whole vectors with massless copies.

    `v` is each outcome's worth: its successor's discounted value, plus its reward above `reward`.
    """

    p: Floats
    v: Floats
    size: int
    lowest: float
    highest: float
    pair: int
    first: int  # Where the outcomes start in the table.
    reward: float  # The pair's lowest.
    cutoff: float  # If the worst case is below this, any upper bound below it will do.


class Visit(NamedTuple):
    """A pair to back up. It must have outcomes."""

    pair: int
    upcoming: int  # Outcomes that will be read soon start here.
    cutoff: float  # If Q is below this, any upper bound below it will do.


class Scratch(NamedTuple):
    """One thread's space for a row and its worst case."""

    p: Floats
    v: Floats
    q: Floats
    spare: FloatRows  # Two more arrays like `p`, which a ball may use.
    destination: Int32s  # Where the mass in `q` goes, beyond the row's own outcomes.
    queue: Ints  # Pairs that wait for a backup.
    ledger: Records[Entry]  # For each action of a state that shares a budget.
    meter: Ints

    @classmethod
    def of(cls, width: int, n_actions: int) -> Scratch:
        """Return space for `width` outcomes."""
        size = (width // LANES + 1) * LANES
        memory = np.empty(5 * size + LANES)
        # A vector that straddles two cache lines is slow to read back.
        aligned = memory[-memory.ctypes.data // 8 % LANES :]
        rows = aligned[: 5 * size].reshape(5, size)
        return cls(
            p=rows[0],
            v=rows[1],
            q=rows[2],
            spare=rows[3:],
            destination=np.empty(size, np.int32),
            queue=np.empty(max(tuning.QUEUE, n_actions) + 1, np.int64),
            ledger=new_records(Entry, n_actions),
            meter=new_meter(),
        )


def padded_values(table: Table, values: Floats | float = 0.0) -> Floats:
    """Return new values as kernels take them, with zeros for the episode's ends."""
    array = np.zeros(2 * table.n_states if table.has_end else table.n_states)
    array[: table.n_states] = values
    return array


@inlined
def has_outcomes(start: Ints, pair: int) -> bool:
    """Say whether the pair is available, and its state not terminal."""
    return bool(start[pair + 1] > start[pair])


@inlined
def in_turn(start: Ints, pair: int) -> Visit:
    """Return the visit of a sweep that reads every pair in turn."""
    return Visit(pair, start[pair] + tuning.READ_AHEAD, -np.inf)


@inlined
def gather(table: Table, visit: Visit, outlook: Outlook, p: Floats, v: Floats) -> Row:
    """Lay out a pair's row in `p` and `v`."""
    begin = table.start[visit.pair]
    size = table.start[visit.pair + 1] - begin
    reward = table.reward[visit.pair]
    lowest, highest = repeat(np.inf), repeat(-np.inf)
    j = 0
    while j < size:
        prefetch(table.probability, visit.upcoming + j)
        prefetch(table.successor, visit.upcoming + j)
        worth = outlook.discount * take(outlook.values, table.successor, begin + j)
        if table.rewards_vary:
            prefetch(table.outcome_reward, visit.upcoming + j)
            worth += load(table.outcome_reward, begin + j) - reward
        is_outcome = first(size - j)
        worth = where(is_outcome, worth, repeat_first(worth))
        store(v, j, worth)
        store(p, j, where(is_outcome, load(table.probability, begin + j), 0.0))
        lowest = minimum(lowest, worth)
        highest = maximum(highest, worth)
        j += LANES
    prefetch(table.probability, visit.upcoming + j)
    prefetch(table.successor, visit.upcoming + j)
    cutoff = visit.cutoff - reward
    return Row(p, v, size, least(lowest), greatest(highest), visit.pair, begin, reward, cutoff)
