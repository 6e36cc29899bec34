"""Columns of numbers as people type them, with a comma or a point as the decimal mark."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from revi.array_types import Floats
from revi.io import cells
from revi.io.coding import converted, encode


def parse(text: pa.ChunkedArray) -> Floats:
    """Return the number in each cell, or NaN. Any comma is a decimal mark."""
    if holds(text, ","):
        text = pc.replace_substring(text, ",", ".")
    numbers = converted(text, pa.float64())
    if numbers is None:
        numbers = converted(pc.utf8_trim_whitespace(text), pa.float64())
    if numbers is None:  # Some are typed as 25% or 1/3, which Arrow does not read.
        numbers = encode(text).numbers(cells.number_of)
    return numbers


def first_unclear_row(text: pa.ChunkedArray, table: Sequence[pa.ChunkedArray]) -> int | None:
    """Return the first row with a number such as 1,250, whose mark may be for thousands.

    `table` is all the columns of numbers, since any of them may show which mark is decimal.
    """
    if not any(holds(column, ",") for column in table):
        return None
    decimal_marks = set().union(*map(_decimal_marks, table))
    if decimal_marks == {","}:
        unclear = cells.grouped(".")
    elif decimal_marks == {"."}:
        unclear = cells.grouped(",")
    else:
        unclear = cells.grouped(".,")
    is_unclear = pc.match_substring_regex(pc.utf8_trim_whitespace(text), unclear)
    if not pc.any(is_unclear).as_py():
        return None
    return int(pc.index(is_unclear, True).as_py())


def holds(text: pa.ChunkedArray, mark: str) -> bool:
    """Say whether any cell holds the mark."""
    return bool(pc.any(pc.match_substring(text, mark)).as_py())


def _decimal_marks(text: pa.ChunkedArray) -> set[str]:
    """Return the marks that some number shows to be decimal, as 0,5 does."""
    trimmed = pc.utf8_trim_whitespace(text)
    clear = trimmed.filter(pc.invert(pc.match_substring_regex(trimmed, cells.grouped(".,"))))
    return {mark for mark in ",." if holds(clear, mark)}
