"""The exponent of a study, and its verdict against a bound."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from revi import studies

MARGIN = 0.2  # An exponent this close to the bound's counts as the same.
LEAST_POINTS = 3


class Fit(NamedTuple):
    """A slope with its 95% interval. All three are NaN where the verdict says that none exists."""

    slope: float
    low: float
    high: float
    verdict: str


def fit(x: Any, log_n: Any, bound: float | None, stated: Any = math.nan, seed: Any = 0) -> Fit:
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
    obstacles = {
        "failed": np.isnan(log_n).any(),
        "censored": np.isinf(log_n).any(),
        "zero error": (log_n == 0).any(),
        "too few points": np.unique(x).size < LEAST_POINTS,
    }
    for verdict, applies in obstacles.items():
        if applies:
            return Fit(math.nan, math.nan, math.nan, verdict)
    slope = float(np.polyfit(x, log_n.mean(axis=1), 1)[0])
    low, high = np.quantile(
        np.polyfit(x, studies.resampled_means(log_n, seed), 1)[0], [0.025, 0.975]
    ).tolist()
    if (log_n.mean(axis=1) > stated).any() or (bound is not None and low > bound + MARGIN):
        verdict = "violated"
    elif bound is None:
        verdict = "measured"
    elif high < bound - MARGIN:
        verdict = "loose"
    else:
        verdict = "tight" if bound - MARGIN <= low and high <= bound + MARGIN else "inconclusive"
    return Fit(slope, low, high, verdict)


def passes(row: dict[str, Any], tolerance: float) -> bool:
    """Say whether a row of exponents respects its bound, and is close to its prediction."""
    return bool(
        row["verdict"] in ("tight", "loose") and abs(row["slope"] - row["predicted"]) <= tolerance
    )
