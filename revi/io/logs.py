"""Models estimated from a log, which has a row for each step."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from revi import checks
from revi.array_types import Bools, Floats
from revi.io import labels, steps
from revi.io.columns import Columns
from revi.io.headers import NAMING, Layout, bare, remedy
from revi.io.options import Source, TableOptions
from revi.outcomes.arguments import arrival_rewards, terminal_mask
from revi.outcomes.draws import tally, to_outcomes
from revi.outcomes.listing import Listing
from revi.outcomes.names import Names
from revi.outcomes.validation import Outcomes

_LOG = Layout((*NAMING, "reward"), (*steps.ENDS, "count", "probability"))
_MOST_COUNTED = 1e12  # Thousands of such rows still sum exactly in a double.


def read_log(
    source: Source, options: TableOptions, rewards: str, unexplored: str | None
) -> Outcomes:
    """Return the model of `MDP.from_transitions`."""
    checks.discount(options.discount)
    checks.one_of("rewards", rewards, ("mean", "distinct"))
    if unexplored is not None:
        checks.one_of("unexplored", unexplored, ("worst",))
    columns = Columns(source, _LOG, options.columns, options.encoding, options.keep_case)
    _refuse_a_model(columns)
    columns.log_ignored()
    counts = _drop_unseen_rows(columns)
    rows = steps.read(columns, options)
    names = rows.names
    n_states, n_actions = len(names.states), len(names.actions)
    is_terminal = terminal_mask(options.terminal, names)
    ends_episode = np.append(is_terminal, np.ones(n_states, bool))  # For each kind of successor.
    labels.refuse_missing(columns, options, is_last=ends_episode[rows.successor])
    labels.refuse_shifted(columns, options, names)
    arrival = arrival_rewards(options.arrival, names)
    reward = columns.numbers("reward")
    draws = Listing.of_columns(names, rows.pair, rows.successor, counts, reward)

    was_left = np.diff(draws.start[::n_actions]) > 0
    if not was_left.all():
        is_terminal |= ~was_left & rows.only_ended_in()
    is_unexplored = ~was_left & ~is_terminal
    assumed = None
    if is_unexplored.any():
        assumed = np.repeat(is_unexplored, n_actions)
        if unexplored is None:
            _refuse_or_warn(rows, is_unexplored)
        lowest = (reward + arrival[rows.successor % n_states]).min()
        may_end = bool(is_terminal.any()) or draws.has_end(n_states)
        draws = draws.joined(_worst_futures(names, is_unexplored, lowest, may_end, arrival))

    draws, variance = tally(draws, n_states, average=rewards == "mean")
    outcomes = to_outcomes(
        draws,
        variance,
        names,
        "log",
        discount=options.discount,
        terminal=is_terminal,
        initial=options.initial,
        arrival=arrival,
        assumed=assumed,
    )
    assert outcomes.counts is not None
    outcomes.counts[is_unexplored] = 0
    is_known = ~outcomes.terminal & was_left
    if options.initial is None and is_known.any():
        return replace(outcomes, initial=is_known / is_known.sum())
    return outcomes


def _refuse_a_model(columns: Columns) -> None:
    if "probability" in columns or "idoutcome" in map(bare, columns.ignored):
        raise ValueError(
            "This table has probabilities, so it is a model and not a log. Use from_table (leave "
            f"out --log). If they are not the outcomes', pass {remedy('probability', None)}."
        )


def _drop_unseen_rows(columns: Columns) -> Floats:
    """Drop the rows that never happened, and return how often each of the others did."""
    if "count" not in columns:
        return np.ones(len(columns))
    counts = columns.numbers("count", least=0)
    is_count = (counts % 1 == 0) & (counts <= _MOST_COUNTED)
    columns.require("count", is_count, f"It must be a whole number up to {_MOST_COUNTED:.0e}.")
    if counts.all():
        return counts
    if not counts.any():
        columns.refuse("count", 0, "So is every other. A log needs a step that happened.")
    columns.keep(counts > 0)
    return counts[counts > 0]


def _refuse_or_warn(rows: steps.Steps, is_unexplored: Bools) -> None:
    states = rows.names.states
    may_be_goals = np.flatnonzero(is_unexplored & rows.goes_on_in())
    if may_be_goals.size and not rows.marks_ends:
        raise ValueError(
            f"The log enters state {states[may_be_goals[0]]!r} and never leaves it "
            f"({may_be_goals.size:,} such in all), and no column says whether episodes end there. "
            "If they do, name it in terminal= (--terminal). To give it the lowest value that the "
            'rewards allow, pass unexplored="worst" (--unexplored worst).'
        )
    warnings.warn(
        f"The log never leaves {is_unexplored.sum():,} of its states, such as "
        f"{states[int(is_unexplored.argmax())]!r}. They get the lowest value that its rewards "
        "allow.",
        stacklevel=4,
    )


def _worst_futures(
    names: Names, is_unexplored: Bools, lowest: float, may_end: bool, arrival: Floats
) -> Listing:
    """Return a step for each such state: the lowest reward, for ever or once if that is less."""
    state = np.flatnonzero(is_unexplored)
    ends_at_once = may_end and lowest > 0
    successor = state + len(names.states) if ends_at_once else state
    return Listing.of_columns(
        names,
        state * len(names.actions),
        successor.astype(np.int32),
        np.ones(state.size),
        lowest - arrival[state],
    )
