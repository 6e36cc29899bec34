"""Searches for the radius that wins most test games: ours, and the paper's."""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import revi
from reproduce.bands import summarise
from reproduce.environments import training_model
from reproduce.experiments import references, wins_by_seed
from reproduce.games import wins
from reproduce.paper import PAPER_RADII, TEXT_RADIUS_UNIT
from reproduce.protocols import BALL_NAMES, PUBLISHED, SEARCH_RADII, STATED, UNTUNED, Settings
from reproduce.runs import exact
from revi.studies import Rows

TIE = 1e-6  # Radii whose mean wins are this close are equally good.


def tuned(environment: str) -> Settings:
    """Return the protocol whose radii win most on the tests. Of tied radii, the middle one."""
    radii = {}
    for kind in BALL_NAMES:
        means = _mean_wins_by_radius(environment, kind)
        best = np.flatnonzero(means >= means.max() - TIE)
        middle = best[(best.size - 1) // 2]
        radii[kind] = SEARCH_RADII[middle]
    return replace(UNTUNED[environment], radii=radii)


def radius_search(environment: str) -> Rows:
    """Return the search behind `tuned`, with the radius of each protocol marked."""
    protocols = [STATED[environment], PUBLISHED[environment], tuned(environment)]
    non_robust = _mean_wins(UNTUNED[environment], ball=None)
    rows = []
    for kind in BALL_NAMES:
        for radius, robust in zip(SEARCH_RADII, _mean_wins_by_radius(environment, kind)):
            chosen_by = [each.protocol for each in protocols if each.radii.get(kind) == radius]
            rows.append(
                {
                    "environment": environment,
                    "set": kind,
                    "radius": radius,
                    "robust": float(robust),
                    "non-robust": non_robust,
                    "chosen_by": " ".join(chosen_by),
                }
            )
    return rows


def paper_search(settings: Settings, seed: int) -> Rows:
    """Return the lake's win ratios at each of the paper's TV radii, in the text's units."""
    unit = TEXT_RADIUS_UNIT[settings.protocol]
    wins_by_radius = []
    for radius in PAPER_RADII:
        runs = references(settings, "tv", seed, radius=unit * radius)
        wins_by_radius.append(wins_by_seed(settings, runs))
    won = np.array(wins_by_radius)  # Shape (radii, seeds, tests).

    rows = []
    for noise, test in zip(settings.task.shifted, settings.task.shifted_indices):
        band = summarise(settings, won[:, :, test].T)
        labels = {"protocol": settings.protocol, "random_actions": noise}
        rows += band.to_rows(labels, PAPER_RADII)
    return rows


@functools.cache
def _mean_wins_by_radius(environment: str, kind: str) -> NDArray:
    settings = UNTUNED[environment]
    balls = [settings.ball(kind, radius) for radius in SEARCH_RADII]
    return np.array([_mean_wins(settings, ball) for ball in balls])


def _mean_wins(settings: Settings, ball: revi.Ball | None) -> float:
    """Return the exact policy's mean win ratio over all the tests."""
    best = exact(training_model(settings), ball)
    return float(wins(settings, best.policy).mean())
