"""Which numbers each figure needs, computed into CSV files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from reproduce import agreement, changes, experiments, gap, policies, tuning
from reproduce.comparison import compare
from reproduce.protocols import BALL_NAMES, PUBLISHED, STATED, TASKS, UNTUNED, Settings
from revi import studies
from revi.studies import Rows

# Figures 1 and 2 share these tables, and either figure can be computed alone.
_SHARED_TABLES = ("results", "settings")


class Job(NamedTuple):
    """One step of the progress bar: some rows of a table."""

    table: str
    compute_rows: Callable[[], Rows]


def path_of(folder: Path, table: str) -> Path:
    """Return where a table is saved."""
    return folder / f"{table}.csv"


def compute(folder: Path, names: list[str], seed: int) -> None:
    """Write the CSV files of these figures. What a file holds for the other task is kept."""
    jobs_by_figure = _jobs_by_figure(seed)
    jobs = [job for name in names for job in jobs_by_figure[name]]
    tables: dict[str, Rows] = defaultdict(list)
    for job in tqdm(jobs, "Computing", leave=False):
        tables[job.table] += job.compute_rows()

    for table, rows in tables.items():
        path = path_of(folder, table)
        if table in _SHARED_TABLES and path.exists():
            kept = [row for row in studies.read_rows(path) if row["environment"] not in names]
            task_order = list(TASKS)
            rows = sorted(kept + rows, key=lambda row: task_order.index(row["environment"]))
        studies.write_rows(path, rows)


def _jobs_by_figure(seed: int) -> dict[str, list[Job]]:
    """Return the work for each figure, by its name on the command line."""
    lakes = [STATED["frozenlake"], PUBLISHED["frozenlake"], UNTUNED["frozenlake"]]
    return {
        "gambler": _paper_figure_jobs("gambler", seed),
        "frozenlake": _paper_figure_jobs("frozenlake", seed),
        "search": [Job("search", partial(tuning.radius_search, task)) for task in TASKS],
        "paper-search": [
            Job("paper-search", partial(tuning.paper_search, lake, seed)) for lake in lakes
        ],
        "theirs": [Job("theirs", partial(agreement.beside_theirs, seed))],
        "changes": [
            Job("changes", partial(changes.effects, task, kind, seed))
            for task in TASKS
            for kind in STATED[task].radii
        ],
        "gap": [Job("gap", gap.robustness_gap)],
        "policies": [Job("policies", partial(policies.values_and_actions, task)) for task in TASKS],
        "baselines": [Job("baselines", partial(_baselines, seed))],
    }


def _paper_figure_jobs(environment: str, seed: int) -> list[Job]:
    # A job looks its settings up only when it runs, since the tuned ones take a search.
    def results(protocol: str, kind: str) -> Rows:
        return experiments.results(_settings(protocol, environment), kind, seed)

    def settings_rows(protocol: str, kind: str) -> Rows:
        return experiments.settings_rows(_settings(protocol, environment), kind, seed)

    kinds_by_protocol = {
        "stated": list(STATED[environment].radii),
        "published": list(PUBLISHED[environment].radii),
        "tuned": list(BALL_NAMES),
    }
    jobs = []
    for protocol, kinds in kinds_by_protocol.items():
        for kind in kinds:
            jobs.append(Job("results", partial(results, protocol, kind)))
            jobs.append(Job("settings", partial(settings_rows, protocol, kind)))
    return jobs


def _settings(protocol: str, environment: str) -> Settings:
    if protocol == "stated":
        return STATED[environment]
    if protocol == "published":
        return PUBLISHED[environment]
    return tuning.tuned(environment)


def _baselines(seed: int) -> Rows:
    learners: dict[str, studies.Learner] = {
        "non-robust plug-in": studies.plug_in,
        "robust Q-learning": studies.robust_q_learning,
    }
    # Robust Q-learning was analysed for KL.
    ball = tuning.tuned("frozenlake").ball("kl")
    return compare(learners, "frozenlake", ball, seed=seed).rows
