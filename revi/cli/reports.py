"""Results as a readable table, CSV or JSON, and the policy in such a result."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from revi.io import files
from revi.solution import Solution


class Report(NamedTuple):
    """One result, in the parts that each format takes."""

    heading: list[str]
    columns: dict[str, Any]  # For a table and CSV.
    fields: dict[str, Any]  # For JSON.


def describe(solution: Solution, interval: Any, notes: list[str], **more: Any) -> Report:
    """Return the report of a solution. A random policy has a row for each action that it takes."""
    mdp, ball, chosen = solution.model, str(solution.ball or "no ball"), solution.policy
    states, actions = mdp.state_names, mdp.action_names
    per_state = {"value": solution.values} | (
        dict(zip(("low", "high"), interval)) if interval else {}
    )
    state, action = np.nonzero(chosen) if chosen.ndim == 2 else (np.arange(mdp.n_states), chosen)
    columns: dict[str, Any] = {
        "state": [states[i] for i in state.tolist()],
        "action": [actions[i] for i in action.tolist()],
    }
    policy = columns["action"]
    if chosen.ndim == 2:
        columns["probability"] = chosen[state, action]
        policy = [{str(actions[a]): row[a] for a in np.flatnonzero(row).tolist()} for row in chosen]
    columns |= {name: numbers[state] for name, numbers in per_state.items()}
    bound = solution.error_bound if solution.error_bound < math.inf else None
    fields = {
        "ball": ball,
        "discount": mdp.discount,
        "start_value": solution.start_value,
        "error_bound": bound,
        "states": list(states),
        "values": solution.values,
        "policy": policy,
        **{name: per_state[name] for name in ("low", "high") if interval},
        **more,
    }
    proven = (
        "no error bound is proven"
        if bound is None
        else f"values are within {1.05 * bound:.2g} of this model's"
    )
    heading = [f"{mdp}, with {ball}", f"Start value {solution.start_value:.10g} ({proven})", *notes]
    return Report(heading, columns, fields)


def emit(report: Report, style: str | None, output: str | None) -> None:
    """Write a report to a file, whole or not at all, or to standard output."""
    suffix = Path(output or "").suffix.lower()
    style = style or {".csv": "csv", ".tsv": "csv", ".json": "json"}.get(suffix, "table")
    if style == "json":
        text = (
            json.dumps(report.fields, default=lambda array: array.tolist(), allow_nan=False) + "\n"
        )
    elif style == "csv":
        size = len(next(iter(report.columns.values())))
        text = files.to_csv(
            report.columns | {"ball": [report.fields["ball"]] * size},
            "\t" if suffix == ".tsv" else ",",
        )
        click.echo("\n".join(report.heading), err=True)
    else:
        text = "\n".join([*report.heading, "", *_aligned(report.columns), ""])
    if output:
        files.write_text(output, text)
    else:
        click.echo(text, nl=False)


def _aligned(columns: dict[str, Any]) -> list[str]:
    """Return lines that read well, and that are also a table with the delimiter |."""

    def shown(cell: Any) -> str:
        text = f"{cell:.10g}" if isinstance(cell, np.floating) else str(files.as_text(cell))
        return '"' + text.replace('"', '""') + '"' if set(text) & set('|"\r\n') else f" {text}"

    texts = [[f" {name}", *map(shown, column)] for name, column in columns.items()]
    widths = [min(max(map(len, column)), 60) + 1 for column in texts]
    return [
        "|".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip()
        for row in zip(*texts)
    ]
