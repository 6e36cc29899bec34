"""One suite of properties, for every ball."""

import cvxpy as cp
import exact
import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DIVERGENCES, PAIRWISE, each, line_distance, make_ball, parameter

import revi

BALLS = PAIRWISE[1:]


@st.composite
def rows(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = draw(st.sampled_from([1, 2, 3, 4, 5, 9, 17, 40]))
    p = rng.dirichlet(np.ones(n))
    if draw(st.booleans()):
        p = rng.multinomial(8, p) / 8  # Few draws leave zeros, and radii that fall on a breakpoint.
    v = rng.integers(4, size=n).astype(float) if draw(st.booleans()) else rng.normal(size=n)
    return p, v, draw(st.sampled_from([0.001, 0.125, 0.3, 0.5, 1.0, 3.0]))


def is_inside(kind, q, p, radius):
    if (
        kind == "wasserstein"
    ):  # On a line, the distance is the area between the distribution functions.
        return np.abs(np.cumsum(q - p)).sum() / max(p.size - 1, 1) <= radius + 1e-9
    rules = naive.constraints(kind, cp.Constant(q), p, parameter(kind, radius))
    return all(np.max(rule.violation()) <= 1e-8 for rule in rules)


@each(BALLS)
@given(rows())
def test_worst_case_is_in_the_ball_and_attains_the_value(kind, row):
    p, v, radius = row
    value, q = make_ball(kind, radius, p.size).worst_case(p, v)
    assert q.min() >= 0
    assert q.sum() == pytest.approx(1, abs=1e-12)
    assert is_inside(kind, q, p, radius)
    assert q @ v == pytest.approx(value, abs=1e-9)


@each(BALLS)
@given(rows())
def test_worst_case_matches_cvxpy(kind, row):
    p, v, radius = row
    expected = naive.convex_worst_case(kind, p, v, parameter(kind, radius), line_distance(p.size))
    assert make_ball(kind, radius, p.size).worst_case(p, v)[0] == pytest.approx(expected, abs=2e-5)


@each(BALLS)
@given(rows())
def test_worst_case_falls_from_the_nominal_value_as_the_ball_grows(kind, row):
    p, v, radius = row
    values = [
        make_ball(kind, r, p.size).worst_case(p, v)[0] for r in (0, radius / 9, radius, 2 * radius)
    ]
    assert values[0] == pytest.approx(p @ v, abs=1e-14)
    assert np.diff(values).max() <= 1e-14
    assert values[-1] >= v.min() - 1e-14


@each(BALLS)
@given(rows(), st.sampled_from([1e-200, 1e-9, 7.0, 1e200]), st.sampled_from([-1e3, 0.0, 5.0]))
def test_worst_case_moves_with_the_values(kind, row, scale, shift):
    p, v, radius = row
    ball = make_ball(kind, radius, p.size)
    moved = ball.worst_case(p, scale * (v + shift))[0]
    assert moved / scale - shift == pytest.approx(ball.worst_case(p, v)[0], abs=1e-11)


@st.composite
def hard_rows(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = draw(st.sampled_from([2, 3, 5, 8, 19]))
    p = rng.dirichlet(np.ones(n))
    v = np.sort(rng.random(n) ** draw(st.sampled_from([1, 30])))
    rare = draw(st.sampled_from([slice(0), slice(1), slice(-1, None), slice(1, None), slice(-1)]))
    p[rare] *= draw(st.sampled_from([1e-6, 1e-15, 1e-17, 1e-40, 1e-300]))
    if draw(st.booleans()):
        v[1] = v[0] + draw(st.sampled_from([0.0, 1e-15, 1e-9]))
    order = rng.permutation(n)
    v = v * draw(st.sampled_from([1e-9, 1.0, 1e9])) + draw(st.sampled_from([0.0, -1.0, 1e6]))
    return (
        (p / p.sum())[order],
        v[order],
        draw(st.sampled_from([1e-28, 1e-14, 1e-6, 0.2, 0.99, 20.0, 1e9])),
    )


@each([*DIVERGENCES, "contamination", "interval", "cvar"])
@settings(max_examples=120)
@given(hard_rows())
def test_hard_rows_stay_within_the_rounding_that_the_error_bound_allows(kind, row):
    p, v, radius = row
    floor = v.min() if kind in ("tv-all", "contamination") else None
    right = float(exact.worst_case(kind, exact.Row(p, v, floor), parameter(kind, radius)))
    allowed = 2.3e-16 * ((24 + p.size) * np.ptp(v) + np.abs(v).max())
    ball = make_ball(kind, radius)
    assert abs(ball.worst_case(p, v)[0] - right) <= allowed

    # The same row in a second sweep, warm from other values: state 0 leads to states 1..n.
    n, P = p.size, np.zeros((2 * p.size + 1, 1, 2 * p.size + 1))
    P[0, 0, 1 : n + 1] = p
    P[np.arange(1, 2 * n + 1), 0, np.tile(np.arange(n + 1, 2 * n + 1), 2)] = 1
    radii = np.full((2 * n + 1, 1), parameter(kind, 0.0))
    radii[0] = parameter(kind, radius)
    mdp = revi.MDP.from_arrays(P, np.zeros(2 * n + 1), discount=1)
    warm = revi.value_iteration(
        mdp, ball.with_radius(radii), iterations=2, start=np.r_[v.max(), v[::-1], v]
    )
    assert abs(warm.values[0] - right) <= allowed


@each(["chi2", "kl"])
@pytest.mark.parametrize("rare", [5e-324, 1e-310, 1e-200])
def test_an_outcome_at_the_edge_of_doubles_still_counts(kind, rare):
    radius = {"chi2": min(0.25 / rare, 1e300), "kl": -0.5 * np.log(rare)}[kind]
    value = make_ball(kind, radius).worst_case([rare, 1.0], [0.0, 1.0])[0]
    q, rare, radius = 1 - exact.number(value), exact.number(rare), exact.number(radius)
    used = q**2 / rare if kind == "chi2" else q * (q / rare).ln() + (1 - q) * (1 - q).ln()
    assert float(used / radius) == pytest.approx(1, rel=1e-3 if value > 0.99 else 1e-11)


@pytest.mark.parametrize(("radius", "value"), [(0, 2.3), (0.5, 1.1), (1, 1.0)])
def test_tv_matches_craam2s_own_test(radius, value):
    assert revi.TV(radius).worst_case([0.4, 0.3, 0.1, 0.2], [1, 2, 5, 4])[0] == pytest.approx(value)


def test_bounds_on_each_transition_match_the_radius_that_gives_them():
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(5), (5, 2)), rng.random((5, 2))
    mdp = revi.MDP.from_arrays(P, R, discount=0.9)
    bounded = revi.Interval(lower=(P - 0.1).clip(0, 1), upper=(P + 0.1).clip(0, 1))
    assert revi.solve(mdp, bounded).values == pytest.approx(
        revi.solve(mdp, revi.Interval(0.1)).values
    )


HALVES = np.full((2, 1, 2), 0.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: revi.TV(-0.1), "radius is -0.1"),
        (lambda: revi.KL([[0.1], [np.nan]]), r"radius\[1, 0\] is nan"),
        (lambda: revi.Chi2(np.ones(2)), r"shape \(2, 1\)"),
        (lambda: revi.Chi2(np.ones((2, 1)), rectangular="state"), r"shape \(2,\)"),
        (lambda: revi.TV(0.1, support="some"), "'all', 'listed', 'nominal'"),
        (lambda: revi.Contamination(1.5), "at most 1"),
        (lambda: revi.CVaR(0), "level is 0.0"),
        (lambda: revi.CVaR(1.01), "at most 1"),
        (lambda: revi.Wasserstein(1, np.ones((2, 3))), "square"),
        (lambda: revi.Wasserstein(1, np.ones((2, 2))), "diagonal"),
        (lambda: revi.Wasserstein(1, [[0, -1], [1, 0]]), r"distance\[0, 1\] is -1"),
        (lambda: revi.Wasserstein(1, line_distance(3)), "2 states"),
        (
            lambda: revi.Interval(lower=HALVES + 0.1, upper=HALVES + 0.2),
            "state 0, action 0 hold no.*1.2",
        ),
        (lambda: revi.Interval(lower=0 * HALVES, upper=HALVES - 0.1), "hold no distribution.*0.8"),
        (lambda: revi.Interval(lower=HALVES, upper=HALVES * [0.5, 2]), "above its upper"),
        (lambda: revi.Interval(lower=-HALVES, upper=HALVES), "lower is -0.5"),
        (lambda: revi.Interval(lower=HALVES), "both"),
        (lambda: "tv", "must be None or a ball"),
    ],
)
def test_a_bad_ball_is_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        revi.solve(revi.MDP.from_arrays(HALVES, [0, 1], discount=0.9), make())


def test_a_ball_names_itself_in_full_and_never_changes():
    radius = np.full((2, 1), 0.1)
    ball = revi.TV(radius)
    radius[:] = 9
    assert ball.radius.max() == 0.1
    assert repr(revi.TV(0.1)) == 'TV(0.1, support="all")'
    assert revi.TV(0.1) == revi.TV(0.1) != revi.TV(0.1, support="nominal")


def test_bounds_have_no_radius_to_trade():
    P = np.full((2, 1, 2), 0.5)
    mdp = revi.MDP.from_arrays(P, [[0.0], [1.0]], discount=0.9)
    with pytest.raises(ValueError, match="no radius to change"):
        revi.tradeoff(mdp, revi.Interval(lower=P - 0.1, upper=P + 0.1), [0.0, 0.2])
