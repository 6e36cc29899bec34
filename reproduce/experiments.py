"""The numbers behind the paper's Figures 1 and 2, under any protocol."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reproduce.bands import Band, describe_summary, summarise
from reproduce.environments import training_model
from reproduce.games import count_never_winning, wins
from reproduce.protocols import CURVE_SAMPLES, Settings, Stop
from reproduce.runs import Run, iterate, reference, stream
from revi.studies import Rows

# With a fixed K, the curve against k ends in a long flat tail, most of which is left out.
FLAT_WITHIN = 0.005  # Of the curve's height: a difference that a plot does not show.
TAIL_FACTOR = 1.25  # The curve goes on for a quarter more, to show that it is flat.
SHORTEST_CURVE = 10  # Sweeps, for a curve that is flat from the start.


class Replays(NamedTuple):
    """Every seed's runs for one ball."""

    non_robust: list[Run]  # The references with no ball,
    robust: list[Run]  # and with the ball.
    learned_wins: dict[int, NDArray]  # By sample size, shape (seeds, tests).
    final_errors: NDArray  # Shape (seeds, sample sizes).
    error_curves: list[NDArray]  # Each seed's error after every sweep, at `CURVE_SAMPLES`.


def references(
    settings: Settings, kind: str | None, seed: int, radius: float | None = None
) -> list[Run]:
    """Return each seed's reference run, with no ball if `kind` is None."""
    ball = None if kind is None else settings.ball(kind, radius)
    runs = []
    for index in range(settings.seeds):
        rng = stream(seed, settings.environment, kind, index)
        runs.append(reference(settings, ball, rng))
    return runs


def learned_runs(settings: Settings, kind: str, n_samples: int, stop: Stop, seed: int) -> list[Run]:
    """Return each seed's run of REVI."""
    ball = settings.ball(kind)
    runs = []
    for index in range(settings.seeds):
        rng = stream(seed, settings.environment, kind, index, n_samples)
        runs.append(iterate(settings, ball, n_samples, stop, rng))
    return runs


def error_curves(runs: list[Run], optima: list[Run]) -> list[NDArray]:
    """Return each seed's ``max abs(V_k - V*)`` for every k, against that seed's own reference."""
    return [np.abs(run.trace - optimum.values).max(axis=1) for run, optimum in zip(runs, optima)]


def final_errors(runs: list[Run], optima: list[Run]) -> NDArray:
    """Return each seed's error after its last sweep."""
    return np.array([curve[-1] for curve in error_curves(runs, optima)])


def wins_by_seed(settings: Settings, runs: list[Run]) -> NDArray:
    """Return the share of games that each seed's policy wins, with shape (seeds, tests)."""
    return np.array([wins(settings, run.policy) for run in runs])


def start_values(settings: Settings, runs: list[Run]) -> NDArray:
    """Return each seed's value of the start of a game."""
    initial = training_model(settings).initial
    return np.array([initial @ run.values for run in runs])


@functools.cache
def replay(settings: Settings, kind: str, seed: int) -> Replays:
    """Run the whole experiment for one ball."""
    robust = references(settings, kind, seed)

    learned_wins = {}
    errors_by_sample_size = []
    for n_samples in settings.task.sample_sizes:
        runs = learned_runs(settings, kind, n_samples, settings.stop, seed)
        errors_by_sample_size.append(final_errors(runs, robust))
        if n_samples in settings.task.tested_sample_sizes:
            learned_wins[n_samples] = wins_by_seed(settings, runs)

    curve_runs = learned_runs(settings, kind, CURVE_SAMPLES, settings.curve_stop, seed)
    return Replays(
        non_robust=references(settings, None, seed),
        robust=robust,
        learned_wins=learned_wins,
        final_errors=np.transpose(errors_by_sample_size),
        error_curves=error_curves(curve_runs, robust),
    )


def results(settings: Settings, kind: str, seed: int) -> Rows:
    """Return the rows of `results.csv` for one ball."""
    task = settings.task
    replays = replay(settings, kind, seed)

    def labels(panel: str, series: str) -> dict[str, str]:
        return {**_ball_labels(settings, kind), "panel": panel, "series": series}

    by_sweep = _error_by_sweep(settings, replays.error_curves)
    sweeps = range(1, by_sweep.y.size + 1)
    rows = by_sweep.to_rows(labels("iterations", "error"), sweeps)

    by_samples = summarise(settings, replays.final_errors)
    rows += by_samples.to_rows(labels("samples", "error"), task.sample_sizes)

    wins_by_series = {
        "non-robust": wins_by_seed(settings, replays.non_robust),
        "robust": wins_by_seed(settings, replays.robust),
    }
    for n_samples, won in replays.learned_wins.items():
        wins_by_series[f"N={n_samples}"] = won
    for series, won in wins_by_series.items():
        share = summarise(settings, won).clip(low=0, high=1)
        rows += share.to_rows(labels("robustness", series), task.tests)
    return rows


def settings_rows(settings: Settings, kind: str, seed: int) -> Rows:
    """Return the one row of `settings.csv` for a ball: what a figure says of how it was run."""
    robust = replay(settings, kind, seed).robust
    row = {
        **_ball_labels(settings, kind),
        "radius": settings.radii[kind],
        "support": settings.support if kind == "tv" else "nominal",
        "description": _describe(settings),
        "band": describe_summary(settings),
        "seeds": settings.seeds,
        "never_win": count_never_winning(wins_by_seed(settings, robust)),
        "start_value": float(np.median(start_values(settings, robust))),
    }
    return [row]


def _ball_labels(settings: Settings, kind: str) -> dict[str, str]:
    return {"protocol": settings.protocol, "environment": settings.environment, "set": kind}


def _error_by_sweep(settings: Settings, curves: list[NDArray]) -> Band:
    """Return the error against k, for as long as half the runs go on."""
    lengths = [len(curve) for curve in curves]
    # A run that has stopped keeps its last error.
    padded = [np.pad(curve, (0, max(lengths) - len(curve)), "edge") for curve in curves]
    median_length = int(np.median(lengths))
    band = summarise(settings, np.array(padded)).at(slice(median_length))
    if settings.stops_early:
        return band
    return _without_flat_tail(band)


def _without_flat_tail(band: Band) -> Band:
    distance_from_end = np.abs(band.y - band.y[-1])
    unsettled = np.flatnonzero(distance_from_end > FLAT_WITHIN * np.ptp(band.y))
    last_unsettled_sweep = unsettled.max(initial=0) + 1  # Sweeps count from 1.
    first_flat_sweep = last_unsettled_sweep + 1
    length = max(SHORTEST_CURVE, int(TAIL_FACTOR * first_flat_sweep))
    return band.at(slice(length))


def _describe(settings: Settings) -> str:
    if settings.stops_early:
        noise = "random start values" if settings.random_start else "fresh samples each sweep"
        method = f"the notebooks' method: in place, {noise}, and V* from a run stopped early"
    else:
        method = f"Algorithm 1 with K = {settings.stop.sweeps}, exact V*"
    if settings.environment == "gambler":
        chances = f"heads {settings.training_chance}"
    else:
        chances = f"success rate {settings.training_chance} (test {settings.test_chance})"
    return f"{method}; discount {settings.task.discount:g}; {chances}"
