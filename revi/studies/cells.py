"""Independent cells of work, run through joblib and kept on disk as they finish."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from revi import checks
from revi.io.files import write_text
from revi.progress import progress_bar
from revi.studies.cluster import Cluster
from revi.studies.fingerprint import fingerprint
from revi.studies.shipping import Shipped, users_modules


class Failure(NamedTuple):
    """What stands in the place of a cell that raised, or that killed its worker."""

    message: str


class _Outcome(NamedTuple):
    position: int  # The cell's place in the list.
    result: str | Failure  # As JSON, if there is one.


_Cells = Mapping[int, Callable[[], Any]]  # By position.
_Keep = Callable[[_Outcome], None]


def run_cells(
    cells: Sequence[Callable[[], Any]],
    *,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    description: str = "",
) -> list[Any]:
    """Call each cell, and return their results in order, with a `Failure` for one that fails.

    Parameters
    ----------
    cells : list of functions
        Such as ``functools.partial(measure, size=10, seed=3)``. Each returns what JSON can hold.
    cache : path, optional
        A folder that keeps finished cells, each under a digest of its arguments and code.
    n_jobs : int, optional
        Workers, with -1 for all cores. Inside ``joblib.parallel_config(backend="dask")`` the
        cells run on that cluster.

    Raises
    ------
    RuntimeError
        If the cluster cancels a cell, or has no worker for joblib's `wait_for_workers_timeout`.
    """
    results: dict[int, Any] = {}
    paths = [Path(cache) / f"{fingerprint(cell)}.json" for cell in cells] if cache else []
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError, ValueError):
            results[index] = json.loads(path.read_bytes())
    modules = users_modules()
    waiting = {
        index: Shipped(cell, modules) for index, cell in enumerate(cells) if index not in results
    }

    def keep(outcome: _Outcome) -> None:
        if isinstance(outcome.result, Failure):
            results[outcome.position] = outcome.result
        else:
            results[outcome.position] = json.loads(outcome.result)
            if paths:
                write_text(paths[outcome.position], outcome.result)
        bar.update()

    cluster = Cluster.active()
    with progress_bar(len(waiting), "cells", description) as bar:
        if cluster is None:
            _run_in_processes(waiting, keep, n_jobs)
        else:
            _run_on_cluster(waiting, keep, cluster)
    return [results[index] for index in range(len(cells))]


def _run_in_processes(cells: _Cells, keep: _Keep, n_jobs: int | None) -> None:
    workers = joblib.effective_n_jobs(n_jobs)
    waiting = dict(cells)

    def run(indices: list[int]) -> bool:
        """Run these cells, and say whether every worker lived."""
        calls = (joblib.delayed(_call)(index, cells[index], workers > 1) for index in indices)
        parallel = joblib.Parallel(
            n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        try:
            for outcome in parallel(calls):
                keep(outcome)
                del waiting[outcome.position]
        except BrokenExecutor:
            return False
        return True

    while waiting and not run(list(waiting)):
        for suspect in list(waiting)[: 2 * workers]:  # Alone, a cell can kill only its own worker.
            if not (run([suspect]) or run([suspect])):
                failure = Failure("Its worker died twice: it crashed, or ran out of memory.")
                keep(_Outcome(suspect, failure))
                del waiting[suspect]


def _run_on_cluster(cells: _Cells, keep: _Keep, cluster: Cluster) -> None:
    tasks = {index: partial(_call, index, cell, shares_cores=True) for index, cell in cells.items()}
    # Dask blames every cell that a dying worker held, so each suspect gets a run of its own.
    for suspect in cluster.run(tasks, keep):
        given_up = cluster.run({suspect: tasks[suspect]}, keep)
        if given_up:
            failure = Failure("Every worker that took it died: it crashed, or ran out of memory.")
            keep(_Outcome(suspect, failure))


def _call(index: int, cell: Callable[[], Any], shares_cores: bool) -> _Outcome:
    limit = checks.DEFAULT_THREADS.set(1 if shares_cores else None)
    try:
        return _Outcome(index, json.dumps(cell(), default=lambda array: array.tolist()))
    except (Exception, SystemExit) as error:
        return _Outcome(index, Failure(f"{type(error).__name__}: {error}"))
    finally:
        checks.DEFAULT_THREADS.reset(limit)
