"""Running the catalogue, the controls, the further checks and the audit into one folder."""

from __future__ import annotations

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from revi import studies
from theory import audit, catalogue, fitting, further, scaling


def run(folder: Path, names: list[str], searches: int, seed: int, n_jobs: int) -> list[str]:
    """Write these parts' files, and return what did not come out as it should.

    Rows of other studies that are in the folder are kept. Finished cells wait in `.cells` until
    the whole run is over, so that one that is killed resumes.
    """
    folder.mkdir(parents=True, exist_ok=True)
    options: dict[str, Any] = {"cache": folder / ".cells", "n_jobs": n_jobs}
    faults, planned = [], [one for one in catalogue.all_studies() if one.name in names]
    if planned:
        found = scaling.run(planned, searches=searches, seed=seed, description="Studies", **options)
        faults += [
            f"The study {row} misses."
            for one, row in zip(planned, found.exponents)
            if not fitting.passes(row, one.tolerance)
        ]
        kept = [_others(folder / f"{table}.csv", names) for table in ("exponents", "points")]
        scaling.Findings(kept[0] + found.exponents, kept[1] + found.points, []).save(folder)
        print(found)
    if "controls" in names:
        wrong = catalogue.controls()
        rows = scaling.run(
            wrong, searches=searches, seed=seed, description="Controls", **options
        ).exponents
        for one, row in zip(wrong, rows):
            row["rejected"] = (
                "no" if row["verdict"] == "failed" or fitting.passes(row, one.tolerance) else "yes"
            )
        faults += _save(folder / "controls.csv", rows, "rejected")
    if "checks" in names:
        cells = [
            partial(further.slack, seed),
            partial(further.failure_rates, seed),
            further.sweeps_needed,
        ]
        cells += [partial(further.split, seed), partial(further.delta_method, seed)]
        parts = studies.run_cells(cells, description="Checks", **options)  # type: ignore[arg-type]
        faults += [part.message for part in parts if isinstance(part, studies.Failure)]
        faults += _save(
            folder / "checks.csv",
            [row for part in parts if isinstance(part, list) for row in part],
            "passed",
        )
    if "audit" in names:
        faults += _save(folder / "audit.csv", audit.all_slips(), "refuted")
    shutil.rmtree(options["cache"], ignore_errors=True)
    return faults


def _others(path: Path, names: list[str]) -> studies.Rows:
    return (
        [row for row in studies.read_rows(path) if row["study"] not in names]
        if path.exists()
        else []
    )


def _save(path: Path, rows: studies.Rows, outcome: str) -> list[str]:
    studies.write_rows(path, rows)
    return [f"Not {outcome}: {row}" for row in rows if row[outcome] != "yes"]
