"""Whether our published protocol gives the numbers that the authors' notebooks saved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from reproduce.bands import Band
from reproduce.experiments import Replays, replay, start_values, wins_by_seed
from reproduce.games import count_never_winning
from reproduce.paper import THEIRS
from reproduce.protocols import PUBLISHED, Settings
from revi.studies import Rows


class Series(NamedTuple):
    """Our side of one series of `THEIRS`."""

    xs: Sequence[object]
    band: Band


def beside_theirs(seed: int) -> Rows:
    """Return each of the paper's numbers beside ours, with the range over our seeds."""
    rows = []
    for (environment, name), their_numbers in THEIRS.items():
        settings = PUBLISHED[environment]
        replays = replay(settings, "tv", seed)
        labels = {
            "environment": environment,
            "series": name,
            "seeds": settings.seeds,
            "never_win": count_never_winning(wins_by_seed(settings, replays.robust)),
        }
        ours = _our_series(name, settings, replays)
        for row, theirs in zip(ours.band.to_rows(labels, ours.xs), their_numbers):
            row["theirs"] = theirs
            row["inside"] = "yes" if row["low"] <= theirs <= row["high"] else "no"
            rows.append(row)
    return rows


def _our_series(name: str, settings: Settings, replays: Replays) -> Series:
    task = settings.task
    match name:
        case "non-robust":
            return Series(task.tests, _range_of_wins(wins_by_seed(settings, replays.non_robust)))
        case "robust":
            return Series(task.tests, _range_of_wins(wins_by_seed(settings, replays.robust)))
        case "error":
            return Series(task.sample_sizes, _range_over_seeds(replays.final_errors))
        case "deviation of the error":
            return Series(task.sample_sizes, _range_of_deviation(replays.final_errors))
        case "non-robust start value":
            return _single_number(start_values(settings, replays.non_robust))
        case "robust start value":
            return _single_number(start_values(settings, replays.robust))
        case "robust sweeps":
            return _single_number(np.array([len(run.trace) for run in replays.robust]))
    raise ValueError(f"No measurement of ours matches the paper's series {name!r}.")


def _single_number(by_seed: NDArray) -> Series:
    """Return a series of one point, which has no x."""
    return Series(xs=[""], band=_range_over_seeds(by_seed[:, np.newaxis]))


def _range_over_seeds(runs: NDArray) -> Band:
    median, lowest, highest = np.quantile(runs, [0.5, 0, 1], axis=0)
    return Band(median, lowest, highest)


def _range_of_wins(won: NDArray) -> Band:
    """Leave out the runs that never win, or the range would hold anything."""
    ever_wins = won[:, 0] > 0
    return _range_over_seeds(won[ever_wins])


def _range_of_deviation(runs: NDArray) -> Band:
    """Return the standard deviation over seeds, and where an F test at 95% accepts another.

    All seeds together give one deviation, so it has no range over seeds.
    """
    degrees_of_freedom = len(runs) - 1
    variance_ratios = stats.f.ppf([0.025, 0.975], degrees_of_freedom, degrees_of_freedom)
    low_factor, high_factor = np.sqrt(variance_ratios)
    deviation = runs.std(axis=0)
    return Band(deviation, low=deviation * low_factor, high=deviation * high_factor)
