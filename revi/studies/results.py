"""Measured results as rows: lists of dicts, which `pandas.DataFrame` also takes."""

from __future__ import annotations

import csv
import os
import re
from typing import Any

import numpy as np

from revi.array_types import Floats, Seed
from revi.io.files import to_csv, write_text

Rows = list[dict[str, Any]]
_RESAMPLES = 2000
_MARKUP = re.compile(r"([\\|<*`$\[])")


def write_rows(path: str | os.PathLike[str], rows: Rows) -> None:
    """Save rows as CSV, with floats to eight digits."""
    columns = {name: [_shortened(row[name]) for row in rows] for name in rows[0]}
    write_text(path, to_csv(columns))


def _shortened(cell: object) -> object:
    return float(f"{cell:.8g}") if isinstance(cell, float) else cell


def read_rows(path: str | os.PathLike[str]) -> Rows:
    """Return what `write_rows` saved, with numbers as floats."""

    def parsed(cell: str) -> float | str:
        try:
            return float(cell)
        except ValueError:
            return cell.removeprefix("'")  # It was added to keep text from becoming a formula.

    with open(path, encoding="utf-8", newline="") as file:
        return [{name: parsed(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


def matching(rows: Rows, **wanted: Any) -> Rows:
    """Return the rows that have these values."""
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def grouped(rows: Rows, *keys: str) -> dict[tuple[Any, ...], dict[str, Any]]:
    """Return the columns of each group of rows that agree in `keys`, in order of appearance."""
    groups: dict[tuple[Any, ...], Rows] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return {
        key: {name: np.array([row[name] for row in group]) for name in group[0]}
        for key, group in groups.items()
    }


def markdown_table(rows: Rows) -> str:
    """Return rows as an aligned Markdown table, in which text stays text."""
    header = list(rows[0])
    body = [[_shown(cell) for cell in row.values()] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(header, *body)]
    rule = ["-" * width for width in widths]
    padded = [map(str.ljust, line, widths) for line in (header, rule, *body)]
    return "\n".join("| " + " | ".join(line) + " |" for line in padded)


def _shown(cell: object) -> str:
    if not isinstance(cell, float):
        one_line = " ".join(str(cell).split())
        return _MARKUP.sub(r"\\\1", one_line)
    if np.isnan(cell):
        return ""
    if cell.is_integer() and abs(cell) < 1e9:
        return f"{cell:.0f}"
    return f"{cell:.4g}"


def resampled_means(runs: Floats, seed: Seed) -> Floats:
    """Return bootstrap means over the last axis of `runs`, along a new last axis."""
    rng = np.random.default_rng(seed)
    n_runs = runs.shape[-1]
    means = [rng.choice(row, (_RESAMPLES, n_runs)).mean(axis=1) for row in runs.reshape(-1, n_runs)]
    return np.reshape(means, (*runs.shape[:-1], _RESAMPLES))
