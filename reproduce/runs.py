"""One run of value iteration, as the text has it or as the notebooks do, and one seed's runs."""

from __future__ import annotations

import functools
import zlib
from typing import Any, NamedTuple

import numpy as np

import revi
from reproduce.environments import training_model
from reproduce.protocols import Settings, Stop


class Run(NamedTuple):
    """The values after each sweep, and the policy. An exact solve has its answer alone."""

    trace: Any
    policy: Any


def stream(seed: int, *key: object) -> np.random.Generator:
    """Return the random stream of one run, which no other run's presence changes."""
    return np.random.default_rng([seed, zlib.crc32(repr(key).encode())])


def reference(settings: Settings, ball: revi.Ball | None, rng: np.random.Generator) -> Run:
    """Return what the protocol takes for the optimum."""
    if settings.reference_stop is None:
        return _exact(training_model(settings), ball)
    return iterate(settings, ball, None, settings.reference_stop, rng)


@functools.cache
def _exact(mdp: revi.MDP, ball: revi.Ball | None) -> Run:
    best = revi.solve(mdp, ball, tol=1e-10)
    return Run(best.values[None], best.policy)


def iterate(
    settings: Settings,
    ball: revi.Ball | None,
    n_samples: int | None,
    stop: Stop,
    rng: np.random.Generator,
) -> Run:
    """Iterate on `n_samples` draws for each pair, or on the model itself."""
    truth = training_model(settings)

    def drawn() -> revi.MDP:
        return truth if n_samples is None else revi.estimate(truth, n_samples, seed=rng)

    model, trace = drawn(), [rng.random(truth.n_states) * settings.random_start]
    while True:
        # The lake's notebook, which starts at random, takes its first sweep synchronously.
        is_opening = settings.random_start and len(trace) == 1
        sweeps = (
            1
            if is_opening or (settings.redraw and n_samples)
            else min(200, stop.sweeps + 1 - len(trace))
        )
        in_place = settings.in_place and not is_opening
        run = revi.value_iteration(
            model, ball, iterations=sweeps, start=trace[-1], trace=True, in_place=in_place
        )
        assert run.trace is not None
        settled = np.flatnonzero(np.abs(np.diff(run.trace, axis=0)).max(axis=1) <= stop.change)
        trace += list(run.trace[1 : settled[0] + 2 if settled.size else None])
        model = drawn() if settings.redraw else model
        if settled.size or len(trace) > stop.sweeps:
            break
    if settings.reference_stop:  # The notebooks read their policy off one more backup.
        run = revi.value_iteration(model, ball, iterations=1, start=trace[-1])
    return Run(np.array(trace[1:]), run.policy)
