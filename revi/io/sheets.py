"""Finding a table's columns, in a file as people save it or in memory."""

from __future__ import annotations

import csv
import io
import itertools
import mmap
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

MAX_BYTES = 4_000_000_000
NUMERIC = {"probability", "reward", "count", "lower", "upper", "distance"}
_HEADER_WITHIN = 200  # Lines.
_DELIMITERS = ",;\t| "
_SPELLINGS = {
    "state": "s from fromstate statefrom currentstate idstatefrom obs observation",
    "action": "a idaction",
    "next_state": "next to tostate stateto statenext successor sprime snext idstateto "
    "nextobs nextobservation",
    "probability": "p prob",
    "reward": "r",
    "terminated": "done terminal isterminal",
    "model": "idoutcome",
    "count": "",
    "lower": "lowerbound",
    "upper": "upperbound",
    "distance": "",
}
_MEANINGS = {
    spelling + plural: name
    for name, others in _SPELLINGS.items()
    for spelling in [name.replace("_", ""), *others.split()]
    for plural in ("", "s")[: 1 + (len(spelling) > 4)]
} | {"probabilities": "probability"}

Found = tuple[dict[str, Any], Callable[[int], str], list[str]]


def find_columns(source: Any, required: Sequence[str], encoding: str) -> Found:
    """Return the known columns, a function that names a row for errors, and the bare headers.

    A file's columns are Arrow arrays, and the others NumPy arrays.
    """
    if isinstance(source, str | os.PathLike):
        return _read_file(os.fspath(source), required, encoding)
    if not hasattr(source, "keys"):
        raise TypeError(
            f"A table is a path, a DataFrame or a dict of columns, not {type(source).__name__}."
        )
    headers = list(source.keys())
    places = _places([str(header) for header in headers], required, "The table")
    columns = {name: _as_array(source[headers[place]]) for name, place in places.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The columns must be of one length, and have {lengths}.")
    index = getattr(source, "index", None)
    return (
        columns,
        lambda row: f"row {row if index is None else index[row]}",
        [_bare(str(h)) for h in headers],
    )


def _as_array(column: Any) -> Any:
    if isinstance(column, str) or not hasattr(column, "__len__"):
        raise TypeError(f"Each column must be a list or an array, not {column!r}.")
    if hasattr(column, "dtype") and np.ndim(column) == 1:
        return np.asarray(column)
    return np.fromiter(column, object)


def _bare(header: str) -> str:
    return re.sub(r"\(.*\)$|[\W_]", "", header.strip().lower().replace("'", "prime"))


def _places(headers: list[str], required: Sequence[str], what: str) -> dict[str, int]:
    """Return where each known column is. Its own name outranks another spelling."""
    found: dict[str, list[int]] = {}
    for place, header in enumerate(headers):
        found.setdefault(_MEANINGS.get(_bare(header), ""), []).append(place)
    found.pop("", None)
    missing = [name for name in required if name not in found]
    if missing:
        hint = " If it is a log of steps, use from_transitions (--log)." * (
            missing == ["probability"]
        )
        raise ValueError(
            f"{what} has no column {' or '.join(missing)}. It needs {', '.join(required)}, "
            f"and has {', '.join(header[:40] for header in headers[:20]) or 'none'}.{hint}"
        )
    for name, places in found.items():
        places[:] = [place for place in places if _bare(headers[place]) == _bare(name)] or places
        if len(places) > 1:
            raise ValueError(
                f"{what} has {len(places)} columns for {name}: {[headers[p] for p in places]}. "
                "Keep one."
            )
    return {name: places[0] for name, places in found.items()}


def _read_file(path: str, required: Sequence[str], encoding: str) -> Found:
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
        return _parse(path, data, required, encoding)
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


def _parse(path: str, data: Any, required: Sequence[str], encoding: str) -> Found:
    def lines() -> Iterator[str]:
        return io.TextIOWrapper(pa.BufferReader(data), encoding=encoding, newline="")

    top = list(itertools.islice(lines(), _HEADER_WITHIN))
    skipped, delimiter, headers = _find_header(top, required)
    what = (
        f"{path} (whose NUL bytes suggest the encoding utf-16)"
        if "\0" in "".join(top[:1])
        else path
    )
    places = _places(headers, required, what)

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

    def read(number: Any) -> Any:
        kinds = {
            str(place): number if name in NUMERIC else pa.string() for name, place in places.items()
        }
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

    return (
        {name: table[str(place)] for name, place in places.items()},
        describe,
        list(map(_bare, headers)),
    )


def _find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """Return the lines up to the header, its delimiter and its cells: the first best match."""
    best, most = (0, ",", [line.strip() for line in lines[:1]]), 0
    for (number, line), delimiter in itertools.product(enumerate(lines), _DELIMITERS):
        headers = next(csv.reader([line.removeprefix("\ufeff")[:100_000]], delimiter=delimiter), [])
        score = len({_MEANINGS.get(_bare(header)) for header in headers}.intersection(required))
        if delimiter == " " and len(headers) > len(_SPELLINGS):
            continue  # A sentence in a title.
        if score > most or (score == most and best[1] == " " and delimiter != " "):
            best, most = (number + 1, delimiter, headers), score
        if most == len(required) and best[1] != " ":
            break
    return best
