"""Running the catalogue, the controls, the further checks and the audit into one folder."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from revi import studies
from revi.studies import Rows
from theory import (
    audit,
    catalogue,
    controls,
    delta_method,
    fitting,
    proof_checks,
    scaling,
    theorem_checks,
)
from theory.findings import Findings


@dataclass(frozen=True)
class Options:
    """What all parts of a run share."""

    folder: Path
    searches: int
    seed: int
    n_jobs: int

    @property
    def cache(self) -> Path:
        """Where finished cells wait until the run is over, so that one that is killed resumes."""
        return self.folder / ".cells"


def run(folder: Path, names: list[str], searches: int, seed: int, n_jobs: int) -> list[str]:
    """Write these parts' files, and return the faults: what did not come out as it should.

    Rows of other studies that are in the folder are kept.
    """
    folder.mkdir(parents=True, exist_ok=True)
    options = Options(folder, searches, seed, n_jobs)
    faults = _run_studies(names, options)
    if "controls" in names:
        faults += _run_controls(options)
    if "checks" in names:
        faults += _run_checks(options)
    if "audit" in names:
        faults += _save(folder / "audit.csv", audit.all_slips(), must_be="refuted")
    shutil.rmtree(options.cache, ignore_errors=True)
    return faults


def _run_studies(names: list[str], options: Options) -> list[str]:
    plans = [plan for plan in catalogue.all_studies() if plan.name in names]
    if not plans:
        return []
    found = _measure(plans, "Studies", options)
    with_others = Findings(
        exponents=_other_studies(options.folder / "exponents.csv", names) + found.exponents,
        points=_other_studies(options.folder / "points.csv", names) + found.points,
        failures=[],
    )
    with_others.save(options.folder)
    print(found)
    return [
        f"The study {row} misses."
        for plan, row in zip(plans, found.exponents)
        if not fitting.passes(row, plan.tolerance)
    ]


def _run_controls(options: Options) -> list[str]:
    plans = controls.all_controls()
    rows = _measure(plans, "Controls", options).exponents
    for plan, row in zip(plans, rows):
        was_judged = row["verdict"] != "failed"  # A control that raised shows nothing of the rule.
        is_rejected = was_judged and not fitting.passes(row, plan.tolerance)
        row["rejected"] = "yes" if is_rejected else "no"
    return _save(options.folder / "controls.csv", rows, must_be="rejected")


def _run_checks(options: Options) -> list[str]:
    cells: list[Callable[[], Rows]] = [
        partial(theorem_checks.slack, options.seed),
        partial(theorem_checks.failure_rates, options.seed),
        theorem_checks.sweeps_needed,
        partial(proof_checks.split, options.seed),
        partial(delta_method.check_predictions, options.seed),
    ]
    outcomes = studies.run_cells(
        cells, cache=options.cache, n_jobs=options.n_jobs, description="Checks"
    )
    faults = []
    rows = []
    for outcome in outcomes:
        if isinstance(outcome, studies.Failure):
            faults.append(outcome.message)
        else:
            rows += outcome
    return faults + _save(options.folder / "checks.csv", rows, must_be="passed")


def _measure(plans: list[scaling.Study], description: str, options: Options) -> Findings:
    return scaling.run(
        plans,
        searches=options.searches,
        seed=options.seed,
        n_jobs=options.n_jobs,
        cache=options.cache,
        description=description,
    )


def _other_studies(path: Path, names: list[str]) -> Rows:
    """Return the saved rows of the studies that are not among `names`."""
    if not path.exists():
        return []
    return [row for row in studies.read_rows(path) if row["study"] not in names]


def _save(path: Path, rows: Rows, must_be: str) -> list[str]:
    """Save the rows, and return a fault for each whose column `must_be` does not say yes."""
    studies.write_rows(path, rows)
    return [f"Not {must_be}: {row}" for row in rows if row[must_be] != "yes"]
