"""A table's columns as names, numbers and flags, with errors that name the row."""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from revi import checks
from revi.array_types import Bools, Floats, Ints
from revi.io import cells
from revi.io.headers import NUMERIC, Layout, bare, checked_choice, is_counter, remedy
from revi.io.sheets import Sheet, find_columns
from revi.outcomes.names import in_order, name_of, places_among

_LOG = logging.getLogger(__name__)


class Columns:
    """The columns of a table by their roles, less its empty rows."""

    def __init__(
        self,
        source: Any,
        layout: Layout,
        columns: Mapping[str, Any] | None = None,
        encoding: str = "utf-8",
        keep_case: bool = False,
    ):
        sheet = find_columns(source, layout, checked_choice(columns, layout), encoding)
        _refuse_unexplained_flags(sheet)
        parts = {
            role: [sheet.columns[place] for place in places]
            for role, places in sheet.roles.places.items()
        }
        self._raw = {role: some[0] for role, some in parts.items()}
        self._describe = sheet.describe
        self._keep_case = keep_case
        self._rows = np.s_[:]
        self.headers = {role: sheet.headers[some[0]] for role, some in sheet.roles.places.items()}
        self.ignored = [sheet.headers[place] for place in sheet.roles.ignored]
        labelled = [role for role in parts if role not in NUMERIC]
        with ThreadPoolExecutor(checks.threads(None)) as pool:
            self._coded = dict(zip(labelled, pool.map(_factorise_parts, map(parts.get, labelled))))
        states = self._coded["state"][1]
        if isinstance(states, list) and any(map(cells.is_blank, states)):
            blank = np.logical_and.reduce([self._where(name, cells.is_blank) for name in self._raw])
            self.keep(~blank)
        if not len(self):
            raise ValueError("The table has no rows.")

    def log_ignored(self) -> None:
        """Name the columns that have no role, for the command to show."""
        named = [repr(header) for header in self.ignored if bare(header)]
        if named:
            _LOG.info("Ignored these columns: %s.", ", ".join(named))

    def __contains__(self, name: str) -> bool:
        return name in self._raw

    def __len__(self) -> int:
        return len(self._coded["state"][0])

    def keep(self, rows: Bools) -> None:
        """Drop the other rows."""
        self._rows = np.arange(len(self._raw["state"]))[self._rows][rows]  # type: ignore[assignment]
        for name, (codes, distinct) in self._coded.items():
            used = np.bincount(codes[rows], minlength=len(distinct)) > 0
            self._coded[name] = (
                (used.cumsum() - 1)[codes[rows]],
                [distinct[i] for i in np.flatnonzero(used)],
            )

    def refuse(self, name: str, row: Any, problem: str) -> NoReturn:
        """Raise an error about one cell."""
        place = int(np.arange(len(self._raw[name]))[self._rows][row])
        cell = self._raw[name][place]
        cell = (
            cell.as_py()
            if isinstance(cell, pa.Scalar)
            else cell.item()
            if isinstance(cell, np.generic)
            else cell
        )
        shown = "empty" if cells.is_blank(cell) and not isinstance(cell, float) else repr(cell)[:80]
        raise ValueError(f"In {self._describe(place)}, {name} is {shown}. {problem}")

    def names(self, *columns: str) -> tuple[tuple[Any, ...], list[Ints]]:
        """Return the sorted names in these columns, and each column as places among them."""
        coded = [(self._coded[column][0], self._names_in(column)) for column in columns]
        if all(isinstance(distinct, np.ndarray) for _, distinct in coded):
            numbers = np.unique(
                np.concatenate([distinct for _, distinct in coded]), return_index=True
            )[0]
            places = [numbers.searchsorted(distinct).astype(np.int32) for _, distinct in coded]
            # Numbers from 0 with no gap are their own places.
            return tuple(numbers.tolist()), [
                codes
                if place[-1] == place.size - 1 and (np.diff(place) > 0).all()
                else place.take(codes)
                for (codes, _), place in zip(coded, places)
            ]
        names = in_order(name for _, distinct in coded for name in _listed(distinct))
        seen: dict[str, str] = {}
        for name in () if self._keep_case else names:
            if (
                isinstance(name, str)
                and len(name) > 1
                and seen.setdefault(cells.gist(name), name) != name
            ):
                raise ValueError(
                    f"The {columns[0]}s {seen[cells.gist(name)]!r} and {name!r} differ only in "
                    "letter case, spacing or a final stop. Spell them alike or, if they are two, "
                    "pass keep_case=True (--keep-case)."
                )
        return names, [self._among(names, codes, distinct) for codes, distinct in coded]

    def places(self, column: str, names: Sequence[Any], whose: str = "The model") -> Ints:
        """Return a column as places among given names."""
        distinct = places_among(names, _listed(self._names_in(column)))
        places = np.array(distinct, np.int32).take(self._coded[column][0])
        if places.min() < 0:
            more = "..." if len(names) > 8 else "."
            problem = f"{whose} has no such name. It has {list(names[:8])}{more}"
            self.refuse(column, places.argmin(), problem)
        return np.asarray(places)

    def by_state(self, name: str, state: Ints, n_states: int) -> Floats:
        """Return a column that says something of each row's state. An empty cell says nothing."""
        codes, distinct = self._coded[name]
        numbers = np.array([cells.number_or_flag(cell) for cell in _listed(distinct)])[codes]
        rows = np.flatnonzero(~self._where(name, cells.is_blank))
        for row in rows[~np.isfinite(numbers[rows])][:1]:
            self.refuse(name, row, f"It must be a number. To ignore it, pass {remedy(name, None)}.")
        result = np.zeros(n_states)
        result[state[rows]] = numbers[rows]
        for row in rows[result[state[rows]] != numbers[rows]][:1]:
            self.refuse(name, row, "Another row of this state has another value. Give it one.")
        return result

    def numbers(self, name: str, least: float = -np.inf) -> Floats:
        """Return a column of finite numbers, each at least `least`."""
        raw = self._raw[name]
        if isinstance(raw, pa.ChunkedArray) and raw.type == pa.float64():
            raw = _to_numpy(raw, np.float64)
        is_plain = isinstance(raw, np.ndarray) and raw.dtype.kind in "biuf"
        numbers = np.asarray(raw[self._rows], float) if is_plain else self._parse(name)
        if not (np.isfinite(numbers).all() and numbers.min() >= least):
            wanted = "a finite number" + f", at least {least:g}" * (least > -np.inf)
            self.refuse(
                name, np.argmin(np.isfinite(numbers) & (numbers >= least)), f"It must be {wanted}."
            )
        return numbers

    def flags(self, name: str) -> Bools:
        """Return a column of yes and no. A missing column is all no."""
        if name not in self:
            return np.zeros(len(self), bool)
        unclear = self._where(name, lambda cell: cells.flag_of(cell) is None)
        if unclear.any():
            problem = (
                "It must be true or false, yes or no, or 1 or 0. If the column "
                f"{self.headers[name]!r} means something else, pass {remedy(name, None)}."
            )
            self.refuse(name, unclear.argmax(), problem)
        return self._where(name, cells.flag_of)

    def _where(self, name: str, test: Any) -> Bools:
        codes, distinct = self._coded.get(name) or _factorise(self._raw[name])
        return np.asarray(np.array([bool(test(cell)) for cell in distinct], bool)[codes])

    def _names_in(self, column: str) -> Any:
        codes, distinct = self._coded[column]
        if isinstance(distinct, np.ndarray):
            return distinct
        names, spelling = [name_of(cell) for cell in distinct], {}  # type: ignore[var-annotated]
        for code, (cell, name) in enumerate(zip(distinct, names)):
            if cells.is_blank(cell):
                self.refuse(
                    column, np.argmax(codes == code), "Give it a name, or empty the whole row."
                )
            other = spelling.setdefault(name, cell)
            spelled = {str(other).strip(), str(cell).strip()}
            if len(spelled) > 1 and (
                isinstance(name, float) or any(re.match(cells.GROUPED, s) for s in spelled)
            ):
                problem = f"It is the same number as {other!r}. Spell them alike, or add a letter."
                self.refuse(column, np.argmax(codes == code), problem)
        return names

    @staticmethod
    def _among(names: Sequence[Any], codes: Ints, distinct: list[Any]) -> Ints:
        place = dict(zip(names, range(len(names))))
        return np.asarray(
            np.array([place.get(name, -1) for name in distinct], np.int32).take(codes)
        )

    def _text(self, name: str) -> Any:
        raw = self._raw[name]
        if not isinstance(raw, pa.ChunkedArray):
            return pa.chunked_array([[str(cell) for cell in raw[self._rows].tolist()]], pa.string())
        return raw if isinstance(self._rows, slice) else raw.take(self._rows)

    def _parse(self, name: str) -> Floats:
        text = self._text(name)
        if self._has_commas(name, text):
            text = pc.replace_substring(text, ",", ".")
        for attempt in (lambda: text, lambda: pc.utf8_trim_whitespace(text)):
            with contextlib.suppress(pa.ArrowInvalid):
                return _to_numpy(_cast(attempt(), pa.float64()), np.float64)
        codes, distinct = _factorise(text)
        return np.asarray(np.array([cells.number_of(cell) for cell in distinct])[codes])

    def _has_commas(self, name: str, text: Any) -> bool:
        """Say whether the table's numbers hold commas, and refuse one that may mark thousands."""
        if not any(_holds(self._text(other), ",") for other in NUMERIC if other in self):
            return False
        marks: set[str] = set()  # Those that some number shows to be decimal.
        for other in NUMERIC.intersection(self._raw):
            numbers = pc.utf8_trim_whitespace(self._text(other))
            clear = numbers.filter(pc.invert(pc.match_substring_regex(numbers, cells.GROUPED)))
            marks.update(mark for mark in ",." if _holds(clear, mark))
        unclear = cells.GROUPED.replace(
            "[.,]", r"\." if marks == {","} else "," if marks == {"."} else "[.,]"
        )
        row = pc.index(
            pc.match_substring_regex(pc.utf8_trim_whitespace(text), unclear), True
        ).as_py()
        if row >= 0:
            self.refuse(
                name,
                row,
                "That mark may be for thousands or for decimals. Write thousands with none, and "
                "use one decimal mark.",
            )
        return True


def _refuse_unexplained_flags(sheet: Sheet) -> None:
    """Refuse a column of true and false that has no role, where nothing else marks the ends."""
    for place in sheet.roles.may_mark_ends:
        if place not in sheet.columns:
            continue
        header = sheet.headers[place]
        distinct = _listed(_factorise(sheet.columns[place])[1])
        flags = set(map(cells.flag_of, distinct))
        if None in flags or True not in flags:
            continue
        are_numbers = any(cells.number_of(cell) == 1 for cell in distinct)
        if are_numbers and (False not in flags or is_counter(header)):
            continue
        raise ValueError(
            f"The column {header!r} holds true and false, and may mark where episodes end. If so, "
            f"pass {remedy('terminated', header)}, and if not, {remedy('terminated', None)}."
        )


def _listed(distinct: Any) -> list[Any]:
    return list(distinct.tolist() if isinstance(distinct, np.ndarray) else distinct)


def _factorise_parts(parts: Any) -> tuple[Ints, Any]:
    """Factorise one column, or several as tuples of their cells."""
    if len(parts) == 1:
        return _factorise(parts[0])
    codes = np.zeros(len(parts[0]), np.int64)
    tuples: list[tuple[Any, ...]] = [()]
    for part in parts:
        part_codes, distinct = _factorise(part)
        last = _listed(distinct)
        combined, codes = np.unique(codes * len(last) + part_codes, return_inverse=True)
        tuples = [
            (*tuples[code // len(last)], last[code % len(last)]) for code in combined.tolist()
        ]
    return codes, tuples


def _holds(text: Any, mark: str) -> bool:
    """Say whether any cell holds the mark, by a search of Arrow's own buffers."""
    return any(
        mark.encode() in chunk.buffers()[2].to_pybytes()
        for chunk in text.chunks
        if chunk.buffers()[2]
    )


def _to_numpy(column: Any, kind: type) -> Any:
    # Arrow's own conversion imports pandas, which would triple the time for a small table.
    chunks: list[Any] = [
        np.frombuffer(chunk.buffers()[1], kind)[chunk.offset :][: len(chunk)]
        for chunk in column.chunks
        if len(chunk)
    ]
    return np.concatenate([np.empty(0, kind), *chunks])


def _factorise(column: Any) -> tuple[Ints, Any]:
    """Return a code for each cell, and the distinct cells: an array of whole numbers, or a list."""
    if isinstance(column, np.ndarray):
        if column.dtype.kind not in "iuf":
            codes: dict[Any, int] = {}
            listed = (_hashable(cell) for cell in column.tolist())
            return np.array(
                [codes.setdefault(cell, len(codes)) for cell in listed], np.int32
            ), list(codes)
        column = pa.chunked_array(
            [column.astype(np.float64) if column.dtype.kind == "f" else column]
        )
    if not len(column):
        return np.empty(0, np.int32), []
    with contextlib.suppress(
        pa.ArrowInvalid
    ):  # Small whole numbers, the usual names, need no hashing.
        numbers = _to_numpy(_cast(column, pa.int32()), np.int32)
        if numbers.min() >= 0 and numbers.max() <= numbers.size:
            counts = np.bincount(numbers)
            digits = numbers.size + sum(counts[10**power :].sum() for power in range(1, 10))
            if (
                column.type != pa.string() or digits == pc.sum(pc.binary_length(column)).as_py()
            ):  # Or else one is spelled as 007 is.
                ranks = (counts > 0).cumsum(dtype=np.int32) - 1
                return numbers if counts.all() else ranks.take(numbers), np.flatnonzero(counts)
    encoded = column.dictionary_encode()
    return _to_numpy(encoded, np.int32), encoded.chunks[-1].dictionary.to_pylist()


def _hashable(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list):
        return tuple(map(_hashable, cell))
    return cell if isinstance(cell, Hashable) else str(cell)


def _cast(column: Any, kind: Any) -> Any:
    """Convert a column, or raise ArrowInvalid. Arrow fails slowly, so a few cells go first."""
    column[:100].cast(kind)
    return column.cast(kind)
