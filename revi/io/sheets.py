"""Finding a table's columns, in a file as people save it or in memory."""

from __future__ import annotations

import csv
import io
import itertools
import mmap
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from revi.io.cells import flag_of
from revi.io.headers import NUMERIC, Chosen, Layout, Roles, assign, roles_found

MAX_BYTES = 4_000_000_000
_HEADER_WITHIN = 200  # Lines.
_DELIMITERS = ",;\t| "
_LONGEST_SPACED_HEADER = 16  # Words. A longer line is a sentence in a title.


class Sheet(NamedTuple):
    """The columns of a table that matter. A file's are Arrow arrays, and others NumPy arrays."""

    headers: list[Any]
    roles: Roles
    columns: dict[int, Any]  # By place: those with a role, and those that may mark ends.
    describe: Callable[[int], str]  # Names a row for an error.


def find_columns(source: Any, layout: Layout, chosen: Chosen, encoding: str) -> Sheet:
    """Return the columns of a path, a DataFrame or a dict."""
    if isinstance(source, str | os.PathLike):
        return _read_file(os.fspath(source), layout, chosen, encoding)
    if not hasattr(source, "keys"):
        raise TypeError(
            f"A table is a path, a DataFrame or a dict of columns, not {type(source).__name__}."
        )
    headers = list(source.keys())
    roles = assign(headers, layout, chosen, "The table")
    columns = {
        place: _as_array(source[headers[place]])
        for places in roles.places.values()
        for place in places
    }
    lengths = {headers[place]: len(column) for place, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The columns must be of one length, and have {lengths}.")
    for place in roles.may_mark_ends:
        column = source[headers[place]]
        if _is_column(column) and all(map(_is_flag, itertools.islice(column, 1))):
            columns[place] = _as_array(column)
    index = getattr(source, "index", None)
    return Sheet(headers, roles, columns, lambda row: f"row {row if index is None else index[row]}")


def _is_column(column: Any) -> bool:
    return hasattr(column, "__len__") and not isinstance(column, str)


def _is_flag(cell: Any) -> bool:
    return flag_of(cell) is not None


def _as_array(column: Any) -> Any:
    if not _is_column(column):
        raise TypeError(f"Each column must be a list or an array, not {column!r}.")
    if hasattr(column, "dtype") and np.ndim(column) == 1:
        return np.asarray(column)
    return np.fromiter(column, object)


def _read_file(path: str, layout: Layout, chosen: Chosen, encoding: str) -> Sheet:
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise ValueError(
                f"{path} is over the limit of {MAX_BYTES:,} bytes. Use MDP.from_arrays."
            )
        with open(
            path, "rb"
        ) as file:  # Only a file that has a size can be mapped: a pipe has none.
            data = (
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                if os.path.getsize(path)
                else file.read()
            )
        return _parse(path, data, layout, chosen, encoding)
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


def _parse(path: str, data: Any, layout: Layout, chosen: Chosen, encoding: str) -> Sheet:
    def lines() -> Iterator[str]:
        return io.TextIOWrapper(pa.BufferReader(data), encoding=encoding, newline="")

    top = list(itertools.islice(lines(), _HEADER_WITHIN))
    skipped, delimiter, headers = _find_header(top, layout, chosen)
    what = (
        f"{path} (whose NUL bytes suggest the encoding utf-16)"
        if "\0" in "".join(top[:1])
        else path
    )
    roles = assign(headers, layout, chosen, what)

    def records() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(itertools.islice(lines(), skipped, None), delimiter=delimiter)
        return ((skipped + reader.line_num, cells) for cells in reader if cells)

    def is_filler(cells: list[str]) -> bool:
        return not "".join(cells).strip() or cells[0].lstrip().startswith("#")

    # A delimiter at the end of each row, or of the header alone, adds no column.
    first = next((cells for _, cells in records() if not is_filler(cells)), None)
    named = len(headers)
    if first is None:
        raise ValueError(f"{path} has a header and no rows.")
    while not headers[named - 1].strip():
        named -= 1
    width = (
        len(first)
        if len(first) >= named and not "".join(first[len(headers) :]).strip()
        else len(headers)
    )

    def refuse_misfits() -> None:
        for line, cells in records():
            if (len(cells) != width or "".join(cells[len(headers) :]).strip()) and not is_filler(
                cells
            ):
                raise ValueError(
                    f"{path}, line {line} has {len(cells)} cells where the header has {named}: "
                    f"{delimiter.join(cells)[:80]!r}. Remove a note or a total, or quote cells "
                    f"that hold {delimiter!r}."
                )

    def on_misfit(row: Any) -> str:
        return "skip" if is_filler(row.text.split(delimiter)) else "error"

    flags = [p for p in roles.may_mark_ends if p < len(first) and _is_flag(first[p])]

    def read(number: Any) -> Any:
        kinds = {str(place): pa.string() for place in flags}
        for role, places in roles.places.items():
            kinds |= {str(place): number if role in NUMERIC else pa.string() for place in places}
        names = list(map(str, range(width)))
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped, encoding=encoding),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=data.find(b'"') >= 0,
                invalid_row_handler=on_misfit,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(kinds), column_types=kinds, null_values=[]
            ),
        )

    try:
        table = read(pa.float64())
    except pa.ArrowInvalid:
        try:
            table = read(pa.string())  # Numbers as people type them are read from the text.
        except pa.ArrowInvalid:
            refuse_misfits()
            raise
    if width > len(headers):
        refuse_misfits()

    def describe(row: int) -> str:
        kept = (line for line, cells in records() if len(cells) == width)
        return f"{path}, line {next(itertools.islice(kept, row, None), '?')}"

    columns = {int(place): table[place] for place in table.column_names}
    return Sheet(headers, roles, columns, describe)


def _find_header(lines: list[str], layout: Layout, chosen: Chosen) -> tuple[int, str, list[str]]:
    """Return the lines up to the header, its delimiter and its cells: the first best match."""
    best, most = (0, ",", [line.strip() for line in lines[:1]]), 0
    for (number, line), delimiter in itertools.product(enumerate(lines), _DELIMITERS):
        headers = next(csv.reader([line.removeprefix("\ufeff")[:100_000]], delimiter=delimiter), [])
        score = roles_found(headers, layout, chosen)
        if delimiter == " " and len(headers) > _LONGEST_SPACED_HEADER:
            continue
        if score > most or (score == most and best[1] == " " and delimiter != " "):
            best, most = (number + 1, delimiter, headers), score
        if most == len(layout.required) and best[1] != " ":
            break
    return best
