"""A column as its distinct cells and a code for each row, so that each cell is judged once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from revi.array_types import Bools, Floats, Ints

Column: TypeAlias = np.ndarray | pa.ChunkedArray  # From memory, or from a file.

_TRIAL_CELLS = 100  # Arrow fails slowly, so a conversion is tried on a few cells first.
_INT32_DIGITS = 10


class Unreadable(str):
    """The text of a cell that can be no name: a tuple that holds a dict, say."""


class Coded(NamedTuple):
    """Row `i` holds the cell `distinct[codes[i]]`."""

    codes: Ints
    distinct: Ints | list[Any]  # An array holds whole numbers from 0, in rising order.

    def cells(self) -> list[Any]:
        """Return the distinct cells as Python's own objects."""
        return self.distinct.tolist() if isinstance(self.distinct, np.ndarray) else self.distinct

    def where(self, test: Callable[[Any], object]) -> Bools:
        """Return which rows hold a cell that passes the test."""
        return np.array([bool(test(cell)) for cell in self.cells()], bool)[self.codes]

    def numbers(self, number_of: Callable[[Any], float]) -> Floats:
        """Return the number that each row's cell stands for."""
        return np.array([number_of(cell) for cell in self.cells()], float)[self.codes]

    def first_row(self, code: int) -> int:
        """Return the first row that holds one of the distinct cells."""
        return int(np.argmax(self.codes == code))

    def select(self, rows: Bools) -> Coded:
        """Return these rows alone, without the cells that only others held."""
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.distinct)) > 0
        codes = (is_used.cumsum() - 1)[codes]
        if isinstance(self.distinct, np.ndarray):
            return Coded(codes, self.distinct[is_used])
        return Coded(codes, [cell for cell, used in zip(self.distinct, is_used) if used])


def encode(column: Column) -> Coded:
    """Return one column, coded."""
    if not len(column):
        return Coded(np.empty(0, np.int32), [])
    if isinstance(column, np.ndarray):
        if column.dtype.kind not in "iuf":
            return _encode_objects(column.tolist())
        if column.dtype.kind == "f":
            column = column.astype(np.float64)
        column = pa.chunked_array([column])
    coded = _encode_small_numbers(column)
    if coded is not None:
        return coded
    encoded = column.dictionary_encode()
    codes = pa.chunked_array([chunk.indices for chunk in encoded.chunks])
    return Coded(to_numpy(codes), encoded.chunks[-1].dictionary.to_pylist())


def encode_parts(parts: Sequence[Column]) -> Coded:
    """Return one column coded, or several as tuples of their cells."""
    if len(parts) == 1:
        return encode(parts[0])
    codes = np.zeros(len(parts[0]), np.int64)
    tuples: list[tuple[Any, ...]] = [()]
    for part in map(encode, parts):
        cells = part.cells()
        combined, codes = np.unique(codes * len(cells) + part.codes, return_inverse=True)
        places = (divmod(code, len(cells)) for code in combined.tolist())
        tuples = [(*tuples[head], cells[last]) for head, last in places]
    return Coded(codes, tuples)


def converted(column: pa.ChunkedArray, kind: pa.DataType) -> np.ndarray | None:
    """Return a column as numbers of this kind, or None if some cell is not one."""
    try:
        column[:_TRIAL_CELLS].cast(kind)
        return to_numpy(column.cast(kind))
    except pa.ArrowInvalid:
        return None


def to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Return a copy of a column of numbers, which has some rows and no nulls."""
    # Arrow's to_numpy imports pandas, which takes longer than reading a small table.
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks if len(chunk)])


def _encode_small_numbers(column: pa.ChunkedArray) -> Coded | None:
    """Code small whole numbers, the usual names, by counting. That is faster than hashing."""
    numbers = converted(column, pa.int32())
    if numbers is None or numbers.min() < 0 or numbers.max() > numbers.size:
        return None
    counts = np.bincount(numbers)
    if column.type == pa.string():
        n_digits = numbers.size + sum(
            counts[10**power :].sum() for power in range(1, _INT32_DIGITS)
        )
        if n_digits != pc.sum(pc.binary_length(column)).as_py():  # One is spelled as 007 is.
            return None
    if not counts.all():
        ranks = (counts > 0).cumsum(dtype=np.int32) - 1
        numbers = ranks.take(numbers)
    return Coded(numbers, np.flatnonzero(counts))


def _encode_objects(cells: list[Any]) -> Coded:
    code_of: dict[Hashable, int] = {}
    try:
        codes = [code_of.setdefault(cell, len(code_of)) for cell in cells]
    except TypeError:  # Most columns hold no list or array, and are spared this slower way.
        return _encode_objects([_hashable(cell) for cell in cells])
    return Coded(np.array(codes, np.int32), list(code_of))


def _hashable(cell: object) -> Hashable:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if not isinstance(cell, list | tuple):
        return cell if isinstance(cell, Hashable) else str(cell)
    if any(isinstance(part, dict) for part in cell):
        return Unreadable(cell)
    return tuple(map(_hashable, cell))
