"""Independent cells of work, run through joblib and kept on disk as they finish."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from revi import checks
from revi.io.files import write_text
from revi.progress import progress_bar
from revi.studies.fingerprint import fingerprint


class Failure(NamedTuple):
    """What stands in the place of a cell that raised, or that killed its worker."""

    message: str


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
    """
    results: dict[int, Any] = {}
    paths = [Path(cache) / f"{fingerprint(cell)}.json" for cell in cells] if cache else []
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError, ValueError):
            results[index] = json.loads(path.read_bytes())
    workers = joblib.effective_n_jobs(n_jobs)

    def run(indices: list[int]) -> bool:
        """Run these cells, and say whether every worker lived."""
        calls = (joblib.delayed(_call)(index, cells[index], workers > 1) for index in indices)
        try:
            for index, text in joblib.Parallel(
                n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None
            )(calls):
                results[index] = text if isinstance(text, Failure) else json.loads(text)
                if paths and not isinstance(text, Failure):
                    write_text(paths[index], text)
                bar.update()
        except Exception as error:
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                raise
            return False
        return True

    def waiting() -> list[int]:
        return [index for index in range(len(cells)) if index not in results]

    with progress_bar(len(waiting()), "cells", description) as bar:
        while waiting() and not run(waiting()):
            for suspect in waiting()[: 2 * workers]:  # Alone, a cell can kill only its own worker.
                if not (run([suspect]) or run([suspect])):
                    results[suspect] = Failure(
                        "Its worker died twice: it crashed, or ran out of memory."
                    )
    return [results[index] for index in range(len(cells))]


def _call(index: int, cell: Callable[[], Any], shares_cores: bool) -> tuple[int, str | Failure]:
    limit = checks.DEFAULT_THREADS.set(1 if shares_cores else None)
    try:
        return index, json.dumps(cell(), default=lambda array: array.tolist())
    except (Exception, SystemExit) as error:
        return index, Failure(f"{type(error).__name__}: {error}")
    finally:
        checks.DEFAULT_THREADS.reset(limit)
