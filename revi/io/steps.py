"""What the rows of a model's table and of a log share: a state, an action and a successor."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from revi import checks
from revi.array_types import Bools, Ints
from revi.io.columns import Columns
from revi.outcomes.listing import MAX_PAIRS, check_size
from revi.outcomes.names import Names, checked_names

ENDS = ("terminated", "done", "truncated")


class Steps(NamedTuple):
    """A table's rows, as numbers."""

    names: Names
    state: Ints
    pair: Ints
    successor: Ints  # `S + t` for a step that ends the episode in state `t`.
    marks_ends: bool

    def entered(self) -> Bools:
        """Return, as `(2, S)`, which states some step goes on in, and which some step ends in."""
        n_states = len(self.names.states)
        return np.bincount(self.successor, minlength=2 * n_states).reshape(2, n_states) > 0

    def only_ended_in(self) -> Bools:
        """Return the states that are entered, and only as an episode ends."""
        if not self.marks_ends:
            return np.zeros(len(self.names.states), bool)
        goes_on, ends = self.entered()
        return np.asarray(ends & ~goes_on)


def read(columns: Columns, states: Any, actions: Any) -> Steps:
    """Number the rows. `states` and `actions` are the user's lists of names, if any."""
    state_names, (state, successor) = _numbered(columns, "states", states, "state", "next_state")
    action_names, (action,) = _numbered(columns, "actions", actions, "action")
    names = Names(state_names, action_names)
    check_size(names)
    marks_ends = "terminated" in columns or "done" in columns
    if marks_ends:
        successor = successor + _ends(columns) * np.int32(len(state_names))
    pair = state.astype(np.int64)
    pair *= len(action_names)
    pair += action
    return Steps(names, state, pair, successor, marks_ends)


def _ends(columns: Columns) -> Bools:
    if "terminated" in columns:
        return columns.flags("terminated")
    # A time limit stops the record, but the process would have gone on.
    return columns.flags("done") & ~columns.flags("truncated")


def _numbered(
    columns: Columns, option: str, given: Any, *roles: str
) -> tuple[Sequence[Any], list[Ints]]:
    if given is None or (isinstance(given, str) and given == "seen"):
        return columns.names(*roles)
    if isinstance(given, numbers.Integral):
        given = range(checks.whole(option, given, 1, MAX_PAIRS))
    names = checked_names(option, given)
    return names, [columns.places(role, names, f"{option}=") for role in roles]
