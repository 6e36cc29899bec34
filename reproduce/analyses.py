"""The experiments beyond the paper's two figures."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

import numpy as np

import revi
from reproduce import protocols
from reproduce.environments import training_model, wins
from reproduce.experiments import band_rows, errors_at, never_win, references, summarise
from reproduce.protocols import BALL_NAMES, CHANGES, PUBLISHED, STATED, TASKS, UNTUNED, Settings
from reproduce.runs import reference, stream
from revi.studies import Rows


@functools.cache
def _mean_wins(environment: str, kind: str | None) -> Any:
    """Return the exact policy's mean win ratio on the tests, at each radius of the search."""
    settings = UNTUNED[environment]
    balls = [kind and settings.ball(kind, radius) for radius in protocols.SEARCH_RADII]
    return np.array(
        [
            wins(settings, reference(settings, ball or None, stream(0)).policy).mean()
            for ball in balls
        ]
    )


def tuned(environment: str) -> Settings:
    """Return the protocol whose radii win most on the tests. Of tied radii, the middle one."""
    radii = {}
    for kind in BALL_NAMES:
        means = _mean_wins(environment, kind)
        best = np.flatnonzero(means >= means.max() - 1e-6)
        radii[kind] = protocols.SEARCH_RADII[best[(best.size - 1) // 2]]
    return replace(UNTUNED[environment], radii=radii)


def radius_search(environment: str) -> Rows:
    """Return the search behind `tuned`, with the radius of each protocol marked."""
    chosen = {
        "stated": STATED[environment],
        "published": PUBLISHED[environment],
        "tuned": tuned(environment),
    }
    return [
        {
            "environment": environment,
            "set": kind,
            "radius": radius,
            "robust": float(robust),
            "non-robust": float(plain),
            "chosen_by": " ".join(
                name for name, settings in chosen.items() if settings.radii.get(kind) == radius
            ),
        }
        for kind in BALL_NAMES
        for radius, robust, plain in zip(
            protocols.SEARCH_RADII, _mean_wins(environment, kind), _mean_wins(environment, None)
        )
    ]


def paper_search(settings: Settings, seed: int) -> Rows:
    """Return the lake's win ratios at each of the paper's TV radii, in the text's units."""
    task, unit = TASKS["frozenlake"], protocols.TEXT_RADIUS_UNIT[settings.protocol]
    runs = np.array(
        [
            [wins(settings, run.policy) for run in references(settings, "tv", seed, unit * radius)]
            for radius in protocols.PAPER_RADII
        ]
    )
    return [
        row
        for noise in task.shifted
        for row in band_rows(
            {"protocol": settings.protocol, "random_actions": noise},
            protocols.PAPER_RADII,
            summarise(settings, runs[:, :, task.tests.index(noise)].T),
        )
    ]


def changes(environment: str, kind: str, seed: int) -> Rows:
    """Return what each of the notebooks' changes does: added in turn, and undone alone."""
    names = list(CHANGES[environment])
    variants: list[tuple[str, str, list[str]]] = [("added", "the text", [])]
    variants += [("added", name, names[: i + 1]) for i, name in enumerate(names)]
    variants += [("undone", name, [other for other in names if other != name]) for name in names]
    rows, task = [], TASKS[environment]
    shifted = np.isin(task.tests, task.shifted)
    for mode, name, applied in variants:
        settings = protocols.changed(environment, applied)
        best, plain = references(settings, kind, seed), references(settings, None, seed)
        robust, other = (
            np.array([wins(settings, run.policy) for run in runs]) for runs in (best, plain)
        )
        errors, _ = errors_at(settings, kind, task.sample_sizes[0], seed, settings.stop, best)
        measures = {
            "lead": (robust - other)[:, shifted].mean(axis=1),
            "start value": [training_model(settings).initial @ run.trace[-1] for run in best],
            "error": [error[-1] for error in errors],
        }
        where = {
            "environment": environment,
            "set": kind,
            "mode": mode,
            "never_win": never_win(robust),
            "seeds": settings.seeds,
        }
        for measure, runs in measures.items():
            rows += band_rows(
                where | {"measure": measure}, [name], summarise(settings, np.array(runs)[:, None])
            )
    return rows


def robustness_gap() -> Rows:
    """Return what the non-robust policy loses in the worst case of Theorem 4's example.

    Left leads to state 0, and right to state 1. In the second model, right in state 1 leads to 0
    instead. A TV radius of 1 on that pair alone has the same worst case as the two models.
    """
    P, ball, rows = np.array([np.eye(2), np.eye(2)]), revi.TV([[0, 0], [0, 1]]), []
    for discount in protocols.GAP_DISCOUNTS:
        mdp = revi.MDP.from_arrays(P, [[0, -100 * discount / 99], [0, 1]], discount=discount)
        best = revi.solve(mdp, ball, tol=1e-9)
        plain = revi.evaluate(mdp, revi.solve(mdp).policy, ball, tol=1e-9)
        rows.append(
            {
                "discount": discount,
                "gap": float(best.values[0] - plain.values[0]),
                "error_bound": float(f"{best.error_bound + plain.error_bound:.0e}"),
                "closed_form": discount / (99 * (1 - discount**2)),
                "theorem": discount / (198 * (1 - discount)),
            }
        )
    return rows


def policies(environment: str) -> Rows:
    """Return the exact values and actions, with no ball and with the tuned TV ball."""
    settings, rows = tuned(environment), []
    mdp = training_model(settings)
    for ball in (None, settings.ball("tv")):
        run = reference(settings, ball, stream(0))
        name = f"robust, TV radius {settings.radii['tv']}" if ball else "non-robust"
        for state in np.flatnonzero(mdp.available.any(axis=1)).tolist():
            value, action = float(run.trace[-1, state]), int(run.policy[state])
            rows.append(
                {
                    "environment": environment,
                    "series": name,
                    "state": state,
                    "value": value,
                    "action": action,
                }
            )
    return rows
