"""Which numbers each figure needs: compute them into CSV files, and draw from those alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from reproduce import analyses, claims, experiments, figures
from reproduce.comparison import Comparison, compare
from reproduce.protocols import BALL_NAMES, PUBLISHED, STATED, TASKS, UNTUNED, Settings
from revi import plots, studies
from revi.studies import Rows, grouped, matching, read_rows, write_text

Job = tuple[str, Callable[[], Rows]]  # A CSV file's name, and some of its rows.


def _settings(protocol: str, environment: str) -> Settings:
    return (
        analyses.tuned(environment)
        if protocol == "tuned"
        else {"stated": STATED, "published": PUBLISHED}[protocol][environment]
    )


def _paper_jobs(environment: str, seed: int) -> list[Job]:
    jobs: list[Job] = []
    for protocol in ("stated", "published", "tuned"):
        for kind in BALL_NAMES if protocol == "tuned" else STATED[environment].radii:
            settings = partial(_settings, protocol, environment)
            jobs.append(
                ("results", partial(lambda s, k: experiments.results(s(), k, seed), settings, kind))
            )
            jobs.append(
                (
                    "settings",
                    partial(lambda s, k: [experiments.settings_row(s(), k, seed)], settings, kind),
                )
            )
    return jobs


def _baselines(seed: int) -> Rows:
    learners: dict[str, studies.Learner] = {
        "non-robust plug-in": studies.plug_in,
        "robust Q-learning": studies.robust_q_learning,
    }
    return compare(learners, "frozenlake", analyses.tuned("frozenlake").ball("kl"), seed=seed).rows


def jobs_for(seed: int) -> dict[str, list[Job]]:
    """Return the work for each figure, by its name on the command line."""
    lakes = [protocol["frozenlake"] for protocol in (STATED, PUBLISHED, UNTUNED)]
    return {
        "gambler": _paper_jobs("gambler", seed),
        "frozenlake": _paper_jobs("frozenlake", seed),
        "search": [("search", partial(analyses.radius_search, task)) for task in TASKS],
        "paper-search": [
            ("paper-search", partial(analyses.paper_search, lake, seed)) for lake in lakes
        ],
        "theirs": [("theirs", partial(experiments.beside_theirs, seed))],
        "changes": [
            ("changes", partial(analyses.changes, task, kind, seed))
            for task in TASKS
            for kind in STATED[task].radii
        ],
        "gap": [("gap", analyses.robustness_gap)],
        "policies": [("policies", partial(analyses.policies, task)) for task in TASKS],
        "baselines": [("baselines", partial(_baselines, seed))],
    }


def compute(folder: Path, names: list[str], seed: int) -> None:
    """Write the CSV files of these figures. What a file holds for the other task is kept."""
    tables: dict[str, Rows] = {}
    for table, job in tqdm(
        [job for name in names for job in jobs_for(seed)[name]], "Computing", leave=False
    ):
        tables.setdefault(table, []).extend(job())
    for table, rows in tables.items():
        path = folder / f"{table}.csv"
        if table in ("results", "settings") and path.exists():
            kept = [row for row in read_rows(path) if row["environment"] not in names]
            rows = sorted(kept + rows, key=lambda row: list(TASKS).index(row["environment"]))
        studies.write_rows(path, rows)


def draw(folder: Path, names: list[str]) -> None:
    """Draw these figures from the CSV files in `folder`, and write the ledger if all are there."""

    def rows(table: str) -> Rows:
        return read_rows(folder / f"{table}.csv")

    for name in tqdm(names, "Drawing", leave=False):
        if name in TASKS:
            settings = matching(rows("settings"), environment=name)
            for (protocol,) in grouped(settings, "protocol"):
                results = matching(rows("results"), environment=name, protocol=protocol)
                figure = figures.paper_figure(results, matching(settings, protocol=protocol))
                plots.save_both(figure, folder / f"{name}-{protocol}")
        elif name == "baselines":
            figure = plots.new_figure(6.5, 4.2)
            ax = Comparison(rows(name), []).plot(figure.subplots())
            ax.set_title(f"FrozenLake8x8, {ax.get_title()}: mean of 20 runs, with 95% bands")
            plots.save_both(figure, folder / name)
        else:
            plots.save_both(getattr(figures, name.replace("-", "_"))(rows(name)), folder / name)
    if "changes" in names:
        write_text(folder / "changes.md", claims.changes_table(rows("changes")))
    needed = ("results", "paper-search", "gap", "theirs")
    if all((folder / f"{table}.csv").exists() for table in needed) and len(
        grouped(rows("results"), "environment")
    ) == len(TASKS):
        write_text(
            folder / "claims.md",
            claims.ledger(claims.judge(*map(rows, needed[:3])), rows("theirs")),
        )
