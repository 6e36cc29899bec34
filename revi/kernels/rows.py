"""The model as kernels see it, one pair's row, and what a ball must do with a row."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from revi.kernels.compiling import EPSILON, Floats, Ints, by_ball, inlined, kernel
from revi.kernels.lanes import (
    LANES,
    READ_AHEAD,
    extremes,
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
from revi.kernels.ledger import ENTRY, Ledger
from revi.kernels.team import new_meter

DUAL_ROUNDINGS = (
    24  # A dual errs by at most this many epsilons of the span, and one for each outcome.
)
TINY_SPAN = 1e-307  # Values closer than this count as equal: its reciprocal could overflow.
UNDERFLOW = 2 * TINY_SPAN  # Covers that, and products too small for a double to round well.
QUEUE = 512
Parameters = Any  # A ball's own NamedTuple. Its first field is the array `radius`.


class Table(NamedTuple):
    """A model's outcomes. Those of pair `s * n_actions + a` lie at `start[pair]:start[pair + 1]`.

    Arrays over outcomes have `LANES` spare items at the end, so that a vector load is safe.
    An outcome that ends the episode in state `t` has the successor `n_states + t`, so where
    `has_end`, an array of values has a second half of zeros.
    """

    start: Ints
    successor: Ints
    probability: Floats  # Never 0.
    outcome_reward: Floats  # Empty where rewards depend on the pair alone.
    reward: Floats  # The pair's lowest. With no outcomes: 0 if terminal, -inf if unavailable.
    n_states: int
    n_actions: int
    discount: float
    has_end: bool


class Outlook(NamedTuple):
    """The values that a backup looks ahead to."""

    values: Floats
    discount: float
    magnitude: float  # The largest absolute value.


class Row(NamedTuple):
    """One pair's outcomes, padded to whole vectors with massless copies.

    `v` is the discounted value of the successor, plus the reward above the pair's lowest.
    """

    p: Floats
    v: Floats
    size: int
    lowest: float
    highest: float
    first: int  # Where the outcomes start in the table,
    successor: Ints  # and the table's successors.
    outlook: Outlook
    bar: float  # If the worst case is below this, any upper bound below it will do.
    spare: Floats  # Room for two more arrays like `p`, which a ball may use.
    pair: int
    reward: float  # The pair's lowest, which `v` leaves out.


class Visit(NamedTuple):
    """A pair to back up. It must have outcomes."""

    pair: int
    upcoming: int  # Outcomes that will be read soon start here.
    bar: float  # If Q is below this, any upper bound below it will do.


class Scratch(NamedTuple):
    """One thread's room for a row and its worst case."""

    p: Floats
    v: Floats
    q: Floats
    spare: Floats
    to: Ints
    queue: Ints  # Pairs that wait for a backup.
    ledger: Ledger
    meter: Ints

    @classmethod
    def of(cls, width: int, n_actions: int) -> Scratch:
        """Return room for `width` outcomes."""
        size = (width // LANES + 1) * LANES
        memory, queue = np.empty(5 * size + LANES), np.empty(max(QUEUE, n_actions) + 1, np.int64)
        # A vector that straddles two cache lines is slow to read back.
        block = memory[-memory.ctypes.data // 8 % LANES :][: 5 * size].reshape(5, size)
        ledger = np.empty(n_actions, ENTRY)
        return cls(
            block[0],
            block[1],
            block[2],
            block[3:],
            np.empty(size, np.int32),
            queue,
            ledger,
            new_meter(),
        )


@by_ball
def dual(ball: Parameters, row: Row, radius: float, hint: float) -> Any:
    """Return `(value, price, hint, ...)`: the row's worst case, by the ball's own method.

    `price` is how fast the value falls as the radius grows, for balls that can share a budget.
    `hint` comes back at this pair's next backup, and is 0 at the first. It may save time,
    and must not matter otherwise. Any further items are for `tilt`.
    """
    raise NotImplementedError


@by_ball
def tilt(ball: Parameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints) -> int:
    """Write a distribution that attains `dual`'s answer into `q`, and return its length.

    The row's own outcomes come first. Mass that moves to other states follows, with those
    states at the same places in `to`.
    """
    raise NotImplementedError


@kernel
def look_ahead(table: Table, values: Floats) -> Outlook:
    """Return the outlook on `values`."""
    low, high = extremes(values, 0, table.n_states + table.has_end)
    return Outlook(values, table.discount, max(high, -low))


@inlined
def in_turn(table: Table, pair: int) -> Visit:
    """Return the visit of a sweep that reads every pair in turn."""
    return Visit(pair, table.start[np.uint64(pair)] + READ_AHEAD, -np.inf)


@inlined
def gather(table: Table, visit: Visit, outlook: Outlook, scratch: Scratch) -> Row:
    """Lay out a pair's row in the scratch arrays."""
    begin, reward = table.start[np.uint64(visit.pair)], table.reward[np.uint64(visit.pair)]
    size = table.start[np.uint64(visit.pair + 1)] - begin
    lowest, highest = repeat(np.inf), repeat(-np.inf)
    j = 0
    while j < size:
        prefetch(table.probability, visit.upcoming + j)
        prefetch(table.successor, visit.upcoming + j)
        worth = outlook.discount * take(outlook.values, table.successor, begin + j)
        if table.outcome_reward.size:
            prefetch(table.outcome_reward, visit.upcoming + j)
            worth += load(table.outcome_reward, begin + j) - reward
        live = first(size - j)
        worth = where(live, worth, repeat_first(worth))
        store(scratch.v, j, worth)
        store(scratch.p, j, where(live, load(table.probability, begin + j), 0.0))
        lowest, highest = minimum(lowest, worth), maximum(highest, worth)
        j += LANES
    prefetch(table.probability, visit.upcoming + j)
    prefetch(table.successor, visit.upcoming + j)
    low, high, bar = least(lowest), greatest(highest), visit.bar - reward
    return Row(
        scratch.p,
        scratch.v,
        size,
        low,
        high,
        begin,
        table.successor,
        outlook,
        bar,
        scratch.spare,
        visit.pair,
        reward,
    )


@inlined
def has_outcomes(table: Table, pair: int) -> bool:
    """Say whether the pair is available, and its state not terminal."""
    return bool(table.start[np.uint64(pair + 1)] > table.start[np.uint64(pair)])


@inlined
def radius_of(ball: Parameters, index: int) -> float:
    """Return the radius at `index`, where one number may stand for all."""
    return float(ball.radius[np.uint64(index if ball.radius.size > 1 else 0)])


@inlined
def rounding_of(row: Row, value: float) -> float:
    """Bound the error of a dual, beyond the rounding of the row's values and of its result."""
    return EPSILON * (DUAL_ROUNDINGS + row.size) * (row.highest - min(row.lowest, value))


@inlined
def solve_row(
    ball: Parameters, table: Table, visit: Visit, outlook: Outlook, scratch: Scratch, hints: Floats
) -> tuple[Row, Any]:
    """Return a pair's row, and the answer of the ball's dual for it."""
    row, pair = gather(table, visit, outlook, scratch), np.uint64(visit.pair)
    answer = dual(ball, row, radius_of(ball, visit.pair), float(hints[pair]))
    hints[pair] = answer[2]
    return row, answer


@by_ball
def back_up(
    ball: Parameters, table: Table, visit: Visit, outlook: Outlook, scratch: Scratch, hints: Floats
) -> tuple[float, float]:
    """Return Q = r + discount * (the least q.V over the ball), and the dual's rounding."""
    row, answer = solve_row(ball, table, visit, outlook, scratch, hints)
    return table.reward[np.uint64(visit.pair)] + answer[0], rounding_of(row, answer[0])


@inlined
def tie_margin(q_value: float, state_value: float) -> float:
    """Return how far below the best Q another may be, and differ by rounding alone."""
    return 4 * EPSILON * max(abs(q_value), abs(state_value))
