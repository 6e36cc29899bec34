"""Writing files so that a failed run loses nothing, and names stay text."""

from __future__ import annotations

import contextlib
import csv
import io
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from revi.outcomes.names import FORMULA_STARTS

Table: TypeAlias = dict[str, Any]  # Columns by header: lists of names, and arrays of numbers.


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():  # A device or a pipe cannot be replaced.
        yield Path(path)
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Save text as UTF-8, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def as_text(cell: object) -> object:
    """Return a cell that a spreadsheet will not run. Our readers take the apostrophe off."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def to_csv(columns: Mapping[str, Iterable[Any]], delimiter: str = ",") -> str:
    """Return columns as CSV, with every digit of each number."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(columns)
    cells = (
        column.tolist() if hasattr(column, "tolist") else map(as_text, column)
        for column in columns.values()
    )
    writer.writerows(zip(*cells))
    return text.getvalue()
