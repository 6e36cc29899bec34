import re
from functools import partial

import exact
import hostile
import numpy as np
import pytest
import quantecon
from benchmarks import shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    PAIRWISE,
    SHARED,
    each,
    line_distance,
    make_ball,
    parameter,
    random_arrays,
    random_model,
)

import revi


@st.composite
def problems(draw):
    seed = draw(st.integers(0, 10**6))
    n_states, n_actions = draw(st.sampled_from([1, 2, 4, 11])), draw(st.integers(1, 3))
    P, R = random_arrays(
        seed, n_states, n_actions, draw(st.sampled_from([0.0, 0.2, 0.7])), draw(st.booleans())
    )
    if draw(st.booleans()):  # Ties.
        P[:, -1], R = P[:, 0], R.round()
    R = (R - draw(st.sampled_from([0.0, 0.5, 1.0]))) * draw(
        st.sampled_from([1e-300, 1e-9, 1.0, 1e9])
    )
    discount = draw(st.sampled_from([0.0, 0.5, 0.95, 0.999, 0.99999]))
    return P, R, discount, draw(st.sampled_from([[], [0]])), draw(st.sampled_from([0.0, 0.05, 0.6]))


@each(PAIRWISE + SHARED)
@settings(max_examples=15)
@given(problems())
def test_the_error_bound_holds_against_exact_arithmetic(kind, problem):
    P, R, discount, terminal, radius = problem
    mdp = revi.MDP.from_arrays(P, R, discount=discount, terminal=terminal)
    if R.ndim == 3 and not R[(P == 0) & mdp.available[..., None]].any():
        R = np.where(P > 0, R, np.nan)
    model = exact.Model.of_arrays(P, R, discount, terminal)
    backup = partial(model.backup, kind, parameter(kind, radius), distance=line_distance(len(P)))
    best = revi.solve(mdp, make_ball(kind, radius, len(P)))
    assert hostile.value_excess(model.enclosures(backup, best.values), best) == 0
    assert hostile.loss_excess(model, backup, best) == 0


@each(PAIRWISE + SHARED)
@settings(max_examples=150)
@given(problems(), st.sampled_from([1e-1, 1e-3]))
def test_a_rough_solve_is_within_its_bound_of_a_fine_one(kind, problem, share):
    P, R, discount, terminal, radius = problem
    mdp = revi.MDP.from_arrays(P, R, discount=discount, terminal=terminal)
    ball = make_ball(kind, radius, len(P))
    fine, scale = revi.solve(mdp, ball), np.abs(R).max() / (1 - discount)
    assert fine.error_bound <= max(
        1e-6 * min(1, np.abs(fine.values).max()), (2e-13 * scale + 2e-306) / (1 - discount)
    )
    rough = revi.solve(mdp, ball, tol=share * scale + 1e-300)
    slack = rough.error_bound + fine.error_bound
    assert rough.error_bound <= share * scale + 1e-300
    assert np.abs(rough.values - fine.values).max() <= slack
    if kind in PAIRWISE:
        assert np.abs(rough.q_values - fine.q_values).max() <= slack
    followed = revi.evaluate(mdp, rough.policy, ball)
    assert (fine.values - followed.values).max() <= slack + rough.error_bound + followed.error_bound


@each(["none", "tv-all", "kl", "shared-tv"])
@settings(max_examples=100)
@given(problems())
def test_no_result_depends_on_what_memory_held_before(kind, problem):
    P, R, discount, terminal, radius = problem
    mdp, results = revi.MDP.from_arrays(P, R, discount=discount, terminal=terminal), []
    for junk in (np.nan, 1e12):
        freed = [np.full(size, junk) for size in [*range(1, 200)] * 8]
        del freed
        best = revi.solve(mdp, make_ball(kind, radius))
        results.append((best.error_bound, best.values.tolist(), best.policy.tolist()))
    assert results[0] == results[1]


SMALL_SHAPES = {
    "garnet": lambda: shapes.garnet(300, 5, 6, 0.9999),
    "inventory": lambda: shapes.inventory(120, 20, 0.995),
    "lake": lambda: shapes.shuffled(shapes.lake(40, 0.999)),
    "river": lambda: shapes.river(200, 0.999),
    "queue": lambda: shapes.shuffled(shapes.queue(300, 0.9999)),
    "periodic": lambda: shapes.periodic(7, 60, 0.9999),
    "deterministic": lambda: shapes.garnet(900, 3, 1, 0.9999),
    "forest": lambda: shapes.forest(400, 0.999),
    "torus": lambda: shapes.torus(30, 0.9999),
}


@each([kind for kind in PAIRWISE + SHARED if kind != "wasserstein"])  # It costs S for each outcome.
@pytest.mark.parametrize("shape", SMALL_SHAPES)
def test_awkward_shapes_reach_the_fixed_point(kind, shape):
    P, R, discount = SMALL_SHAPES[shape]()
    mdp, ball = revi.MDP.from_arrays(P, R, discount=discount), make_ball(kind)
    best = revi.solve(mdp, ball, tol=1e-6)
    residual = revi.bellman(mdp, ball, best.values).max(1) - best.values
    assert best.error_bound <= 1e-6
    assert np.ptp(residual) <= 3e-6 * (1 - discount)
    assert best.iterations < 1000


@each(["none"])
@pytest.mark.parametrize("shape", SMALL_SHAPES)
def test_without_a_ball_it_matches_quantecon(kind, shape):
    P, R, discount = SMALL_SHAPES[shape]()
    peer = quantecon.markov.DiscreteDP(
        R.ravel(), P.tocsr(), discount, *np.divmod(np.arange(R.size), R.shape[1])
    )
    best = revi.solve(revi.MDP.from_arrays(P, R, discount=discount))
    assert best.values == pytest.approx(peer.solve("pi", max_iter=500).v, abs=2e-6, rel=0)


@each(["none", "tv", "kl", "shared-tv"])
@pytest.mark.parametrize("method", ["value_iteration", "policy_iteration"])
def test_named_methods_agree_with_the_default(kind, method):
    mdp, ball = random_model(0, 30, density=0.05, discount=0.99), make_ball(kind)
    named, best = revi.solve(mdp, ball, method=method), revi.solve(mdp, ball)
    assert np.abs(named.values - best.values).max() <= named.error_bound + best.error_bound <= 2e-6


@each(PAIRWISE + SHARED)
def test_the_worst_case_model_has_the_robust_values(kind):
    P, R = random_arrays(1, on_transitions=True)
    mdp = revi.MDP.from_arrays(P, R, discount=0.9, terminal=[2])
    best = revi.solve(mdp, make_ball(kind, 0.2, 6), tol=1e-10)
    assert revi.solve(best.worst_case_model(), tol=1e-10).values == pytest.approx(
        best.values, abs=1e-7
    )


def test_a_tolerance_out_of_reach_names_one_within_it():
    mdp = random_model(2, 20, discount=0.999)
    with pytest.raises(ValueError, match="smallest it can") as refusal:
        revi.solve(mdp, tol=1e-18)
    smallest = float(re.search(r"is (\S+)\.$", str(refusal.value)).group(1))
    assert revi.solve(mdp, tol=smallest).error_bound <= smallest < 1e-9


def test_a_huge_penalty_leaves_the_values_accurate():
    P, R = random_arrays(3)
    allowed = revi.solve(revi.MDP.from_arrays(P[:, 1:], R[:, 1:], discount=0.99))
    R[:, 0] = -1e30
    assert revi.solve(revi.MDP.from_arrays(P, R, discount=0.99)).values == pytest.approx(
        allowed.values, abs=2e-6
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: revi.evaluate(m, [0, 0, 0, 0, 0, 3]), r"policy\[5\] is 3"),
        (lambda m: revi.evaluate(m, [0, 0, -1, 0, 0, 0]), r"policy\[2\] is -1"),
        (lambda m: revi.evaluate(m, [0, 0.5, 0, 0, 0, 0]), r"policy\[1\] is 0.5"),
        (lambda m: revi.evaluate(m, [0, 0]), r"shape \(2,\)"),
        (lambda m: revi.evaluate(m, np.ones((6, 3))), "sum of policy"),
        (lambda m: revi.evaluate(m, [2] * 6), "state 4, action 2, which is not available"),
        (lambda m: revi.evaluate(m, np.full((6, 3), 1 / 3)), "state 4, action 2"),
        (lambda m: revi.solve(m, tol=0), "tol must be above 0"),
        (lambda m: revi.solve(m, horizon=-1), "horizon"),
        (lambda m: revi.solve(m, horizon=10**12), "limit"),
        (lambda m: revi.solve(m, threads=0), "threads"),
        (lambda m: revi.solve(m, method="fast"), "method"),
        (lambda m: revi.solve(np.eye(2)), "needs a revi.MDP"),
        (lambda m: revi.bellman(m, None, [0, 1, np.nan, 0, 0, 0]), r"values\[2\] is nan"),
        (lambda m: revi.value_iteration(m, None, iterations=1.5), "whole number"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    available = np.arange(18).reshape(6, 3) != 14
    with pytest.raises((ValueError, TypeError), match=message):
        call(revi.MDP.from_arrays(*random_arrays(0), discount=0.9, available=available))


def test_a_loss_between_models_of_different_sizes_is_refused():
    small, large = (
        revi.MDP.from_arrays(np.eye(n)[:, None], np.ones((n, 1)), discount=0.5) for n in (2, 3)
    )
    with pytest.raises(ValueError, match="3 and 2 states"):
        revi.solve(large).loss_of(revi.solve(small))
