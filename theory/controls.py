"""Negative controls: wrong bounds and broken estimators, which a study's rule must reject."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray

import revi
from theory import catalogue
from theory.scaling import Study

FAULTS = (
    "uses N^(2/3) samples",
    "ignores the radius",
    "halves the radius",
    "stops at K = H",
    "reads the true model",
)


def all_controls() -> list[Study]:
    """Return the wrong bounds, then the broken estimators."""
    return _wrong_bounds() + _broken_estimators()


def _wrong_bounds() -> list[Study]:
    return [
        replace(catalogue.epsilon("chi2", "value"), name="claim 1 / epsilon", bound=1),
        replace(catalogue.horizon("chi2", "value"), name="claim H^3 for chi2", bound=3),
        replace(catalogue.horizon("kl", "value"), name="claim H^3 for kl", bound=3),
        replace(catalogue.radius("chi2", "value"), name="claim no cost of the radius", bound=0),
        replace(
            catalogue.uniform_deviation("tv"),
            name="claim no cost of S in the deviation",
            bound=0,
            grid=catalogue.doubling(32),
        ),
        replace(catalogue.kl_trap(), name="claim H^4 on the trap", bound=4, log_x=True),
    ]


def _broken_estimators() -> list[Study]:
    # They are judged on the value, since a wrong radius leaves the gate's policy as it is.
    sound = catalogue.epsilon("chi2", "value")
    return [
        replace(sound, name=f"estimator {fault}", estimator=partial(_errors_with_fault, fault))
        for fault in FAULTS
    ]


def _errors_with_fault(
    fault: str,
    mdp: revi.MDP,
    ball: revi.Ball | None,
    n_samples: int,
    trials: int,
    seed: SeedSequence,
) -> NDArray:
    """Return ``max abs(V_hat - V*)`` of each trial, for REVI with one of the `FAULTS`."""
    assert ball is not None
    revi_trials = partial(revi.replicate, mdp, trials=trials, seed=seed)
    match fault:
        case "uses N^(2/3) samples":
            values = revi_trials(ball, n_samples=math.ceil(n_samples ** (2 / 3))).values
        case "ignores the radius":
            values = revi_trials(None, n_samples=n_samples).values
        case "halves the radius":
            values = revi_trials(ball.with_radius(ball.radius / 2), n_samples=n_samples).values
        case "stops at K = H":
            horizon = round(1 / (1 - mdp.discount))
            values = revi_trials(ball, n_samples=n_samples, iterations=horizon).values
        case "reads the true model":
            values = np.tile(revi.solve(mdp, ball).values, (trials, 1))
        case _:
            raise ValueError(f"fault must be one of {FAULTS}, not {fault!r}.")
    # The trials' own `value_error` would be against the optimum for the wrong ball.
    best = revi.solve(mdp, ball).values
    return np.abs(values - best).max(axis=1)
