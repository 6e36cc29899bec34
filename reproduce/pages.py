"""The Markdown pages. Each is written from rows of the CSV files."""

from __future__ import annotations

from reproduce.claims import CLAIMS
from reproduce.protocols import BALL_NAMES, TASKS
from revi.studies import Rows, grouped, markdown_table, matching

# The columns of `theirs.csv` that the ledger shows, with their headings there.
_BESIDE_HEADINGS = {
    "environment": "task",
    "series": "series",
    "x": "at",
    "theirs": "theirs",
    "y": "ours",
    "low": "low",
    "high": "high",
    "inside": "inside",
}


def ledger(judged: Rows, beside: Rows) -> str:
    """Return `claims.md`, from the rows of `claims.judge` and those of `theirs.csv`."""
    paragraphs = [
        "# Ledger of claims",
        "`python -m reproduce` writes this page from the CSV files beside it. Each claim has a "
        "measure and a least value. `low` and `high` carry the ends of the figures' bands "
        "through the measure. A claim **holds** if `low` reaches the least value, **fails** if "
        "`high` does not, and is **mixed** otherwise. It is **degenerate** where the optimal "
        "value is 0 everywhere, so that there is nothing to measure. The paper states its claims "
        "in words: the measures and the least values are ours. `theirs` is the same measure on "
        "the paper's numbers, where it has any.",
        "The leads of claims 4 and 5 under `tuned` have a limit. Only the robust side was tuned, "
        "on the test games, and another discount gives the non-robust policy about as much: 0.999 "
        "on the lake, and 0.9 for the gambler.",
    ]
    for number in CLAIMS:
        paragraphs += _claim_section(number, matching(judged, claim=number))
    paragraphs += _beside_section(beside)
    return _page(paragraphs)


def _claim_section(number: int, rows: Rows) -> list[str]:
    claim = CLAIMS[number]
    table = []
    for row in rows:
        table.append({column: cell for column, cell in row.items() if column != "claim"})
    return [
        f"## {number}. {claim.text}",
        f"Measure: {claim.measure}. Least value: {claim.least}.",
        markdown_table(table),
    ]


def _beside_section(rows: Rows) -> list[str]:
    outside = matching(rows, inside="no")
    table = []
    for row in rows:
        table.append({heading: row[column] for column, heading in _BESIDE_HEADINGS.items()})
    return [
        "## The paper's numbers beside ours",
        f"For TV, under `published`. **{len(outside)} of {len(rows)} are "
        "outside our range over seeds.** That range leaves out runs that never win. For a "
        "deviation it is the 95% range of an F test. Our win ratios are exact, while theirs come "
        "from played games and carry that noise. Their errors are read from a plot, to two or "
        "three digits.",
        markdown_table(table),
    ]


def changes(rows: Rows) -> str:
    """Return `changes.md`, from the rows of `changes.csv`."""
    paragraphs = [
        "# From the text to the notebooks",
        "`python -m reproduce` writes this page from `changes.csv`, which also has the spread "
        "over seeds. `added` rows apply the notebooks' changes in turn, so the last is the "
        "`published` protocol. `undone` rows take that protocol and undo one change. `lead` is "
        "the robust policy's mean lead in games won on the shifted tests, and `error` is REVI's "
        "final error at the smallest N. The notebooks' inexact duals and reseeded games are not "
        "replayed.",
    ]
    for environment, kind in grouped(rows, "environment", "set"):
        paragraphs.append(f"## {TASKS[environment].title}, {BALL_NAMES[kind]}")
        paragraphs.append(_changes_table(matching(rows, environment=environment, set=kind)))
    return _page(paragraphs)


def _changes_table(rows: Rows) -> str:
    """Return a table with a row for each variant, and a column for each measure."""
    table = []
    for (mode, change), columns in grouped(rows, "mode", "x").items():
        row = {"mode": mode, "change": change}
        for measure, value in zip(columns["measure"], columns["y"].round(4)):
            row[str(measure)] = float(value)
        # Every measure of a variant has the same counts.
        row["never win"] = f"{columns['never_win'][0]:.0f} of {columns['seeds'][0]:.0f}"
        table.append(row)
    return markdown_table(table)


def _page(paragraphs: list[str]) -> str:
    return "\n\n".join(paragraphs) + "\n"
