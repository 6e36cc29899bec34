"""The studies that `make theory` runs, and the wrong ones that its rule must reject.

`bound` is the paper's exponent. `predicted` is what the delta method, or the reason beside it,
expects on that grid.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import revi
from theory import bounds, families, measuring
from theory.scaling import Study

RADIUS = 0.2
BALLS = {"none": None, "tv": revi.TV(RADIUS), "chi2": revi.Chi2(RADIUS), "kl": revi.KL(RADIUS)}
ERRORS = ("value", "policy")
_HORIZON, _STATES = "horizon H = 1 / (1 - discount)", "states, S"


def _doubling(first: float) -> list[float]:
    return [first * 2**step for step in range(5)]


def epsilon(kind: str, error: str) -> Study:
    """The error falls as 1 / sqrt(N), so the exponent is 2."""
    ball = BALLS[kind]
    return Study(
        "epsilon",
        "gate",
        lambda x: families.gate(ball, epsilon=1 / x),
        ball,
        _doubling(50),
        lambda x: 1 / x,
        error,
        bound=2,
        predicted=2,
        x_label="1 / epsilon",
    )


def horizon(kind: str, error: str) -> Study:
    """N* is the squared sensitivity to the row, times the row's variance.

    With no ball these are H**4 and 1 / H. TV cuts the first to (H / c)**2. Chi-square makes the
    second constant, and KL does too, but for a squared logarithm.
    """
    ball, predicted = BALLS[kind], {"none": 3, "tv": 2.08, "chi2": 3.94, "kl": 3.55}[kind]
    return Study(
        "horizon",
        "gate",
        lambda x: families.gate(ball, horizon=x),
        ball,
        _doubling(100),
        0.1,
        error,
        bound=3 if ball is None else 4,
        predicted=predicted,
        x_label=_HORIZON,
    )


def star_states(kind: str, error: str) -> Study:
    """The worst of S - 1 independent errors costs ln S."""
    family = partial(families.star, BALLS[kind], epsilon=0.02)
    return Study(
        "states",
        "star",
        family,
        BALLS[kind],
        _doubling(4),
        0.02,
        error,
        bound=1,
        predicted=0.32,
        trials=100,
        x_label=_STATES,
    )


def hub_states(kind: str) -> Study:
    """Only one mean matters, however wide the row."""
    return Study(
        "states",
        "hub",
        families.hub,
        BALLS[kind],
        _doubling(4),
        0.02,
        "value",
        bound=1,
        predicted=0,
        tolerance=0.15,
        trials=100,
        x_label=_STATES,
    )


def radius(kind: str, error: str) -> Study:
    """N* goes as H**2 / c for TV, and as c * H**4 for chi-square, where 2c + 1 needs c >= 1."""
    make = {"tv": revi.TV, "chi2": revi.Chi2}[kind]
    first, bound, predicted = {"tv": (0.025, 0, -1), "chi2": (1, 1, 1)}[kind]
    return Study(
        "radius",
        "gate",
        lambda x: families.gate(make(x), horizon=400),
        make,
        _doubling(first),
        0.1,
        error,
        bound=bound,
        predicted=predicted,
        x_label="radius",
    )


def uniform_deviation(kind: str) -> Study:
    """The L1 error of a row grows as sqrt(S): N* goes as (sqrt(S / 8) + 0.59)**2."""
    return Study(
        "uniform-deviation",
        "dense",
        families.dense,
        BALLS[kind],
        _doubling(128),
        0.05,
        "value",
        bound=1,
        predicted=0.93,
        trials=50,
        x_label=_STATES,
        estimator=measuring.deviations,
    )


def kl_trap() -> Study:
    """The fall shrinks like exp(-c * H), and must be seen. `bound` is the stated ln N's slope."""
    ball, grid = revi.KL(0.5), [20, 25, 30, 35, 40]
    trap = Study(
        "kl-trap",
        "trap",
        lambda x: families.trap(0.5, horizon=x),
        ball,
        grid,
        predicted=0.54,
        tolerance=0.03,
        x_label=_HORIZON,
        log_x=False,
    )
    stated = [
        bounds.samples_for_model(trap.family(x), ball, epsilon=0.1, delta=measuring.FAILURE_RATE)[0]
        for x in grid
    ]
    return replace(trap, bound=round(float(np.polyfit(grid, stated, 1)[0]), 2))


def all_studies() -> list[Study]:
    """Return every study, for every ball and error that it has."""
    return [
        *(
            make(kind, error)
            for make in (epsilon, horizon, star_states)
            for kind in BALLS
            for error in ERRORS
        ),
        *map(hub_states, BALLS),
        *(radius(kind, error) for kind in ("tv", "chi2") for error in ERRORS),
        *map(uniform_deviation, ("tv", "chi2")),
        kl_trap(),
    ]


def _broken(
    fault: str, mdp: revi.MDP, ball: revi.Ball, n_samples: int, trials: int, seed: Any
) -> Any:
    best = revi.solve(mdp, ball).values
    if fault == "reads the true model":
        return np.abs([revi.solve(mdp, ball).values - best] * trials).max(axis=1)
    options: dict[str, Any] = {"ball": ball, "n_samples": n_samples}
    options |= {
        "uses N^(2/3) samples": {"n_samples": math.ceil(n_samples ** (2 / 3))},
        "ignores the radius": {"ball": None},
        "halves the radius": {"ball": ball.with_radius(ball.radius / 2)},
        "stops at K = H": {"iterations": round(1 / (1 - mdp.discount))},
    }[fault]
    return np.abs(revi.replicate(mdp, trials=trials, seed=seed, **options).values - best).max(
        axis=1
    )


def controls() -> list[Study]:
    """Return wrong bounds and broken estimators.

    The estimators are judged on the value, since a wrong radius leaves the gate's policy as it is.
    """
    wrong = {
        "claim 1 / epsilon": replace(epsilon("chi2", "value"), bound=1),
        "claim H^3 for chi2": replace(horizon("chi2", "value"), bound=3),
        "claim H^3 for kl": replace(horizon("kl", "value"), bound=3),
        "claim no cost of the radius": replace(radius("chi2", "value"), bound=0),
        "claim no cost of S in the deviation": replace(
            uniform_deviation("tv"), bound=0, grid=_doubling(32)
        ),
        "claim H^4 on the trap": replace(kl_trap(), bound=4, log_x=True),
    }
    faults = (
        "uses N^(2/3) samples",
        "ignores the radius",
        "halves the radius",
        "stops at K = H",
        "reads the true model",
    )
    wrong |= {
        f"estimator {fault}": replace(epsilon("chi2", "value"), estimator=partial(_broken, fault))
        for fault in faults
    }
    return [replace(control, name=name) for name, control in wrong.items()]
