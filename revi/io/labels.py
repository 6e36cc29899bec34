"""Labels in a log that would be misread: missing values, and numbers that would shift."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from revi.array_types import Bools
from revi.io.columns import Columns
from revi.io.options import TableOptions
from revi.io.steps import lists_names
from revi.outcomes.listing import MAX_PAIRS
from revi.outcomes.names import Name, Names

# How R, NumPy, pandas, spreadsheets and databases write a missing number, in lower case.
_MISSING = {"na", "nan", "<na>", "n/a", "#n/a", "null", "\\n"}
_NOWHERE = -1  # A usual successor for a step that ends the episode.


def refuse_missing(columns: Columns, options: TableOptions, is_last: Bools) -> None:
    """Refuse `NA` among numbers, except as the successor of the steps that are `is_last`."""
    for role, option, given in [
        ("state", "states", options.states),
        ("action", "actions", options.actions),
        ("next_state", "states", options.states),
    ]:
        if lists_names(given):
            continue
        labels = columns.labels(role)
        texts: set[Name] = {label for label in labels if not isinstance(label, int | float)}
        is_otherwise_numeric = 0 < len(texts) < len(labels)
        if not is_otherwise_numeric or any(str(text).lower() not in _MISSING for text in texts):
            continue
        is_fine = ~columns.holding(role, texts)
        if role == "next_state":
            is_fine |= is_last
        problem = (
            "Among numbers, that is a missing value. Fill it in or drop the row. If it is a name, "
            f"list it in {option}=."
        )
        columns.require(role, is_fine, problem)


def refuse_shifted(columns: Columns, options: TableOptions, names: Names) -> None:
    """Refuse whole-number labels that look like indices, and would not be."""
    states = _indices(names.states, columns.labels("state"))
    actions = _indices(names.actions, names.actions)
    if options.states is None and states:
        starts_off = states[0] > 0 or states[0] == _NOWHERE
        _refuse_gap("states", names.states, states, starts_off and actions[:1] == [0])
    if options.actions is None and actions:
        _refuse_gap("actions", names.actions, actions, actions[0] > 0 and states[:1] == [0])


def _indices(labels: Sequence[Name], acted_on: Sequence[Name]) -> list[int]:
    """Return the whole numbers among labels, rising, if the others are only markers.

    A marker is a lone text such as "end", or any text that is not `acted_on`, but only entered.
    """
    others = [label for label in labels if not isinstance(label, int)]
    if not all(isinstance(label, str) for label in others):
        return []
    if len(others) > 1 and not set(others).isdisjoint(acted_on):
        return []
    return sorted(label for label in labels if isinstance(label, int))


def _refuse_gap(option: str, labels: Sequence[Name], indices: list[int], starts_off: bool) -> None:
    gaps = [low + 1 for low, high in pairwise(indices) if high > low + 1]
    if gaps:
        problem = f"skip {gaps[0]}"
    elif starts_off:
        problem = f"start at {indices[0]}, and its other labels at 0"
    else:
        return
    raise ValueError(
        f"The log's {option} {problem}, so numbering them from 0 would shift them, and "
        f"policy[observation] would be wrong. {_remedy(option, labels, indices)}"
    )


def _remedy(option: str, labels: Sequence[Name], indices: list[int]) -> str:
    lowest_allowed = _NOWHERE if option == "states" else 0
    if indices[0] < lowest_allowed or not 0 <= indices[-1] < MAX_PAIRS:
        return (
            f'These labels cannot be indices, so pass {option}="seen", and look them up in '
            f"{option.removesuffix('s')}_names."
        )
    listed = f"range({indices[-1] + 1})"
    markers = [repr(label) for label in labels if not isinstance(label, int) or label < 0]
    if markers:
        listed = f"[*{listed}, {', '.join(markers)}]"
    return (
        f"List all of them, as in {option}={listed}. If the labels are only names, pass "
        f'{option}="seen".'
    )
