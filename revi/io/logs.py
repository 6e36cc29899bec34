"""Models estimated from a log, which has a row for each step."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from revi import checks
from revi.array_types import Bools, Floats
from revi.io import steps
from revi.io.columns import Columns
from revi.io.headers import NAMING, Layout, bare, remedy
from revi.outcomes.arguments import arrival_rewards, terminal_mask
from revi.outcomes.draws import tally, to_outcomes
from revi.outcomes.listing import Listing
from revi.outcomes.names import Names
from revi.outcomes.validation import Outcomes

_LOG = Layout((*NAMING, "reward"), (*steps.ENDS, "count", "probability"))
_MOST_COUNTED = 1e12


def read_log(
    source: Any,
    *,
    discount: float,
    terminal: Any,
    initial: Any,
    arrival: Any,
    rewards: str,
    unexplored: str | None,
    states: Any,
    actions: Any,
    **reading: Any,
) -> Outcomes:
    """Return the model of `MDP.from_transitions`."""
    checks.discount(discount)
    checks.one_of("rewards", rewards, ("mean", "distinct"))
    if unexplored is not None:
        checks.one_of("unexplored", unexplored, ("worst",))
    columns = Columns(source, _LOG, **reading)
    _refuse_a_model(columns)
    columns.log_ignored()
    rows = steps.read(columns, states, actions)
    names, n_states = rows.names, len(rows.names.states)
    _refuse_shifted_labels(names, states, actions)
    arrival = arrival_rewards(arrival, names)
    reward = columns.numbers("reward")
    draws = Listing.of_columns(names, rows.pair, rows.successor, _counts(columns), reward)

    was_left = np.diff(draws.start[:: len(names.actions)]) > 0
    is_terminal = terminal_mask(terminal, names)
    if not was_left.all():
        is_terminal |= ~was_left & rows.only_ended_in()
    is_unexplored = ~was_left & ~is_terminal
    assumed = None
    if is_unexplored.any():
        assumed = np.repeat(is_unexplored, len(names.actions))
        if unexplored is None:
            _refuse_or_warn(rows, is_unexplored)
        lowest = (reward + arrival[rows.successor % n_states]).min()
        may_end = bool(is_terminal.any()) or draws.has_end(n_states)
        draws = draws.joined(_worst_futures(names, is_unexplored, lowest, may_end, arrival))

    draws, variance = tally(draws, n_states, average=rewards == "mean")
    start = initial
    options = {"discount": discount, "terminal": is_terminal, "initial": start, "arrival": arrival}
    outcomes = to_outcomes(draws, variance, names, "log", assumed=assumed, **options)
    assert outcomes.counts is not None
    outcomes.counts[is_unexplored] = 0
    is_known = ~outcomes.terminal & was_left
    if start is None and is_known.any():
        return replace(outcomes, initial=is_known / is_known.sum())
    return outcomes


def _refuse_a_model(columns: Columns) -> None:
    if "probability" in columns or "idoutcome" in map(bare, columns.ignored):
        raise ValueError(
            "This table has probabilities, so it is a model and not a log. Use from_table (leave "
            f"out --log). If they are not the outcomes', pass {remedy('probability', None)}."
        )


def _counts(columns: Columns) -> Floats:
    if "count" not in columns:
        return np.ones(len(columns))
    counts = columns.numbers("count", 1)
    for row in np.flatnonzero((counts % 1 > 0) | (counts > _MOST_COUNTED))[:1]:
        columns.refuse("count", row, f"It must be a whole number up to {_MOST_COUNTED:.0e}.")
    return counts


def _refuse_shifted_labels(names: Names, states: Any, actions: Any) -> None:
    """Refuse whole-number labels that look like indices, and would not be."""
    sides = [
        ("states", states, names.states, names.actions),
        ("actions", actions, names.actions, names.states),
    ]
    for option, given, labels, others in sides:
        if given is not None or not _are_whole(labels):
            continue
        first, last = labels[0], labels[-1]
        marks_nowhere = option == "states" and first == -1
        if last - first >= len(labels):
            missing = next(first + i for i, label in enumerate(labels) if label != first + i)
            problem = f"skip {missing}"
        elif (first > 0 or marks_nowhere) and _are_whole(others) and others[0] == 0:
            problem = f"start at {first}, and its other labels at 0"
        else:
            continue
        raise ValueError(
            f"The log's {option} {problem}, so numbering them from 0 would shift them, and "
            f"policy[observation] would be wrong. List all of them, as in {option}=range("
            f'{last + 1}). If the labels are only names, pass {option}="seen".'
        )


def _are_whole(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, int | np.integer) for label in labels)


def _refuse_or_warn(rows: steps.Steps, is_unexplored: Bools) -> None:
    states = rows.names.states
    may_be_goals = np.flatnonzero(is_unexplored & rows.entered()[0])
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
    successor = state + len(names.states) if may_end and lowest > 0 else state
    return Listing.of_columns(
        names,
        state * len(names.actions),
        successor.astype(np.int32),
        np.ones(state.size),
        lowest - arrival[state],
    )
