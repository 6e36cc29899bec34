"""What the text in a cell means: a name, a number, or yes and no."""

from __future__ import annotations

import math
import unicodedata

_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", ""], False),
}


def grouped(marks: str) -> str:
    """Return the pattern of a number such as 1,250, where one of these may mark thousands."""
    return r"^[+-]?[1-9]\d{0,2}" + f"[{marks}]" + r"\d{3}$"


def is_blank(cell: object) -> bool:
    """Say whether a cell holds nothing: no text, None, or pandas' missing values."""
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, tuple):
        return any(map(is_blank, cell))
    return (
        cell is None
        or type(cell).__name__ in ("NAType", "NaTType")
        or (isinstance(cell, float) and math.isnan(cell))
    )


def gist(name: str) -> str:
    """Return what two spellings of one name would share."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name


def number_of(cell: object) -> float:
    """Return the number in a cell, as typed: 0.5, 0,5, 50%, 1/2. It is NaN if there is none."""
    text = str(cell).strip().replace("\u2212", "-").replace(",", ".").removeprefix("'")
    try:
        if text.endswith("%"):
            return float(text[:-1].strip() + "e-2")
        top, slash, bottom = text.partition("/")
        return float(top) / float(bottom) if slash else float(top)
    except (ValueError, ZeroDivisionError):
        return math.nan


def flag_of(cell: object) -> bool | None:
    """Return what a cell says: yes or no, where an empty one is no. None if it says neither."""
    return False if is_blank(cell) else _FLAGS.get(str(cell).strip().lower())


def number_or_flag(cell: object) -> float:
    """Return the number in a cell, where yes is 1 and no is 0."""
    flag = flag_of(cell)
    return number_of(cell) if flag is None else float(flag)
