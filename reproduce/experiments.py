"""The numbers behind the paper's Figures 1 and 2, under any protocol."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from reproduce.environments import training_model, wins
from reproduce.protocols import CURVE_SAMPLES, PUBLISHED, TASKS, THEIRS, Settings
from reproduce.runs import iterate, reference, stream
from revi.studies import Rows


class Replays(NamedTuple):
    """All seeds' measurements for one ball. Each array has a row for each seed."""

    curve: Any  # The error against k. A run that has stopped keeps its last.
    curve_sweeps: Any
    series: dict[str, Any]


def references(
    settings: Settings, kind: str | None, seed: int, radius: float | None = None
) -> list[Any]:
    """Return each seed's reference run, with no ball if `kind` is None."""
    ball = None if kind is None else settings.ball(kind, radius)
    return [
        reference(settings, ball, stream(seed, settings.environment, kind, run))
        for run in range(settings.seeds)
    ]


def errors_at(
    settings: Settings, kind: str, n_samples: int, seed: int, stop: Any, best: list[Any]
) -> tuple[list[Any], list[Any]]:
    """Return each seed's errors after every sweep of REVI, and each seed's policy."""
    streams = (
        stream(seed, settings.environment, kind, run, n_samples) for run in range(settings.seeds)
    )
    runs = [iterate(settings, settings.ball(kind), n_samples, stop, rng) for rng in streams]
    errors = [np.abs(run.trace - optimum.trace[-1]).max(axis=1) for run, optimum in zip(runs, best)]
    return errors, [run.policy for run in runs]


@functools.cache
def replay(settings: Settings, kind: str, seed: int) -> Replays:
    """Run the whole experiment for one ball."""
    task, initial = TASKS[settings.environment], training_model(settings).initial
    best, series = references(settings, kind, seed), {}
    for name, runs in {"non-robust": references(settings, None, seed), "robust": best}.items():
        series[name] = np.array([wins(settings, run.policy) for run in runs])
        series[f"{name} start value"] = np.array([[initial @ run.trace[-1]] for run in runs])
    series["robust sweeps"] = np.array([[len(run.trace)] for run in best])
    finals = []
    for n_samples in task.sample_sizes:
        errors, policies = errors_at(settings, kind, n_samples, seed, settings.stop, best)
        finals.append([error[-1] for error in errors])
        if n_samples in task.sample_sizes[:3]:
            series[f"N={n_samples}"] = np.array([wins(settings, policy) for policy in policies])
    series["error"] = np.transpose(finals)
    errors, _ = errors_at(settings, kind, CURVE_SAMPLES, seed, settings.curve_stop, best)
    sweeps = np.array([len(error) for error in errors])
    curve = np.array([np.pad(error, (0, sweeps.max() - len(error)), "edge") for error in errors])
    return Replays(curve, sweeps, series)


def never_win(runs: Any) -> int:
    """Count the runs that never win the first test: the lake with no random actions."""
    return int((runs[:, 0] == 0).sum())


def summarise(settings: Settings, runs: Any) -> Any:
    """Return the line and its band, as three rows, from a row for each seed.

    That is the mean and standard deviation, as in the paper. Runs from a random start include
    some that never win, so they get the median and the 10% to 90% range.
    """
    if settings.random_start and settings.reference_stop:
        return np.quantile(runs, [0.5, 0.1, 0.9], axis=0)
    mean, deviation = runs.mean(axis=0), (runs - runs[0]).std(axis=0)
    return np.array([mean, mean - deviation, mean + deviation])


def band_rows(labels: dict[str, Any], xs: Any, band: Any) -> Rows:
    """Return a CSV row for each point of a line and its band."""
    return [
        {**labels, "x": x, "y": float(y), "low": float(low), "high": float(high)}
        for x, y, low, high in zip(xs, *band)
    ]


def results(settings: Settings, kind: str, seed: int) -> Rows:
    """Return the rows of `results.csv` for one ball."""
    task, runs = TASKS[settings.environment], replay(settings, kind, seed)
    curve = summarise(settings, runs.curve)[:, : int(np.median(runs.curve_sweeps))]
    if settings.reference_stop is None:  # Leave out the long flat tail.
        unsettled = np.flatnonzero(np.abs(curve[0] - curve[0, -1]) > 0.005 * np.ptp(curve[0]))
        curve = curve[:, : max(10, int(1.25 * (unsettled.max(initial=0) + 2)))]
    lines: dict[tuple[str, str], tuple[Any, Any]] = {
        ("iterations", "error"): (range(1, curve.shape[1] + 1), curve),
        ("samples", "error"): (task.sample_sizes, summarise(settings, runs.series["error"])),
    }
    for name in ("non-robust", "robust", *(f"N={n}" for n in task.sample_sizes[:3])):
        lines["robustness", name] = task.tests, summarise(settings, runs.series[name]).clip(0, 1)
    where = {"protocol": settings.protocol, "environment": settings.environment, "set": kind}
    return [
        row
        for (panel, name), line in lines.items()
        for row in band_rows({**where, "panel": panel, "series": name}, *line)
    ]


def settings_row(settings: Settings, kind: str, seed: int) -> dict[str, Any]:
    """Return what a figure says of how one ball was run."""
    series, lake = replay(settings, kind, seed).series, settings.environment == "frozenlake"
    method = f"Algorithm 1 with K = {settings.stop.sweeps}, exact V*"
    if settings.reference_stop:
        start = "random start values" if settings.random_start else "fresh samples each sweep"
        method = f"the notebooks' method: in place, {start}, and V* from a run stopped early"
    chances = (
        f"success rate {settings.training} (test {settings.testing})"
        if lake
        else f"heads {settings.training}"
    )
    return {
        "protocol": settings.protocol,
        "environment": settings.environment,
        "set": kind,
        "radius": settings.radii[kind],
        "support": settings.support if kind == "tv" else "nominal",
        "description": f"{method}; discount {TASKS[settings.environment].discount:g}; {chances}",
        "band": "median and 10% to 90% range"
        if settings.random_start
        else "mean and standard deviation",
        "seeds": settings.seeds,
        "never_win": never_win(series["robust"]),
        "start_value": float(np.median(series["robust start value"])),
    }


def beside_theirs(seed: int) -> Rows:
    """Return each of the paper's numbers beside ours, with the range over our seeds.

    Runs that never win are left out of that range, or it would hold anything.
    """
    from scipy.stats import f

    rows = []
    for (environment, name), theirs in THEIRS.items():
        task, series = TASKS[environment], replay(PUBLISHED[environment], "tv", seed).series
        if (
            name == "deviation of the error"
        ):  # One number for all seeds, so its range is the F test's.
            free = len(series["error"]) - 1
            band = series["error"].std(axis=0) * np.sqrt(
                [[1], *f.ppf([[0.025], [0.975]], free, free)]
            )
        else:
            runs = series[name][series[name][:, 0] > 0] if name.endswith("robust") else series[name]
            band = np.quantile(runs, [0.5, 0, 1], axis=0)
        xs: Any = (
            task.sample_sizes
            if name.endswith("error")
            else task.tests
            if name.endswith("robust")
            else [""]
        )
        where = {
            "environment": environment,
            "series": name,
            "seeds": len(series["error"]),
            "never_win": never_win(series["robust"]),
        }
        for row, number in zip(band_rows(where, xs, band), theirs):
            rows.append(
                row
                | {
                    "theirs": number,
                    "inside": "yes" if row["low"] <= number <= row["high"] else "no",
                }
            )
    return rows
