"""The figures and pages of a folder, made from its CSV files alone."""

from __future__ import annotations

from pathlib import Path

from tqdm import tqdm

from reproduce import claims, figures, pages, tables
from reproduce.protocols import TASKS
from revi import plots
from revi.studies import Rows, grouped, matching, read_rows, write_text

# Each of these is drawn from the table of the same name.
_FURTHER_FIGURES = {
    "search": figures.search,
    "paper-search": figures.paper_search,
    "theirs": figures.theirs,
    "changes": figures.changes,
    "gap": figures.gap,
    "policies": figures.policies,
    "baselines": figures.baselines,
}
_LEDGER_TABLES = ("results", "paper-search", "gap", "theirs")


def draw(folder: Path, names: list[str]) -> None:
    """Draw these figures from the CSV files in `folder`, and write the ledger if all are there."""
    for name in tqdm(names, "Drawing", leave=False):
        if name in TASKS:
            _draw_paper_figures(folder, environment=name)
        else:
            figure = _FURTHER_FIGURES[name](_read(folder, name))
            plots.save_both(figure, folder / name)
    if "changes" in names:
        write_text(folder / "changes.md", pages.changes(_read(folder, "changes")))
    if _has_all_for_ledger(folder):
        _write_ledger(folder)


def _draw_paper_figures(folder: Path, environment: str) -> None:
    """Draw Figure 1 or 2 under each protocol."""
    settings = matching(_read(folder, "settings"), environment=environment)
    results = matching(_read(folder, "results"), environment=environment)
    for (protocol,) in grouped(settings, "protocol"):
        figure = figures.paper_figure(
            matching(results, protocol=protocol), matching(settings, protocol=protocol)
        )
        plots.save_both(figure, folder / f"{environment}-{protocol}")


def _has_all_for_ledger(folder: Path) -> bool:
    if not all(tables.path_of(folder, table).exists() for table in _LEDGER_TABLES):
        return False
    environments = grouped(_read(folder, "results"), "environment")
    return len(environments) == len(TASKS)


def _write_ledger(folder: Path) -> None:
    judged = claims.judge(
        results=_read(folder, "results"),
        search=_read(folder, "paper-search"),
        gap=_read(folder, "gap"),
    )
    write_text(folder / "claims.md", pages.ledger(judged, beside=_read(folder, "theirs")))


def _read(folder: Path, table: str) -> Rows:
    return read_rows(tables.path_of(folder, table))
