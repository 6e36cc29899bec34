"""A table's columns as names, numbers and flags, with errors that name the row."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from revi import checks
from revi.io import cells
from revi.io.sheets import NUMERIC, find_columns
from revi.kernels.compiling import Bools, Floats, Ints


class Columns:
    """The known columns of a table, less its empty rows."""

    def __init__(
        self, source: Any, required: Sequence[str], encoding: str = "utf-8", keep_case: bool = False
    ):
        self._raw, self._describe, self.headers = find_columns(source, required, encoding)
        self._keep_case, self._rows = keep_case, np.s_[:]
        labelled = [name for name in self._raw if name not in NUMERIC]
        with ThreadPoolExecutor(checks.threads(None)) as pool:
            self._coded = dict(zip(labelled, pool.map(_factorise, map(self._raw.get, labelled))))
        if isinstance(self._coded["state"][1], list) and any(
            map(cells.is_blank, self._coded["state"][1])
        ):
            blank = np.logical_and.reduce([self._where(name, cells.is_blank) for name in self._raw])
            self.keep(~blank)
        if not len(self):
            raise ValueError("The table has no rows.")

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
        names = cells.in_order(name for _, distinct in coded for name in np.array(distinct, object))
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

    def places(self, column: str, names: Sequence[Any]) -> Ints:
        """Return a column as places among a model's names."""
        known = [cells.name_of(name) for name in names]
        places = self._among(known, self._coded[column][0], self._names_in(column))
        if places.min() < 0:
            self.refuse(
                column,
                places.argmin(),
                f"The model has no such name. It has {known[:8]}{'...' * (len(known) > 8)}.",
            )
        return places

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
            self.refuse(name, unclear.argmax(), "It must be true or false, yes or no, or 1 or 0.")
        return self._where(name, cells.flag_of)

    def _where(self, name: str, test: Any) -> Bools:
        codes, distinct = self._coded.get(name) or _factorise(self._raw[name])
        return np.asarray(np.array([bool(test(cell)) for cell in distinct], bool)[codes])

    def _names_in(self, column: str) -> Any:
        codes, distinct = self._coded[column]
        if isinstance(distinct, np.ndarray):
            return distinct
        names, spelling = [cells.name_of(cell) for cell in distinct], {}  # type: ignore[var-annotated]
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
            listed = (
                tuple(cell) if isinstance(cell, list | np.ndarray) else cell
                for cell in column.tolist()
            )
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


def _cast(column: Any, kind: Any) -> Any:
    """Convert a column, or raise ArrowInvalid. Arrow fails slowly, so a few cells go first."""
    column[:100].cast(kind)
    return column.cast(kind)
