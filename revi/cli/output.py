"""Writing a result as a readable table, CSV or JSON, and saving its plot."""

from __future__ import annotations

import json
from pathlib import Path

import click
import numpy as np

import revi
from revi.array_types import Floats
from revi.cli.options import Settings
from revi.cli.reports import Report
from revi.io import files
from revi.solution import Solution

_STYLE_OF_SUFFIX = {".csv": "csv", ".tsv": "csv", ".json": "json"}
_PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_WIDEST_COLUMN = 60  # Characters. A longer cell shifts its own row, and not every other.


def check_paths(settings: Settings, plot: str | None = None, policy: str | None = None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    taken = {Path(path).resolve() for path in (settings.source, settings.distance, policy) if path}
    for option, given in (("output", settings.output), ("plot", plot)):
        if not given:
            continue
        path = Path(given).resolve()
        if path in taken:
            raise ValueError(
                f"--{option} {given} would replace another file of this command. Name a new one."
            )
        if not path.parent.is_dir():
            raise ValueError(
                f"--{option} {given} is in a folder that does not exist. Make it first."
            )
        taken.add(path)
    if plot and Path(plot).suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError(f"--plot {plot} must end in .png, .pdf or .svg.")


def emit(report: Report, settings: Settings) -> None:
    """Write a report to a file, whole or not at all, or to standard output."""
    suffix = Path(settings.output or "").suffix.lower()
    style = settings.style or _STYLE_OF_SUFFIX.get(suffix, "table")
    if style == "json":
        text = json.dumps(report.fields, default=lambda array: array.tolist(), allow_nan=False)
        text += "\n"
    elif style == "csv":
        n_rows = len(next(iter(report.columns.values())))
        columns = report.columns | {"ball": [report.fields["ball"]] * n_rows}
        text = files.to_csv(columns, "\t" if suffix == ".tsv" else ",")
        click.echo("\n".join(report.heading), err=True)
    else:
        text = "\n".join([*report.heading, "", *_aligned(report.columns), ""])
    if settings.output:
        files.write_text(settings.output, text)
    else:
        click.echo(text, nl=False)


def plot_solution(solution: Solution, interval: tuple[Floats, Floats] | None, path: str) -> None:
    """Save the values above the policy."""
    figure = revi.plots.new_figure(width=7, height=7)
    top, bottom = figure.subplots(2, squeeze=False)[:, 0]
    revi.plots.values(solution, top, interval=interval)
    revi.plots.policy(solution, bottom).set_title("")
    revi.plots.save(figure, path)


def plot_tradeoff(report: Report, path: str) -> None:
    """Save the curves of a trade-off."""
    figure = revi.plots.new_figure(width=7, height=4.5)
    axes = revi.plots.tradeoff(report.columns, figure.add_subplot())
    axes.set_title(revi.plots.plain(report.fields["ball"]))
    revi.plots.save(figure, path)


def _aligned(columns: files.Table) -> list[str]:
    """Return lines that read well, and that are also a table with the delimiter |."""
    texts = [[f" {header}", *map(_shown, column)] for header, column in columns.items()]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) + 1 for column in texts]
    return [
        "|".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip()
        for row in zip(*texts)
    ]


def _shown(cell: object) -> str:
    text = f"{cell:.10g}" if isinstance(cell, np.floating) else str(files.as_text(cell))
    needs_quotes = any(mark in text for mark in '|"\r\n')
    if needs_quotes:
        return '"' + text.replace('"', '""') + '"'
    return f" {text}"
