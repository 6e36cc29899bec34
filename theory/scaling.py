"""Scaling studies: how the sufficient sample size grows along a grid of instances."""

from __future__ import annotations

import math
import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import revi
from revi import checks, studies
from revi.studies import Rows
from theory import bounds, fitting, measuring


@dataclass(frozen=True)
class Study:
    """A study's settings. `study` describes them."""

    name: str
    family_name: str
    family: Callable[[Any], revi.MDP]
    ball: Any
    grid: Sequence[float]
    epsilon: Any = 0.1
    error: str = "value"
    bound: float | None = None
    predicted: float = math.nan
    tolerance: float = 0.1  # Of the prediction.
    trials: int = 200
    x_label: str = "x"
    log_x: bool = True
    estimator: measuring.Estimator | None = None
    most_samples: float = measuring.MOST_SAMPLES

    def at(self, x: float) -> tuple[revi.MDP, revi.Ball | None, float]:
        """Return the model, the ball and epsilon at a grid point."""
        mdp = self.family(x)
        ball, epsilon = (part(x) if callable(part) else part for part in (self.ball, self.epsilon))
        if not isinstance(mdp, revi.MDP):
            raise TypeError(f"family({x}) must return a revi.MDP, not {type(mdp).__name__}.")
        return mdp, ball, checks.positive("epsilon", epsilon)

    def labels(self) -> dict[str, str]:
        """Return the columns that name this study in a table."""
        ball = self.at(self.grid[0])[1]
        kind = "none" if ball is None else type(ball).__name__.lower()
        return {"study": self.name, "family": self.family_name, "set": kind, "error": self.error}


@dataclass(frozen=True)
class Findings:
    """The result of one or more studies. Print it for a table.

    Attributes
    ----------
    exponents : list of dict
        For each study: `slope`, its 95% interval `low` to `high`, and the `verdict`.
    points : list of dict
        For each grid point: N* with its interval, and the theorem's `log10_stated` N.
    failures : list of str
    """

    exponents: Rows
    points: Rows
    failures: list[str]

    def __str__(self) -> str:
        return "\n".join([studies.markdown_table(self.exponents), *self.failures])

    def plot(self, ax: Any = None) -> Any:
        """Plot N* with the fit and the bound's slope, and return the axes."""
        from theory.figures import scaling

        return scaling(revi.plots.axes(ax), self.exponents, self.points)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save `exponents.csv`, `points.csv` and the figures in a folder."""
        from theory.figures import draw

        Path(folder).mkdir(parents=True, exist_ok=True)
        studies.write_rows(Path(folder) / "exponents.csv", self.exponents)
        studies.write_rows(Path(folder) / "points.csv", self.points)
        draw(Path(folder))


def study(
    family: Callable[[Any], revi.MDP],
    ball: Any,
    grid: Sequence[float],
    *,
    epsilon: Any = 0.1,
    error: str | None = None,
    bound: float | None = None,
    learner: studies.Learner | None = None,
    trials: int = 200,
    searches: int = 16,
    most_samples: float | None = None,
    x_label: str = "x",
    log_x: bool = True,
    seed: int = 0,
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Findings:
    """Measure how the samples that a learner needs grow along a grid.

    At each `x`, it finds the least N for each pair at which at most a tenth of the trials err by
    more than `epsilon`. Then it fits ln N against ln x.

    Parameters
    ----------
    family : function
        From `x` to an MDP.
    ball, epsilon
        Each is a value, or a function of `x`.
    error : {"value", "policy"}
        ``max abs(V_hat - V*)``, or the policy's worst-case loss. A learner has only the second.
    bound : float, optional
        The exponent to judge the slope against.
    learner : function, optional
        In place of REVI: see `revi.studies`.
    trials, searches : int
        Trials at each step of a search, and searches at each grid point.
    most_samples : float, optional
        Where a search gives up: 1e14 for REVI, and 1e6 for a learner.
    log_x : bool
        False fits ln N against `x` itself.
    n_jobs, cache
        As in `revi.studies.run_cells`.
    """
    error = checks.one_of(
        "error",
        error or ("policy" if learner else "value"),
        ("policy",) if learner else ("value", "policy"),
    )
    points = checks.finite("grid", grid)
    if points.ndim != 1 or not points.size or (log_x and points.min() <= 0):
        raise ValueError(
            f"grid must be a list of numbers, above 0 unless log_x=False, not {grid!r}."
        )
    own = Study(
        "study",
        getattr(family, "__name__", "family").strip("<>"),
        family,
        ball,
        sorted(set(np.asarray(grid).tolist())),
        epsilon,
        error,
        None if bound is None else checks.real("bound", bound),
        trials=checks.whole("trials", trials, 10),
        x_label=x_label,
        log_x=log_x,
        estimator=partial(measuring.learner_losses, learner) if learner else None,
        most_samples=checks.whole(
            "most_samples", most_samples or (1e6 if learner else measuring.MOST_SAMPLES), 10
        ),
    )
    return run([own], searches=searches, seed=seed, n_jobs=n_jobs, cache=cache)


def run(planned: Sequence[Study], *, searches: int = 16, seed: int = 0, **options: Any) -> Findings:
    """Run studies, with a cell for each grid point. `options` go to `run_cells`."""
    searches = checks.whole("searches", searches, 2, 10**4)
    root = checks.seed_sequence(seed)
    cells = []
    for one in planned:
        estimator = (
            one.estimator
            or {"value": measuring.value_errors, "policy": measuring.policy_losses}[one.error]
        )
        for x in one.grid:
            stream = checks.child_seed(
                root, zlib.crc32(repr((*one.labels().values(), float(x))).encode())
            )
            cells.append(
                partial(
                    _searches, estimator, *one.at(x), one.trials, stream, one.most_samples, searches
                )
            )
    results, findings = iter(studies.run_cells(cells, **options)), Findings([], [], [])
    for one in planned:
        own = [next(results) for _ in one.grid]
        findings.failures.extend(
            f"{one.name} at {x:g}: {r.message}"
            for x, r in zip(one.grid, own)
            if isinstance(r, studies.Failure)
        )
        _record(
            findings,
            one,
            np.array([[math.nan] * searches if isinstance(r, studies.Failure) else r for r in own]),
            root,
        )
    if findings.failures:
        warnings.warn(
            f"{len(findings.failures)} cells failed. {findings.failures[0]}", stacklevel=3
        )
    return findings


def _searches(
    estimator: measuring.Estimator,
    mdp: revi.MDP,
    ball: revi.Ball | None,
    epsilon: float,
    trials: int,
    seed: Any,
    most: float,
    searches: int,
) -> list[float]:
    return [
        measuring.search(estimator, mdp, ball, epsilon, trials, checks.child_seed(seed, i), most)
        for i in range(searches)
    ]


def _record(findings: Findings, one: Study, log_n: Any, seed: Any) -> None:
    x, stated = (
        np.log(one.grid) if one.log_x else np.array(one.grid),
        np.array([_stated(one, x) for x in one.grid]),
    )
    slope, low, high, verdict = fitting.fit(x, log_n, one.bound, stated, seed)
    bound, labels = math.nan if one.bound is None else one.bound, one.labels()
    findings.exponents.append(
        {
            **labels,
            "slope": slope,
            "low": low,
            "high": high,
            "predicted": one.predicted,
            "bound": bound,
            "verdict": verdict,
        }
    )
    for at, runs, theirs in zip(one.grid, log_n, stated):
        band = (
            np.quantile(studies.resampled_means(runs, seed), [0.025, 0.975])
            if np.isfinite(runs).all()
            else [math.nan] * 2
        )
        findings.points.append(
            {
                **labels,
                "axis": one.x_label,
                "scale": "log" if one.log_x else "linear",
                "x": at,
                "samples": math.exp(runs.mean()),
                "low": math.exp(band[0]),
                "high": math.exp(band[1]),
                "log10_stated": float(theirs / math.log(10)),
            }
        )


def _stated(one: Study, x: float) -> float:
    """Return the paper's ln N at a grid point, or NaN where it has none."""
    mdp, ball, epsilon = one.at(x)
    try:
        if one.estimator is not measuring.deviations:
            return bounds.samples_for_model(
                mdp, ball, epsilon=epsilon, delta=measuring.FAILURE_RATE
            )[0]
    except ValueError:
        return math.nan
    from scipy.optimize import brentq

    assert ball is not None
    sizes: dict[str, Any] = {
        "n_states": mdp.n_states,
        "n_actions": mdp.n_actions,
        "discount": mdp.discount,
        "delta": measuring.FAILURE_RATE,
    }
    return float(
        brentq(
            lambda log_n: (
                bounds.uniform_deviation(ball, n_samples=math.exp(log_n), **sizes) - epsilon
            ),
            0,
            60,
        )
    )
