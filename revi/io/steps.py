"""What the rows of a model's table and of a log share: a state, an action and a successor."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from revi import checks
from revi.array_types import Bools, Ints
from revi.io.columns import Columns
from revi.io.options import NameList, TableOptions
from revi.outcomes.listing import MAX_PAIRS, check_size
from revi.outcomes.names import Name, Names, checked_names

ENDS = ("terminated", "done", "truncated")


class Steps(NamedTuple):
    """A table's rows, as numbers."""

    names: Names
    state: Ints
    pair: Ints
    successor: Ints  # `S + t` for a step that ends the episode in state `t`.
    marks_ends: bool

    def goes_on_in(self) -> Bools:
        """Return the states that some step enters without ending the episode."""
        return self._is_successor()[: len(self.names.states)]

    def only_ended_in(self) -> Bools:
        """Return the states that are entered, and only as an episode ends."""
        n_states = len(self.names.states)
        if not self.marks_ends:
            return np.zeros(n_states, bool)
        is_successor = self._is_successor()
        return is_successor[n_states:] & ~is_successor[:n_states]

    def _is_successor(self) -> Bools:
        return np.bincount(self.successor, minlength=2 * len(self.names.states)) > 0


def read(columns: Columns, options: TableOptions) -> Steps:
    """Number the rows."""
    state_names, (state, successor) = _numbered(
        columns, "states", options.states, "state", "next_state"
    )
    action_names, (action,) = _numbered(columns, "actions", options.actions, "action")
    names = Names(state_names, action_names)
    check_size(names)
    marks_ends = "terminated" in columns or "done" in columns
    if marks_ends:
        successor = successor + _ends(columns) * np.int32(len(state_names))
    pair = state.astype(np.int64)
    pair *= len(action_names)
    pair += action
    return Steps(names, state, pair, successor, marks_ends)


def lists_names(given: NameList | None) -> bool:
    """Say whether `states=` or `actions=` gives names, in place of the sorted labels."""
    return given is not None and not (isinstance(given, str) and given == "seen")


def _ends(columns: Columns) -> Bools:
    if "terminated" in columns:
        return columns.flags("terminated")
    # A time limit stops the record, but the process would have gone on.
    return columns.flags("done") & ~columns.flags("truncated")


def _numbered(
    columns: Columns, option: str, given: NameList | None, *roles: str
) -> tuple[Sequence[Name], list[Ints]]:
    if not lists_names(given):
        return columns.names(*roles)
    if isinstance(given, numbers.Integral):
        given = range(checks.whole(option, given, 1, MAX_PAIRS))
    names = checked_names(option, given)
    return names, [columns.places(role, names, f"{option}=") for role in roles]
