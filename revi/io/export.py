"""A model as the table that `revi.io.tables` reads back."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from revi.array_types import Bools, Floats, Ints
from revi.io import files
from revi.outcomes.arguments import initial_distribution
from revi.outcomes.listing import Listing
from revi.outcomes.validation import Outcomes


class _Rows(NamedTuple):
    pair: Ints
    successor: Ints
    probability: Floats
    reward: Floats
    is_listed: Bools

    @classmethod
    def of_listing(cls, listing: Listing, is_listed: Bools) -> _Rows:
        return cls(
            listing.pairs(), listing.successor, listing.probability, listing.rewards(), is_listed
        )

    @classmethod
    def earning_nothing(cls, pair: Ints, successor: Ints, probability: float) -> _Rows:
        size = pair.size
        return cls(pair, successor, np.full(size, probability), np.zeros(size), np.ones(size, bool))


def write_table(outcomes: Outcomes, path: str | os.PathLike[str] | None) -> files.Table:
    """Return the columns of `MDP.to_table`, and save them if there is a path."""
    states, actions = outcomes.names
    rows = _rows_of(outcomes)
    state, action = np.divmod(rows.pair, len(actions))
    ends, successor = np.divmod(rows.successor, len(states))
    columns: files.Table = {
        "state": [states[i] for i in state.tolist()],
        "action": [actions[i] for i in action.tolist()],
        "next_state": [states[i] for i in successor.tolist()],
        "probability": rows.probability,
        "reward": rows.reward,
    }
    if ends.any():
        columns["terminated"] = ends > 0
    default_start = initial_distribution(None, outcomes.names, outcomes.terminal)
    if not np.array_equal(outcomes.initial, default_start):
        columns["initial"] = outcomes.initial[state]
    if outcomes.given.arrival.any():
        columns["arrival_reward"] = outcomes.given.arrival[state]
    if not rows.is_listed.all():
        columns["listed"] = rows.is_listed
    if path is not None:
        delimiter = "\t" if Path(path).suffix.lower() == ".tsv" else ","
        files.write_text(path, files.to_csv(columns, delimiter))
    return columns


def _rows_of(outcomes: Outcomes) -> _Rows:
    n_states, n_actions = outcomes.table.n_states, outcomes.table.n_actions
    given = outcomes.given
    listed = outcomes.listed()
    pair = listed.pairs()
    is_listed = np.ones(pair.size, bool) if given.assumed is None else ~given.assumed[pair]
    parts = [_Rows.of_listing(listed, is_listed)]
    if given.unlisted is not None:
        parts.append(
            _Rows.of_listing(given.unlisted, np.zeros(given.unlisted.successor.size, bool))
        )

    # A terminal state gets a row that ends with nothing, and an unused action a row of no mass.
    is_used = np.bincount(pair % n_actions, minlength=n_actions) > 0
    terminal = np.flatnonzero(outcomes.terminal)
    terminal_pair = terminal * n_actions + is_used.argmax()
    parts.append(_Rows.earning_nothing(terminal_pair, terminal + n_states, probability=1.0))
    unused = np.flatnonzero(~is_used)
    parts.append(_Rows.earning_nothing(unused, np.zeros_like(unused), probability=0.0))
    return _Rows(*map(np.concatenate, zip(*parts)))
