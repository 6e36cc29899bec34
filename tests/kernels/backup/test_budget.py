"""One state's split of a shared budget, against 80-digit arithmetic."""

import exact
import numpy as np
import pytest
from benchmarks import shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SHARED, each, make_ball

import revi
from revi.bellman_operator import Bellman


@each(SHARED)
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1e-9, 0.05, 0.5, 3.0, 1e6]), st.booleans())
def test_a_split_is_within_its_error_and_that_is_small(kind, seed, radius, is_given):
    rng = np.random.default_rng(seed)
    n_actions = rng.choice([2, 3, 12])
    P = rng.multinomial(8, np.full(4, 0.25), (4, n_actions)) / 8  # Radii fall on kinks.
    R, values = rng.integers(2, size=(4, n_actions)) / 4, rng.integers(4, size=4).astype(float)
    policy = rng.dirichlet(np.ones(n_actions), 4) if is_given else None
    mdp = revi.MDP.from_arrays(P, R, discount=1, terminal=[1, 2, 3])
    bellman = Bellman(mdp.outcomes, make_ball(kind, radius))
    sweep = bellman.sweep(values, policy=policy)

    model = exact.Model.of_arrays(P, R, 1)
    rows = [
        model.row(kind.removeprefix("shared-"), o, list(map(exact.number, values)))
        for o in (model.pairs[0, action] for action in range(n_actions))
    ]
    weights = list(map(exact.number, sweep.policy[0]))
    taken = [(row, weight / sum(weights)) for row, weight in zip(rows, weights) if weight > 0]
    attained = exact.against(kind.removeprefix("shared-"), *zip(*taken), radius)
    right = attained if is_given else exact.saddle(kind.removeprefix("shared-"), rows, radius)
    assert [float(right), float(attained)] == pytest.approx(
        [sweep.values[0]] * 2, abs=bellman.rounding_of(sweep), rel=0
    )
    assert sweep.split_error < 1e-11


@each(SHARED)
@pytest.mark.parametrize("radius", [0.3, 1, 2, 5])
def test_the_error_stays_small_where_actions_are_about_to_reach_their_floor(kind, radius):
    P, R, discount = shapes.garnet(200, 6, 3, 0.9)
    mdp, rng = revi.MDP.from_arrays(P, R, discount=discount), np.random.default_rng(0)
    policy = rng.dirichlet(np.full(6, 0.3), 200)
    assert revi.evaluate(mdp, policy, make_ball(kind, radius), tol=1e-9).error_bound <= 1e-9
