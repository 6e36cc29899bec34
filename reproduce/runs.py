"""One run of value iteration, as the text has it or as the notebooks do."""

from __future__ import annotations

import functools
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import revi
from reproduce.environments import training_model
from reproduce.protocols import Settings, Stop

EXACT_TOLERANCE = 1e-10  # Finer than the eight digits of the CSV files.

# `revi.value_iteration` makes a fixed number of sweeps. To stop on a small change, we ask for
# this many at a time, and drop those that came after it.
SWEEPS_IN_A_BATCH = 200


class Run(NamedTuple):
    """The values after each sweep, and the policy. An exact solve has its answer alone."""

    trace: NDArray  # Shape (sweeps, states).
    policy: NDArray

    @property
    def values(self) -> NDArray:
        """The values at the end."""
        return self.trace[-1]


def stream(seed: int, *key: object) -> np.random.Generator:
    """Return the random stream of one run, which no other run's presence changes."""
    checksum = zlib.crc32(repr(key).encode())  # Unlike `hash`, the same in every process.
    return np.random.default_rng([seed, checksum])


@functools.cache
def exact(mdp: revi.MDP, ball: revi.Ball | None) -> Run:
    """Return the optimum."""
    best = revi.solve(mdp, ball, tol=EXACT_TOLERANCE)
    return Run(trace=best.values[np.newaxis], policy=best.policy)


def reference(settings: Settings, ball: revi.Ball | None, rng: np.random.Generator) -> Run:
    """Return what the protocol takes for the optimum."""
    if settings.reference_stop is None:
        return exact(training_model(settings), ball)
    return iterate(settings, ball, n_samples=None, stop=settings.reference_stop, rng=rng)


def iterate(
    settings: Settings,
    ball: revi.Ball | None,
    n_samples: int | None,
    stop: Stop,
    rng: np.random.Generator,
) -> Run:
    """Iterate on `n_samples` draws for each pair or, if that is None, on the model itself."""
    truth = training_model(settings)
    model = _draw_model(truth, n_samples, rng)
    values = _start_values(settings, truth.n_states, rng)
    draws_every_sweep = settings.fresh_samples and n_samples is not None

    trace: list[NDArray] = []
    has_settled = False
    while len(trace) < stop.sweeps and not has_settled:
        sweeps = min(SWEEPS_IN_A_BATCH, stop.sweeps - len(trace))
        in_place = settings.in_place
        if draws_every_sweep:
            sweeps = 1
        if settings.random_start and not trace:
            # The lake's notebook, which starts at random, takes its first sweep synchronously.
            sweeps = 1
            in_place = False

        batch = revi.value_iteration(
            model, ball, iterations=sweeps, start=values, trace=True, in_place=in_place
        )
        assert batch.trace is not None
        for new_values in batch.trace[1:]:  # The first row is the start.
            has_settled = _is_settled(values, new_values, stop)
            values = new_values
            trace.append(values)
            if has_settled:
                break

        if draws_every_sweep:
            model = _draw_model(truth, n_samples, rng)

    if settings.stops_early:  # The notebooks read their policy off one more backup.
        policy = revi.value_iteration(model, ball, iterations=1, start=values).policy
    else:
        policy = batch.policy
    return Run(np.array(trace), policy)


def _draw_model(truth: revi.MDP, n_samples: int | None, rng: np.random.Generator) -> revi.MDP:
    if n_samples is None:
        return truth
    return revi.estimate(truth, n_samples, seed=rng)


def _start_values(settings: Settings, n_states: int, rng: np.random.Generator) -> NDArray:
    # Drawn even if unused, so that a random start does not change the samples that follow.
    random_values = rng.random(n_states)
    return random_values if settings.random_start else np.zeros(n_states)


def _is_settled(before: NDArray, after: NDArray, stop: Stop) -> bool:
    if stop.change is None:
        return False
    return bool(np.abs(after - before).max() <= stop.change)
