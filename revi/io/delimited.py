"""Finding a table's columns in a text file, as people save it."""

from __future__ import annotations

import csv
import io
import itertools
import mmap
import os
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from revi.io import doubts
from revi.io.headers import NUMERIC, Chosen, Layout, Roles, roles_found
from revi.io.sheets import Sheet, checked_roles

MAX_BYTES = 4_000_000_000
_HEADER_WITHIN = 200  # Lines.
_DELIMITERS = ",;\t| "
_LONGEST_SPACED_HEADER = 16  # Words. A longer line is a sentence in a title.
_LONGEST_HEADER = 100_000  # Characters. Python's csv refuses a cell that is much longer.


class _File(NamedTuple):
    path: str
    data: bytes | mmap.mmap
    encoding: str

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(pa.BufferReader(self.data), encoding=self.encoding, newline="")


class _Header(NamedTuple):
    line: int  # Counted from 1, so it is also how many lines come before the rows.
    delimiter: str
    cells: list[str]


def read(path: str, layout: Layout, chosen: Chosen, encoding: str) -> Sheet:
    """Return the columns of a file."""
    try:
        return _parse(_File(path, _contents(path), encoding), layout, chosen)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    except LookupError:
        raise ValueError(
            f"encoding is {encoding!r}, which Python does not know. Try utf-8 or cp1252."
        ) from None
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not text in the encoding {encoding} ({error}). Save it as CSV UTF-8, or "
            "name its encoding, such as cp1252 or utf-16, with encoding= (--encoding)."
        ) from None
    except (csv.Error, pa.ArrowInvalid) as error:
        raise ValueError(
            f"{path} is not a valid table: {error}. Look for a quote left open."
        ) from None


def _contents(path: str) -> bytes | mmap.mmap:
    size = os.path.getsize(path)
    if size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Use MDP.from_arrays.")
    with open(path, "rb") as file:
        if size == 0:  # Only a file that has a size can be mapped, and a pipe has none.
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _parse(file: _File, layout: Layout, chosen: Chosen) -> Sheet:
    top = list(itertools.islice(file.lines(), _HEADER_WITHIN))
    header = _find_header(top, layout, chosen)
    called = file.path
    if top and "\0" in top[0]:
        called += " (whose NUL bytes suggest the encoding utf-16)"
    roles = checked_roles(header.cells, layout, chosen, called)
    body = _Body(file, header)
    return Sheet(header.cells, roles, body.columns(roles), body.describe)


def _find_header(lines: list[str], layout: Layout, chosen: Chosen) -> _Header:
    """Return the first line, and its delimiter, that fills the most roles."""
    best = _Header(0, ",", [line.strip() for line in lines[:1]])
    most = 0
    for (number, line), delimiter in itertools.product(enumerate(lines, 1), _DELIMITERS):
        text = line.removeprefix("\ufeff")[:_LONGEST_HEADER]
        cells = next(csv.reader([text], delimiter=delimiter), [])
        if delimiter == " " and len(cells) > _LONGEST_SPACED_HEADER:
            continue
        found = roles_found(cells, layout, chosen)
        # A title may hold the same words between spaces, so any other delimiter wins a tie.
        wins_tie = found == most and best.delimiter == " " and delimiter != " "
        if found > most or wins_tie:
            best = _Header(number, delimiter, cells)
            most = found
        if most == len(layout.required) and best.delimiter != " ":
            break
    return best


class _Body:
    """The rows below a header. Arrow reads them, and Python's csv finds the line for an error."""

    def __init__(self, file: _File, header: _Header) -> None:
        self._file = file
        self._header = header
        first = next((cells for _, cells in self._records() if not _is_filler(cells)), None)
        if first is None:
            raise ValueError(f"{file.path} has a header and no rows.")
        self._first = first
        # A delimiter at the end of each row, or of the header alone, adds no column.
        self._n_named = max(
            (place + 1 for place, cell in enumerate(header.cells) if cell.strip()), default=0
        )
        first_fits = len(first) >= self._n_named and not self._overflows(first)
        self._width = len(first) if first_fits else len(header.cells)

    def columns(self, roles: Roles) -> dict[int, pa.ChunkedArray]:
        """Return, by place, the columns that have a role or need a look."""
        as_text = dict.fromkeys(roles.used + self._needing_a_look(roles), pa.string())
        numeric = [roles.places[role][0] for role in NUMERIC if role in roles.places]
        try:
            table = self._read(as_text | dict.fromkeys(numeric, pa.float64()))
        except pa.ArrowInvalid:
            try:
                table = self._read(as_text)  # Numbers as people type them are read from the text.
            except pa.ArrowInvalid:
                self._refuse_misfits()
                raise
        if self._width > len(self._header.cells):
            self._refuse_misfits()
        return {int(place): table[place] for place in table.column_names}

    def describe(self, row: int) -> str:
        """Return where in the file one of Arrow's rows is."""
        lines = (line for line, cells in self._records() if len(cells) == self._width)
        return f"{self._file.path}, line {next(itertools.islice(lines, row, None), '?')}"

    def _needing_a_look(self, roles: Roles) -> list[int]:
        return [
            place
            for place in roles.unexplained
            if place < len(self._first)
            and doubts.needs_a_look(self._header.cells[place], self._first[place], roles)
        ]

    def _read(self, kinds: dict[int, pa.DataType]) -> pa.Table:
        by_name = {str(place): kind for place, kind in kinds.items()}
        return pyarrow.csv.read_csv(
            pa.BufferReader(self._file.data),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(self._width)],
                skip_rows=self._header.line,
                encoding=self._file.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._header.delimiter,
                newlines_in_values=self._file.data.find(b'"') >= 0,
                invalid_row_handler=self._on_misfit,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(by_name), column_types=by_name, null_values=[]
            ),
        )

    def _on_misfit(self, row: pyarrow.csv.InvalidRow) -> str:
        return "skip" if _is_filler(row.text.split(self._header.delimiter)) else "error"

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line and the cells of each row that is not empty."""
        lines = itertools.islice(self._file.lines(), self._header.line, None)
        reader = csv.reader(lines, delimiter=self._header.delimiter)
        for cells in reader:
            if cells:
                yield self._header.line + reader.line_num, cells

    def _overflows(self, cells: list[str]) -> bool:
        """Say whether a row holds anything beyond the header's last column."""
        return any(cell.strip() for cell in cells[len(self._header.cells) :])

    def _refuse_misfits(self) -> None:
        delimiter = self._header.delimiter
        for line, cells in self._records():
            fits = len(cells) == self._width and not self._overflows(cells)
            if not fits and not _is_filler(cells):
                raise ValueError(
                    f"{self._file.path}, line {line} has {len(cells)} cells where the header has "
                    f"{self._n_named}: {delimiter.join(cells)[:80]!r}. Remove a note or a total, "
                    f"or quote cells that hold {delimiter!r}."
                )


def _is_filler(cells: list[str]) -> bool:
    """Say whether a row is blank, or a comment."""
    return not "".join(cells).strip() or cells[0].lstrip().startswith("#")
