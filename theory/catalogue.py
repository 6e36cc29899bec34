"""The studies that `make theory` runs.

`bound` is the paper's exponent. `predicted` is what the delta method, or the reason beside it,
expects on that grid.
"""

from __future__ import annotations

from functools import partial

import numpy as np

import revi
from theory import bounds, estimators, families, measuring
from theory.scaling import Study

RADIUS = 0.2
ROBUST_BALLS: dict[str, revi.Ball] = {
    "tv": revi.TV(RADIUS),
    "chi2": revi.Chi2(RADIUS),
    "kl": revi.KL(RADIUS),
}
BALLS: dict[str, revi.Ball | None] = {"none": None, **ROBUST_BALLS}
ERRORS = ("value", "policy")
GRID_POINTS = 5  # With doubling, a sixteen-fold range.

_HORIZON_LABEL = "horizon H = 1 / (1 - discount)"
_STATES_LABEL = "states, S"


def doubling(first: float) -> list[float]:
    """Return a grid on which each point is twice the one before."""
    return [first * 2**step for step in range(GRID_POINTS)]


def epsilon(kind: str, error: str) -> Study:
    """The error falls as 1 / sqrt(N), so the exponent is 2."""
    ball = BALLS[kind]
    return Study(
        name="epsilon",
        family_name="gate",
        family=lambda x: families.gate(ball, epsilon=1 / x),
        ball=ball,
        grid=doubling(50),
        epsilon=lambda x: 1 / x,
        error=error,
        bound=2,
        predicted=2,
        x_label="1 / epsilon",
    )


def horizon(kind: str, error: str) -> Study:
    """N* is the squared sensitivity to the row, times the row's variance.

    With no ball these are H**4 and 1 / H. TV cuts the first to (H / c)**2. Chi-square makes the
    second constant, and KL does too, but for a squared logarithm.
    """
    ball = BALLS[kind]
    predicted = {"none": 3, "tv": 2.08, "chi2": 3.94, "kl": 3.55}
    return Study(
        name="horizon",
        family_name="gate",
        family=lambda x: families.gate(ball, horizon=x),
        ball=ball,
        grid=doubling(100),
        epsilon=0.1,
        error=error,
        bound=3 if ball is None else 4,
        predicted=predicted[kind],
        x_label=_HORIZON_LABEL,
    )


def star_states(kind: str, error: str) -> Study:
    """The worst of S - 1 independent errors costs ln S."""
    ball = BALLS[kind]
    largest_error = 0.02
    return Study(
        name="states",
        family_name="star",
        family=partial(families.star, ball, epsilon=largest_error),
        ball=ball,
        grid=doubling(4),
        epsilon=largest_error,
        error=error,
        bound=1,
        predicted=0.32,
        trials=100,
        x_label=_STATES_LABEL,
    )


def hub_states(kind: str) -> Study:
    """Only one mean matters, however wide the row."""
    return Study(
        name="states",
        family_name="hub",
        family=families.hub,
        ball=BALLS[kind],
        grid=doubling(4),
        epsilon=0.02,
        error="value",
        bound=1,
        predicted=0,
        tolerance=0.15,
        trials=100,
        x_label=_STATES_LABEL,
    )


def radius(kind: str, error: str) -> Study:
    """N* goes as H**2 / c for TV, and as c * H**4 for chi-square, where 2c + 1 needs c >= 1."""
    ball_with_radius = ROBUST_BALLS[kind].with_radius
    first_radius = {"tv": 0.025, "chi2": 1}
    bound = {"tv": 0, "chi2": 1}
    predicted = {"tv": -1, "chi2": 1}
    return Study(
        name="radius",
        family_name="gate",
        family=lambda x: families.gate(ball_with_radius(x), horizon=400),
        ball=ball_with_radius,
        grid=doubling(first_radius[kind]),
        epsilon=0.1,
        error=error,
        bound=bound[kind],
        predicted=predicted[kind],
        x_label="radius",
    )


def uniform_deviation(kind: str) -> Study:
    """The L1 error of a row grows as sqrt(S): N* goes as (sqrt(S / 8) + 0.59)**2."""
    return Study(
        name="uniform-deviation",
        family_name="dense",
        family=families.dense,
        ball=BALLS[kind],
        grid=doubling(128),
        epsilon=0.05,
        error="value",
        bound=1,
        predicted=0.93,
        trials=50,
        x_label=_STATES_LABEL,
        estimator=estimators.deviations,
    )


def kl_trap() -> Study:
    """The fall shrinks like exp(-c * H), and must be seen. `bound` is the stated ln N's slope."""
    trap_radius = 0.5
    ball = revi.KL(trap_radius)
    horizons = [20, 25, 30, 35, 40]
    largest_error = 0.1

    def family(x: float) -> revi.MDP:
        return families.trap(trap_radius, horizon=x)

    stated_log_n = []
    for x in horizons:
        stated = bounds.samples_for_model(
            family(x), ball, epsilon=largest_error, delta=measuring.FAILURE_RATE
        )
        stated_log_n.append(stated.log_n)
    stated_slope, _ = np.polyfit(horizons, stated_log_n, deg=1)

    return Study(
        name="kl-trap",
        family_name="trap",
        family=family,
        ball=ball,
        grid=horizons,
        epsilon=largest_error,
        error="value",
        bound=round(float(stated_slope), 2),
        predicted=0.54,
        tolerance=0.03,
        x_label=_HORIZON_LABEL,
        log_x=False,
    )


def all_studies() -> list[Study]:
    """Return every study, for every ball and error that it has."""
    plans = []
    for make_study in (epsilon, horizon, star_states):
        plans += [make_study(kind, error) for kind in BALLS for error in ERRORS]
    plans += [hub_states(kind) for kind in BALLS]
    plans += [radius(kind, error) for kind in ("tv", "chi2") for error in ERRORS]
    plans += [uniform_deviation(kind) for kind in ("tv", "chi2")]
    plans.append(kl_trap())
    return plans
