"""What the text in a cell means: a name, a number, or yes and no."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from revi.io.files import FORMULA_STARTS

GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # Such as 1,250: the mark may be for thousands.
_NUMBER = re.compile(r"[+-]?\d{1,300}([.,]\d+)?([eE][+-]\d\d)?")
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", ""], False),
}


def is_blank(cell: Any) -> bool:
    """Say whether a cell holds nothing: no text, None, or pandas' missing values."""
    if isinstance(cell, str):
        return not cell.strip()
    return (
        cell is None
        or type(cell).__name__ in ("NAType", "NaTType")
        or (isinstance(cell, float) and math.isnan(cell))
    )


def name_of(cell: Any) -> Any:
    """Return the name in a cell: an int for 3 or 3.0, a float for 0.5, and otherwise text."""
    if type(cell) is str and cell[:1].isalpha():
        return cell.rstrip()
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


def gist(name: str) -> str:
    """Return what two spellings of one name would share."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name


def in_order(names: Iterable[Any]) -> tuple[Any, ...]:
    """Return distinct names sorted: numbers as numbers, and then text."""

    def key(name: Any) -> tuple[int, float, str]:
        if not isinstance(name, str):
            return 0, name, ""
        return (0, float(name), name) if name.isascii() and name.isdigit() else (1, 0, name)

    distinct = set(names)
    return tuple(sorted(distinct, key=key if str in set(map(type, distinct)) else None))


def number_of(cell: Any) -> float:
    """Return the number in a cell, as typed: 0.5, 0,5, 50%, 1/2. It is NaN if there is none."""
    text = str(cell).strip().replace("\u2212", "-").replace(",", ".").removeprefix("'")
    try:
        if text.endswith("%"):
            return float(text[:-1].strip() + "e-2")
        top, slash, bottom = text.partition("/")
        return float(top) / float(bottom) if slash else float(top)
    except (ValueError, ZeroDivisionError):
        return math.nan


def flag_of(cell: Any) -> bool | None:
    """Return what a cell says: yes or no, where an empty one is no. None if it says neither."""
    return False if is_blank(cell) else _FLAGS.get(str(cell).strip().lower())
