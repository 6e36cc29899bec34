"""What the user calls states and actions, and how a name that they type is matched."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from revi import checks
from revi.array_types import Floats

FORMULA_STARTS = ("=", "+", "-", "@", "'")  # A spreadsheet acts on a cell that starts so.
_NUMBER = re.compile(r"[+-]?\d{1,300}([.,]\d+)?([eE][+-]\d\d)?")


class Names(NamedTuple):
    """A model's names, in the order of its numbers."""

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

    def is_state(self, given: Any) -> bool:
        """Say whether an argument is one name: a number, a text, or a tuple that names a state."""
        if isinstance(given, tuple):
            return bool(given) and places_among(self.states, [given])[0] >= 0
        return np.isscalar(given)

    def places(self, option: str, wanted: Iterable[Any]) -> list[int]:
        """Return the numbers of the states that an option names."""
        wanted = list(wanted)
        places = places_among(self.states, wanted) if wanted else []
        if -1 in places:
            raise ValueError(
                f"{option} names {wanted[places.index(-1)]!r}, which is no state. The first are "
                f"{list(self.states[:8])}."
            )
        repeated, times = Counter(places).most_common(1)[0] if places else (0, 0)
        if times > 1 and len(places) == len(self.states) > 2 and set(wanted) <= {0, 1}:
            raise ValueError(
                f"{option} names the state {self.states[repeated]!r} {times} times. It takes "
                "names, not a mask: give each once."
            )
        return places

    def by_state(self, option: str, given: Any) -> Floats:
        """Return `(S,)` numbers from an array, or from a dict or a pandas Series by name."""
        n_states = len(self.states)
        is_unlabelled = hasattr(given, "iloc") and list(given.keys()) == list(range(n_states))
        if not hasattr(given, "keys") or is_unlabelled:
            return checks.finite(option, given, (n_states,))
        by_name = dict(given)
        numbers = checks.finite(option, list(by_name.values()), (len(by_name),))
        places = np.array(self.places(option, by_name), int)
        return np.asarray(np.bincount(places, numbers, n_states), float)


def checked_names(option: str, given: Any) -> tuple[Any, ...]:
    """Return the distinct names that a user gave, in their order."""
    if isinstance(given, str | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(f"{option} must be a list of names in their order, not {given!r:.80}.")
    listed = given.tolist() if isinstance(given, np.ndarray) else given
    names = tuple(tuple(name) if isinstance(name, list) else name for name in listed)
    for name, times in Counter(map(spelling, names)).most_common(1):
        if times > 1:
            raise ValueError(f"{option} has the name {name} {times} times. Give each once.")
    return names


def places_among(names: Sequence[Any], wanted: Iterable[Any]) -> list[int]:
    """Return where each of `wanted` is among `names`, or -1."""
    place = {spelling(name): i for i, name in enumerate(names)}
    return [place.get(spelling(name), -1) for name in wanted]


def spelling(name: Any) -> str:
    """Return the text by which a name is matched: 3, 3.0 and "3" are one name."""
    return str(name_of(name))


def name_of(cell: Any) -> Any:
    """Return the name in a cell: an int for 3 or 3.0, a float for 0.5, a tuple, or else text."""
    if type(cell) is str and cell[:1].isalpha():
        return cell.rstrip()
    if isinstance(cell, tuple):
        return tuple(map(name_of, cell))
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if type(cell) is int or (type(cell) is float and math.isfinite(cell)):
        return int(cell) if cell % 1 == 0 else cell
    text = str(cell).strip()
    if len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]:
        text = text[1:-1].strip()  # Quotes after a space are not CSV's, and so are still here.
    if text[:1] == "'" and text[1:].startswith(FORMULA_STARTS):
        return text[1:]
    if not _NUMBER.fullmatch(text) or re.match(r"[+-]?0\d", text):  # 007 is a code, not 7.
        return text
    whole = re.fullmatch(r"([+-]?\d+)([.,]0+)?", text)
    return int(whole.group(1)) if whole else name_of(float(text.replace(",", ".")))


def in_order(names: Iterable[Any]) -> tuple[Any, ...]:
    """Return distinct names sorted: numbers as numbers, then text, then tuples part by part."""

    def key(name: Any) -> tuple[int, Any, str]:
        if isinstance(name, tuple):
            return 2, tuple(map(key, name)), ""
        if not isinstance(name, str):
            return 0, name, ""
        if name.isascii() and name.isdigit():
            return 0, float(name), name
        return 1, 0, name

    distinct = set(names)
    are_numbers = set(map(type, distinct)) <= {int, float}
    return tuple(sorted(distinct, key=None if are_numbers else key))
