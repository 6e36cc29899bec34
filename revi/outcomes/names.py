"""What the user calls states and actions, and how a name that they type is matched."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, SupportsInt

import numpy as np

Name = Hashable  # A reader gives an int, a float, a text, or a tuple of names.

FORMULA_STARTS = ("=", "+", "-", "@", "'")  # A spreadsheet acts on a cell that starts so.
NOT_FOUND = -1
NAMES_SHOWN = 8  # Enough for an error to show what the names look like.

_NUMBER = re.compile(r"[+-]?\d{1,300}([.,]\d+)?([eE][+-]\d\d)?")
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)([.,]0+)?")
_LEADING_ZERO = re.compile(r"[+-]?0\d")  # 007 is a code, not 7.


class Names(NamedTuple):
    """A model's names, in the order of its numbers."""

    states: Sequence[Name]
    actions: Sequence[Name]

    @classmethod
    def numbered(cls, n_states: int, n_actions: int) -> Names:
        """Return the numbers from 0 as names."""
        return cls(range(n_states), range(n_actions))

    @property
    def has_numbered_states(self) -> bool:
        """Whether the source gave the states no names but their numbers."""
        return self.states == range(len(self.states))

    def of_pair(self, pair: SupportsInt) -> str:
        """Return a pair as an error message names it."""
        state, action = divmod(int(pair), len(self.actions))
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"


def checked_names(option: str, given: object) -> tuple[Name, ...]:
    """Return the distinct names that a user gave, in their order."""
    if isinstance(given, str | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(f"{option} must be a list of names in their order, not {given!r:.80}.")
    listed = given.tolist() if isinstance(given, np.ndarray) else given
    names = tuple(tuple(name) if isinstance(name, list) else name for name in listed)
    for name, times in Counter(map(spelling, names)).items():
        if times > 1:
            raise ValueError(f"{option} has the name {name} {times} times. Give each once.")
    return names


def places_among(names: Sequence[Name], wanted: Iterable[object]) -> list[int]:
    """Return where each of `wanted` is among `names`, or `NOT_FOUND`."""
    place_of = {spelling(name): place for place, name in enumerate(names)}
    texts = [spelling(name) for name in wanted]
    if all(text in place_of for text in texts):
        return [place_of[text] for text in texts]
    # Some programs save an accent apart from its letter. It is still the same name.
    place_of_composed = {_composed(text): place for text, place in place_of.items()}
    return [place_of.get(text, place_of_composed.get(_composed(text), NOT_FOUND)) for text in texts]


def spelling(name: object) -> str:
    """Return the text by which a name is matched: 3, 3.0 and "3" are one name."""
    return str(name_of(name))


def name_of(cell: object) -> Name:
    """Return the name in a cell: an int for 3 or 3.0, a float for 0.5, a tuple, or else text."""
    if type(cell) is str and cell[:1].isalpha():
        return cell.rstrip()
    if isinstance(cell, tuple):
        return tuple(map(name_of, cell))
    if isinstance(cell, np.generic):
        cell = cell.item()
    if type(cell) is int:
        return cell
    if type(cell) is float and math.isfinite(cell):
        return int(cell) if cell.is_integer() else cell
    return _name_in_text(str(cell).strip())


def in_order(names: Iterable[Name]) -> tuple[Name, ...]:
    """Return distinct names sorted: numbers as numbers, then the rest by their text.

    A file holds a tuple as text, so only this order survives saving and reading.
    """
    return tuple(sorted(set(names), key=_sort_key))


def _name_in_text(text: str) -> Name:
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]
    if is_quoted:  # Quotes after a space are not CSV's, and so are still here.
        text = text[1:-1].strip()
    if text.startswith("'") and text[1:].startswith(FORMULA_STARTS):
        return text[1:]
    if not _NUMBER.fullmatch(text) or _LEADING_ZERO.match(text):
        return text
    whole = _WHOLE_NUMBER.fullmatch(text)
    if whole:
        return int(whole.group(1))
    return name_of(float(text.replace(",", ".")))


def _sort_key(name: Name) -> tuple[bool, float, str]:
    """Return whether the name is text, then its number, then its text."""
    if isinstance(name, int | float):
        return False, name, ""
    text = str(name)
    if text.isascii() and text.isdigit():  # 007 goes beside 7.
        return False, float(text), text
    return True, 0, text


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
