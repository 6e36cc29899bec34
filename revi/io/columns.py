"""A table's columns as names, numbers and flags, with errors that name the row."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn, SupportsInt

import numpy as np
import pyarrow as pa

from revi import checks
from revi.array_types import Bools, Floats, Ints
from revi.io import cells, delimited, doubts, numerals, sheets
from revi.io.coding import Coded, Column, Unreadable, encode, encode_parts, to_numpy
from revi.io.headers import NUMERIC, Layout, bare, checked_choice, remedy
from revi.io.options import Choice, Source
from revi.outcomes.names import NAMES_SHOWN, NOT_FOUND, Name, in_order, name_of, places_among

_LOG = logging.getLogger(__name__)


class Columns:
    """The columns of a table by their roles, less its empty rows."""

    def __init__(
        self,
        source: Source,
        layout: Layout,
        columns: Choice | None = None,
        encoding: str = "utf-8",
        keep_case: bool = False,
    ):
        sheet = _checked_sheet(source, layout, columns, encoding)
        places = sheet.roles.places
        self.headers = {role: sheet.headers[some[0]] for role, some in places.items()}
        self.ignored = [h for place, h in enumerate(sheet.headers) if place not in sheet.roles.used]
        self._describe = sheet.describe
        self._keep_case = keep_case
        # A role has one part, or several that make tuple names.
        self._parts = {role: [sheet.columns[p] for p in some] for role, some in places.items()}
        self._kept: Ints | None = None  # The source's rows that are left, once some are dropped.

        labelled = [role for role in places if role not in NUMERIC]
        with ThreadPoolExecutor(checks.threads(None)) as pool:
            coded = pool.map(encode_parts, [self._parts[role] for role in labelled])
        self._coded = dict(zip(labelled, coded))
        self._drop_empty_rows()
        if not len(self):
            raise ValueError("The table has no rows.")

    def __contains__(self, role: str) -> bool:
        return role in self._parts

    def __len__(self) -> int:
        return len(self._coded["state"].codes)

    def log_ignored(self) -> None:
        """Name the columns that have no role, for the command to show."""
        named = [repr(header) for header in self.ignored if bare(header)]
        if named:
            _LOG.info("Ignored these columns: %s.", ", ".join(named))

    def keep(self, rows: Bools) -> None:
        """Drop the other rows."""
        self._kept = np.flatnonzero(rows) if self._kept is None else self._kept[rows]
        self._coded = {role: coded.select(rows) for role, coded in self._coded.items()}

    def refuse(self, role: str, row: SupportsInt, problem: str) -> NoReturn:
        """Raise an error about one cell."""
        place = int(row) if self._kept is None else int(self._kept[int(row)])
        parts = tuple(_plain(part[place]) for part in self._parts[role])
        if len(parts) == 1:
            fault = f"{str(self.headers[role]).strip()} is {_shown(parts[0])}"
        else:
            fault = f"{role} is {parts!r:.80}"
        raise ValueError(f"In {self._describe(place)}, {fault}. {problem}")

    def require(self, role: str, holds: Bools, problem: str) -> None:
        """Refuse the cell in the first row for which `holds` is false."""
        if not holds.all():
            self.refuse(role, holds.argmin(), problem)

    def names(self, *roles: str) -> tuple[tuple[Name, ...], list[Ints]]:
        """Return the sorted names in these columns, and each column as places among them."""
        columns = [self._coded[role] for role in roles]
        if all(isinstance(column.distinct, np.ndarray) for column in columns):
            return _whole_number_names(columns)
        labels = [self.labels(role) for role in roles]
        names = in_order(name for some in labels for name in some)
        if not self._keep_case:
            _refuse_near_twins(roles[0], names)
        place_of = {name: place for place, name in enumerate(names)}
        places = [np.array([place_of[name] for name in some], np.int32) for some in labels]
        return names, [some.take(column.codes) for some, column in zip(places, columns)]

    def labels(self, role: str) -> list[Name]:
        """Return the name in each of a column's distinct cells."""
        column = self._coded[role]
        if isinstance(column.distinct, np.ndarray):
            return column.cells()
        names = [name_of(cell) for cell in column.distinct]
        first_cell_of: dict[Name, object] = {}
        for code, (cell, name) in enumerate(zip(column.distinct, names)):
            problem = _problem_with_label(cell, name, first_cell_of.setdefault(name, cell))
            if problem:
                self.refuse(role, column.first_row(code), problem)
        return names

    def holding(self, role: str, names: set[Name]) -> Bools:
        """Return which rows of a column hold one of these names."""
        return self._coded[role].where(lambda cell: name_of(cell) in names)

    def places(self, role: str, names: Sequence[Name], whose: str = "The model") -> Ints:
        """Return a column as places among given names."""
        places = np.array(places_among(names, self.labels(role)), np.int32)
        places = places.take(self._coded[role].codes)
        more = "..." if len(names) > NAMES_SHOWN else "."
        problem = f"{whose} has no such name. It has {list(names[:NAMES_SHOWN])}{more}"
        self.require(role, places != NOT_FOUND, problem)
        return places

    def by_state(self, role: str, state: Ints, n_states: int) -> Floats:
        """Return a column that says something of each row's state. An empty cell says nothing."""
        numbers = self._coded[role].numbers(cells.number_or_flag)
        is_blank = self._coded[role].where(cells.is_blank)
        problem = f"It must be a number. To ignore it, pass {remedy(role, None)}."
        self.require(role, is_blank | np.isfinite(numbers), problem)
        result = np.zeros(n_states)
        result[state[~is_blank]] = numbers[~is_blank]
        problem = "Another row of this state has another value. Give it one."
        self.require(role, is_blank | (result[state] == numbers), problem)
        return result

    def numbers(self, role: str, least: float = -np.inf) -> Floats:
        """Return a column of finite numbers, each at least `least`."""
        column = self._kept_cells(role)
        if not _is_numeric(column):
            numbers = self._parse(role)
        elif isinstance(column, np.ndarray):
            numbers = np.asarray(column, float)
        else:
            numbers = to_numpy(column)
        wanted = "a finite number" if least == -np.inf else f"a finite number, at least {least:g}"
        self.require(role, np.isfinite(numbers) & (numbers >= least), f"It must be {wanted}.")
        return numbers

    def flags(self, role: str) -> Bools:
        """Return a column of yes and no. A missing column is all no."""
        if role not in self:
            return np.zeros(len(self), bool)
        column = self._coded[role]
        problem = (
            "It must be true or false, yes or no, or 1 or 0. If the column "
            f"{self.headers[role]!r} means something else, pass {remedy(role, None)}."
        )
        self.require(role, column.where(lambda cell: cells.flag_of(cell) is not None), problem)
        return column.where(cells.flag_of)

    def _drop_empty_rows(self) -> None:
        states = self._coded["state"].distinct
        if isinstance(states, np.ndarray) or not any(map(cells.is_blank, states)):
            return
        is_empty = np.ones(len(self), bool)
        for role, parts in self._parts.items():
            column = self._coded[role] if role in self._coded else encode(parts[0])
            is_empty &= column.where(cells.is_blank)
        self.keep(~is_empty)

    def _kept_cells(self, role: str) -> Column:
        column = self._parts[role][0]
        return column if self._kept is None else column.take(self._kept)

    def _parse(self, role: str) -> Floats:
        columns = {other: self._kept_cells(other) for other in NUMERIC if other in self}
        texts = {other: _as_text(column) for other, column in columns.items()}
        row = numerals.first_unclear_row(texts[role], list(texts.values()))
        if row is not None:
            problem = (
                "That mark may be for thousands or for decimals. Write thousands with none, and "
                "use one decimal mark."
            )
            self.refuse(role, row, problem)
        return numerals.parse(texts[role])


def _checked_sheet(
    source: Source, layout: Layout, columns: Choice | None, encoding: str
) -> sheets.Sheet:
    chosen = checked_choice(columns, layout)
    if isinstance(source, str | os.PathLike):
        sheet = delimited.read(os.fspath(source), layout, chosen, encoding)
    else:
        sheet = sheets.in_memory(source, layout, chosen)
    for place in sheet.roles.unexplained:
        if place in sheet.columns:
            distinct = encode(sheet.columns[place]).cells()
            doubts.check_cells(sheet.headers[place], distinct, sheet.roles)
    return sheet


def _whole_number_names(columns: list[Coded]) -> tuple[tuple[Name, ...], list[Ints]]:
    """Return `Columns.names` for the usual labels, with no loop in Python."""
    is_name = np.bincount(np.concatenate([column.distinct for column in columns])) > 0
    names = np.flatnonzero(is_name)
    places = []
    for column in columns:
        if len(column.distinct) == names.size:  # It has every name, so its codes are the places.
            places.append(column.codes)
        else:
            places.append(names.searchsorted(column.distinct).astype(np.int32).take(column.codes))
    return tuple(names.tolist()), places


def _problem_with_label(cell: object, name: Name, first_cell: object) -> str | None:
    """Return why a cell is no good as a name. `first_cell` is the first that gave this name."""
    if cells.is_blank(cell):
        return "Give it a name, or empty the whole row."
    if isinstance(cell, Unreadable):
        return (
            "A name cannot hold a dict. If this is what env.reset() returned, keep only its first "
            "item, the observation."
        )
    spellings = {str(first_cell).strip(), str(cell).strip()}
    if len(spellings) == 1:
        return None
    # 3 and 3.0 are one name. But 1.1 and 1.10 may be two sections, and 1.000 may be a thousand.
    if isinstance(name, float) or any(re.match(cells.grouped(".,"), text) for text in spellings):
        return f"It is the same number as {first_cell!r}. Spell them alike, or add a letter."
    return None


def _refuse_near_twins(role: str, names: Iterable[Name]) -> None:
    first_of: dict[str, str] = {}
    for name in names:
        if not isinstance(name, str) or len(name) == 1:  # Single letters are symbols, not typos.
            continue
        first = first_of.setdefault(cells.gist(name), name)
        if first != name:
            raise ValueError(
                f"The {role}s {first!r} and {name!r} differ only in letter case, spacing or a "
                "final stop. Spell them alike or, if they are two, pass keep_case=True "
                "(--keep-case)."
            )


def _is_numeric(column: Column) -> bool:
    if isinstance(column, np.ndarray):
        return column.dtype.kind in "biuf"
    return bool(column.type == pa.float64())


def _as_text(column: Column) -> pa.ChunkedArray:
    if isinstance(column, np.ndarray):
        return pa.chunked_array([[str(cell) for cell in column.tolist()]], pa.string())
    return column


def _plain(cell: object) -> object:
    """Return a cell as one of Python's own objects."""
    if isinstance(cell, pa.Scalar):
        return cell.as_py()
    return cell.item() if isinstance(cell, np.generic) else cell


def _shown(cell: object) -> str:
    is_empty = cells.is_blank(cell) and not isinstance(cell, float)
    return "empty" if is_empty else f"{cell!r:.80}"
