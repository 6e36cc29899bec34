"""Measured results as rows: lists of dicts, which `pandas.DataFrame` also takes."""

from __future__ import annotations

import csv
import os
import re
from typing import Any

import numpy as np

from revi.io.files import to_csv, write_text

Rows = list[dict[str, Any]]
_RESAMPLES = 2000


def write_rows(path: str | os.PathLike[str], rows: Rows) -> None:
    """Save rows as CSV, with floats to eight digits."""
    short = [
        {k: float(f"{v:.8g}") if isinstance(v, float) else v for k, v in row.items()}
        for row in rows
    ]
    write_text(path, to_csv({name: [row[name] for row in short] for name in rows[0]}))


def read_rows(path: str | os.PathLike[str]) -> Rows:
    """Return what `write_rows` saved, with numbers as floats."""

    def parsed(cell: str) -> Any:
        try:
            return float(cell)
        except ValueError:
            return cell.removeprefix("'")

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

    def shown(cell: Any) -> str:
        if isinstance(cell, float):
            return (
                ""
                if np.isnan(cell)
                else f"{cell:.0f}"
                if cell % 1 == 0 and abs(cell) < 1e9
                else f"{cell:.4g}"
            )
        return re.sub(r"([\\|<*`$\[])", r"\\\1", " ".join(str(cell).split()))

    lines = [list(rows[0]), *([shown(cell) for cell in row.values()] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def resampled_means(runs: Any, seed: Any) -> Any:
    """Return bootstrap means over the last axis of `runs`, along a new last axis."""
    rng, size = np.random.default_rng(seed), runs.shape[-1]
    means = [rng.choice(row, (_RESAMPLES, size)).mean(axis=1) for row in runs.reshape(-1, size)]
    return np.reshape(means, (*runs.shape[:-1], _RESAMPLES))
