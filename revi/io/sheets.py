"""The columns of a table that matter, and how to find them in a DataFrame or a dict."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence, Sized
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from revi import checks
from revi.io import doubts
from revi.io.coding import Column
from revi.io.headers import Chosen, Layout, Roles, assign


class Sheet(NamedTuple):
    """The columns of a table that matter."""

    headers: Sequence[Hashable]
    roles: Roles
    columns: dict[int, Column]  # By place: those with a role, and those that need a look.
    describe: Callable[[int], str]  # Names a row for an error.


def checked_roles(headers: Sequence[Hashable], layout: Layout, chosen: Chosen, table: str) -> Roles:
    """Return each role's columns, if no other header is doubtful."""
    roles = assign(headers, layout, chosen, table)
    for place in roles.unexplained:
        doubts.check_header(headers[place], roles, table)
    return roles


def in_memory(source: Any, layout: Layout, chosen: Chosen) -> Sheet:
    """Return the columns of anything that has keys, such as a DataFrame or a dict."""
    if not hasattr(source, "keys"):
        raise TypeError(
            f"A table is a path, a DataFrame or a dict of columns, not {type(source).__name__}."
        )
    headers = list(source.keys())
    roles = checked_roles(headers, layout, chosen, "The table")
    columns = {place: _as_array(headers[place], source[headers[place]]) for place in roles.used}
    lengths = {headers[place]: len(column) for place, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The columns must be of one length, and have {lengths}.")
    for place in roles.unexplained:
        header = headers[place]
        column = source[header]
        if _is_column(column) and doubts.needs_a_look(header, _first_cell(column), roles):
            columns[place] = _as_array(header, column)
    return Sheet(headers, roles, columns, partial(_describe, getattr(source, "index", None)))


def _describe(index: Sequence[Hashable] | None, row: int) -> str:
    return f"row {row if index is None else index[row]}"


def _is_column(column: object) -> bool:
    is_one_number = getattr(column, "ndim", 1) == 0
    return isinstance(column, Sized) and not isinstance(column, str) and not is_one_number


def _first_cell(column: Any) -> object:
    cell: Any = next(iter(column), None)
    return cell[0] if _is_wrapped(cell) else cell


def _is_wrapped(cell: Any) -> bool:
    """Say whether a cell is an array of one item, as vectorised environments give them."""
    if isinstance(cell, np.ndarray):
        return cell.shape[:1] == (1,)
    return isinstance(cell, list) and len(cell) == 1


def _as_array(header: Hashable, column: Any) -> np.ndarray:
    if not _is_column(column):
        raise TypeError(f"Each column must be a list or an array, not {column!r}.")
    checks.unmasked(f"The column {header!r}", column)
    cells = np.asarray(column) if hasattr(column, "dtype") else np.fromiter(column, object)
    has_one_cell_a_row = cells.size == len(cells)  # Shape (N,), or (N, 1).
    cells = cells.ravel() if has_one_cell_a_row else np.fromiter(cells, object)
    while cells.size and all(map(_is_wrapped, cells)):
        cells = np.fromiter((cell[0] for cell in cells), object)
    return cells
