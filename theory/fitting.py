"""The exponent of a study, and its verdict against a bound."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray

from revi import studies

MARGIN = 0.2  # An exponent this close to the bound's counts as the same.
LEAST_POINTS = 3  # Any two points lie on a line.


class Interval(NamedTuple):
    """A 95% bootstrap interval."""

    low: float
    high: float


class Fit(NamedTuple):
    """A slope with its 95% interval. All three are NaN where the verdict says that none exists."""

    slope: float
    low: float
    high: float
    verdict: str


def fit(
    x: NDArray,
    log_n: NDArray,
    bound: float | None,
    stated: NDArray | float = math.nan,
    seed: SeedSequence | int = 0,
) -> Fit:
    """Fit the mean of ln N* against `x` by least squares, and bootstrap the searches.

    `log_n` has a row for each grid point and a column for each search. `stated` is the theorem's
    ln N at each point. The first verdict that applies is given:

    - `failed`, `censored`, `zero error`, `too few points`: a cell raised, no N below the cap was
      enough, one sample was enough, or the grid has under three points. There is no slope.
    - `violated`: the interval lies above the bound's exponent plus `MARGIN`, or some N* exceeds
      the stated N.
    - `loose`: it lies below the exponent less `MARGIN`.
    - `tight`: it lies within `MARGIN` of the exponent.
    - `inconclusive`, or `measured` where there is no bound.
    """
    obstacle = _why_no_slope(x, log_n)
    if obstacle is not None:
        return Fit(slope=math.nan, low=math.nan, high=math.nan, verdict=obstacle)

    mean_log_n = log_n.mean(axis=1)
    slope, _ = np.polyfit(x, mean_log_n, deg=1)
    resampled_slopes, _ = np.polyfit(x, studies.resampled_means(log_n, seed), deg=1)
    interval = _middle_95_percent(resampled_slopes)
    exceeds_stated = (mean_log_n > stated).any()
    verdict = "violated" if exceeds_stated else _judge_exponent(interval, bound)
    return Fit(float(slope), interval.low, interval.high, verdict)


def interval_of_mean(log_n: NDArray, seed: SeedSequence) -> Interval:
    """Return the interval of the mean ln N* at one grid point: NaN if a search found no N*."""
    if not np.isfinite(log_n).all():
        return Interval(math.nan, math.nan)
    return _middle_95_percent(studies.resampled_means(log_n, seed))


def passes(row: Mapping[str, Any], tolerance: float) -> bool:
    """Say whether a row of exponents respects its bound, and is close to its prediction."""
    respects_bound = row["verdict"] in ("tight", "loose")
    is_as_predicted = abs(row["slope"] - row["predicted"]) <= tolerance
    return bool(respects_bound and is_as_predicted)


def _why_no_slope(x: NDArray, log_n: NDArray) -> str | None:
    if np.isnan(log_n).any():
        return "failed"
    if np.isinf(log_n).any():
        return "censored"
    if (log_n == 0).any():
        return "zero error"
    if np.unique(x).size < LEAST_POINTS:
        return "too few points"
    return None


def _judge_exponent(slope: Interval, bound: float | None) -> str:
    if bound is None:
        return "measured"
    if slope.low > bound + MARGIN:
        return "violated"
    if slope.high < bound - MARGIN:
        return "loose"
    if bound - MARGIN <= slope.low and slope.high <= bound + MARGIN:
        return "tight"
    return "inconclusive"


def _middle_95_percent(resampled: NDArray) -> Interval:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return Interval(low, high)
