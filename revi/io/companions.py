"""Tables that go with a model: distances between its states, and policies."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from revi import checks
from revi.array_types import FloatRows, Policy
from revi.io.columns import Columns
from revi.io.headers import Layout
from revi.io.options import Source
from revi.outcomes.names import Names
from revi.outcomes.validation import Outcomes

_DISTANCE = Layout(("state", "next_state", "distance"))
_POLICY = Layout(("state", "action"), ("probability",))
_BEFORE_JSON = b"\xef\xbb\xbf \t\r\n"  # A byte-order mark, and white space.


def read_distance(source: Source, names: Names, encoding: str) -> FloatRows:
    """Return the `(S, S)` distances in a table. One that is left out is the same as its reverse."""
    columns = Columns(source, _DISTANCE, encoding=encoding)
    n_states = len(names.states)
    checks.fits("A distance between all states", n_states * n_states)
    state = columns.places("state", names.states)
    successor = columns.places("next_state", names.states)
    given = columns.numbers("distance", least=0)
    distance = np.full((n_states, n_states), np.nan)
    np.fill_diagonal(distance, 0.0)
    distance[successor, state] = given
    distance[state, successor] = given
    problem = "Another row gives these states another distance. Keep one."
    columns.require("distance", distance[state, successor] == given, problem)
    missing = np.argwhere(np.isnan(distance))
    if missing.size:
        one, other = (names.states[place] for place in missing[0])
        raise ValueError(f"No distance is given between {one!r} and {other!r}. Add a row for it.")
    return distance


def read_policy(path: str, outcomes: Outcomes) -> Policy:
    """Return the policy in a result of any format, or in a table of `state, action`."""
    data = Path(path).read_bytes()
    text = data.lstrip(_BEFORE_JSON).rstrip()
    is_json = text.startswith(b"{") or (text.startswith(b"[") and text.endswith(b"]"))
    columns = Columns(_table_in_json(path, data) if is_json else path, _POLICY)
    names = outcomes.names
    state = columns.places("state", names.states)
    action = columns.places("action", names.actions)
    probability = columns.numbers("probability", least=0) if "probability" in columns else 1.0
    policy = np.zeros((len(names.states), len(names.actions)))
    np.add.at(policy, (state, action), probability)

    has_row = np.bincount(state, minlength=len(names.states)) > 0
    missing = np.flatnonzero(~has_row & ~outcomes.terminal)
    if missing.size:
        raise ValueError(
            f"{path} gives no action for state {names.states[missing[0]]!r} ({missing.size:,} such "
            "in all). Give one for each state that is not terminal."
        )
    sums = policy.sum(axis=1)
    bad = np.flatnonzero((abs(sums - 1) > checks.SUM_TOLERANCE) & ~outcomes.terminal)
    if bad.size:
        raise ValueError(
            f"The policy's actions in state {names.states[bad[0]]!r} have probability "
            f"{sums[bad[0]]:.12g} in all. Give each state one row, or several with a column of "
            "probabilities that sum to 1."
        )
    return policy.argmax(axis=1) if np.isin(policy, (0, 1)).all() else policy


def _table_in_json(path: str, data: bytes) -> dict[str, list[object]]:
    try:
        saved = json.loads(data)
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}. Mend it, or save it again.") from None
    for key in ("states", "policy"):
        if not isinstance(saved, dict) or not isinstance(saved.get(key), list):
            raise ValueError(
                f'{path} has no list "{key}". A policy in JSON looks like '
                '{"states": ["new", "worn"], "policy": ["use", "mend"]}.'
            )
    states, choices = saved["states"], saved["policy"]
    if len(states) != len(choices):
        raise ValueError(
            f'{path} has {len(states):,} items in "states" and {len(choices):,} in "policy". Give '
            "one action for each state."
        )
    table: dict[str, list[object]] = {"state": [], "action": [], "probability": []}
    for state, choice in zip(states, choices):
        chances = choice.items() if isinstance(choice, dict) else [(choice, 1.0)]
        for action, probability in chances:
            table["state"].append(_as_name(state))
            table["action"].append(_as_name(action))
            table["probability"].append(probability)
    return table


def _as_name(item: object) -> object:
    """Return a tuple for the list that JSON made of it."""
    return tuple(item) if isinstance(item, list) else item
