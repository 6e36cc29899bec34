"""Scaling studies: how the sufficient sample size grows along a grid of instances."""

from __future__ import annotations

import math
import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray
from scipy.optimize import brentq

import revi
from revi import checks, studies
from revi.studies import Rows
from theory import bounds, estimators, fitting, measuring
from theory.findings import Findings

# Functions of a grid point. They get it as the grid has it, so as an int or as a float.
Family = Callable[[Any], revi.MDP]
BallAt = Callable[[Any], revi.Ball | None]
EpsilonAt = Callable[[Any], float]

MOST_LEARNER_SAMPLES = 1e6  # Fewer than for REVI: a learner may make its draws one by one.
LEAST_TRIALS = 10  # With fewer, a tenth of them is less than one.
LEAST_SEARCHES = 2  # An interval needs a spread.
MOST_SEARCHES = 10**4
LARGEST_LOG_N = 60  # Where to stop looking for the propositions' N: about 1e26.


class Instance(NamedTuple):
    """The problem at one grid point."""

    mdp: revi.MDP
    ball: revi.Ball | None
    epsilon: float


@dataclass(frozen=True, kw_only=True)
class Study:
    """A study's settings. `study` describes them."""

    name: str
    family_name: str
    family: Family
    ball: revi.Ball | BallAt | None
    grid: Sequence[float]
    epsilon: float | EpsilonAt = 0.1
    error: str = "value"
    bound: float | None = None
    predicted: float = math.nan
    tolerance: float = 0.1  # Of the prediction.
    trials: int = measuring.TRIALS
    x_label: str = "x"
    log_x: bool = True
    estimator: estimators.Estimator | None = None  # In place of REVI's `error`.
    most_samples: float = measuring.MOST_SAMPLES

    def at(self, x: float) -> Instance:
        """Return the model, the ball and epsilon at a grid point."""
        mdp = self.family(x)
        ball = self.ball(x) if callable(self.ball) else self.ball
        epsilon = self.epsilon(x) if callable(self.epsilon) else self.epsilon
        if not isinstance(mdp, revi.MDP):
            raise TypeError(f"family({x}) must return a revi.MDP, not {type(mdp).__name__}.")
        return Instance(mdp, ball, checks.positive("epsilon", epsilon))

    def labels(self) -> dict[str, str]:
        """Return the columns that name this study in a table."""
        ball = self.at(self.grid[0]).ball
        kind = "none" if ball is None else type(ball).__name__.lower()
        return {"study": self.name, "family": self.family_name, "set": kind, "error": self.error}


def study(
    family: Family,
    ball: revi.Ball | BallAt | None,
    grid: Sequence[float],
    *,
    epsilon: float | EpsilonAt = 0.1,
    error: str | None = None,
    bound: float | None = None,
    learner: studies.Learner | None = None,
    trials: int = measuring.TRIALS,
    searches: int = measuring.SEARCHES,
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
    if learner is None:
        error = checks.one_of("error", error or "value", ["value", "policy"])
        most_samples = most_samples or measuring.MOST_SAMPLES
        estimator = None
    else:
        error = checks.one_of("error", error or "policy", ["policy"])
        most_samples = most_samples or MOST_LEARNER_SAMPLES
        estimator = partial(estimators.learner_losses, learner)
    family_name = getattr(family, "__name__", "family").strip("<>")  # A lambda's is "<lambda>".
    plan = Study(
        name="study",
        family_name=family_name,
        family=family,
        ball=ball,
        grid=_checked_grid(grid, log_x),
        epsilon=epsilon,
        error=error,
        bound=None if bound is None else checks.real("bound", bound),
        trials=checks.whole("trials", trials, LEAST_TRIALS),
        x_label=x_label,
        log_x=log_x,
        estimator=estimator,
        most_samples=checks.whole("most_samples", most_samples, low=10),
    )
    return run([plan], searches=searches, seed=seed, n_jobs=n_jobs, cache=cache)


def run(
    plans: Sequence[Study],
    *,
    searches: int = measuring.SEARCHES,
    seed: int = 0,
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    description: str = "",
) -> Findings:
    """Run studies, with a cell of `revi.studies.run_cells` for each grid point."""
    searches = checks.whole("searches", searches, LEAST_SEARCHES, MOST_SEARCHES)
    root = checks.seed_sequence(seed)
    cells = [_cell(plan, x, searches, root) for plan in plans for x in plan.grid]
    outcomes = iter(studies.run_cells(cells, cache=cache, n_jobs=n_jobs, description=description))

    exponents = []
    points = []
    failures = []
    for plan in plans:
        log_n = np.full((len(plan.grid), searches), np.nan)  # A failed cell leaves its row NaN.
        for index, x in enumerate(plan.grid):
            outcome = next(outcomes)
            if isinstance(outcome, studies.Failure):
                failures.append(f"{plan.name} at {x:g}: {outcome.message}")
            else:
                log_n[index] = outcome
        stated = np.array([_stated_log_n(plan, x) for x in plan.grid])
        exponents.append(_exponent_row(plan, log_n, stated, root))
        points += _point_rows(plan, log_n, stated, root)
    if failures:
        warnings.warn(f"{len(failures)} cells failed. {failures[0]}", stacklevel=3)
    return Findings(exponents, points, failures)


def _checked_grid(grid: Sequence[float], log_x: bool) -> list[float]:
    """Return each point once, in rising order."""
    points = checks.finite("grid", grid)
    is_list = points.ndim == 1 and points.size > 0
    if not is_list or (log_x and points.min() <= 0):
        raise ValueError(
            f"grid must be a list of numbers, above 0 unless log_x=False, not {grid!r}."
        )
    as_given = np.asarray(grid).tolist()  # Unlike `points`, this keeps whole numbers as ints.
    return sorted(set(as_given))


def _cell(plan: Study, x: float, searches: int, root: SeedSequence) -> Callable[[], list[float]]:
    """Return the work at one grid point."""
    # The stream depends on what is measured, and not on which other studies are in the run.
    identity = (*plan.labels().values(), float(x))
    seed = checks.child_seed(root, zlib.crc32(repr(identity).encode()))
    instance = plan.at(x)
    return partial(
        measuring.repeat_search,
        _estimator(plan),
        instance.mdp,
        instance.ball,
        instance.epsilon,
        searches=searches,
        seed=seed,
        trials=plan.trials,
        most_samples=plan.most_samples,
    )


def _estimator(plan: Study) -> estimators.Estimator:
    if plan.estimator is not None:
        return plan.estimator
    if plan.error == "value":
        return estimators.value_errors
    return estimators.policy_losses


def _exponent_row(
    plan: Study, log_n: NDArray, stated: NDArray, seed: SeedSequence
) -> dict[str, object]:
    x = np.log(plan.grid) if plan.log_x else np.array(plan.grid)
    fit = fitting.fit(x, log_n, plan.bound, stated, seed)
    return {
        **plan.labels(),
        "slope": fit.slope,
        "low": fit.low,
        "high": fit.high,
        "predicted": plan.predicted,
        "bound": math.nan if plan.bound is None else plan.bound,
        "verdict": fit.verdict,
    }


def _point_rows(plan: Study, log_n: NDArray, stated: NDArray, seed: SeedSequence) -> Rows:
    labels = plan.labels()
    rows = []
    for x, found_log_n, stated_log_n in zip(plan.grid, log_n, stated):
        interval = fitting.interval_of_mean(found_log_n, seed)
        rows.append(
            {
                **labels,
                "axis": plan.x_label,
                "scale": "log" if plan.log_x else "linear",
                "x": x,
                "samples": math.exp(found_log_n.mean()),
                "low": math.exp(interval.low),
                "high": math.exp(interval.high),
                "log10_stated": float(stated_log_n / math.log(10)),
            }
        )
    return rows


def _stated_log_n(plan: Study, x: float) -> float:
    """Return the paper's ln N at a grid point, or NaN where it has none."""
    instance = plan.at(x)
    if plan.estimator is estimators.deviations:
        return _propositions_log_n(instance)
    try:
        stated = bounds.samples_for_model(
            instance.mdp, instance.ball, epsilon=instance.epsilon, delta=measuring.FAILURE_RATE
        )
    except ValueError:  # No theorem covers this instance.
        return math.nan
    return stated.log_n


def _propositions_log_n(instance: Instance) -> float:
    """Return the ln N at which Proposition 1 or 2 bounds the deviation by epsilon."""
    mdp, ball, epsilon = instance
    assert ball is not None

    def excess(log_n: float) -> float:
        deviation = bounds.uniform_deviation(
            ball,
            n_states=mdp.n_states,
            n_actions=mdp.n_actions,
            discount=mdp.discount,
            n_samples=math.exp(log_n),
            delta=measuring.FAILURE_RATE,
        )
        return deviation - epsilon

    return float(brentq(excess, 0, LARGEST_LOG_N))
