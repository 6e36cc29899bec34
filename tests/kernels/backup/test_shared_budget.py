import naive
import numpy as np
import pytest
from benchmarks import shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SHARED, each, make_ball, random_arrays, random_model

import revi


@each(SHARED)
@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from([0.0, 0.01, 0.3, 1.5, 9.0]),
    st.sampled_from([0.0, 0.1, 1.0]),
)
def test_one_backup_matches_cvxpy(kind, seed, radius, reward_scale):
    rng, name = np.random.default_rng(seed), kind.removeprefix("shared-")
    P, R = random_arrays(seed, 5, 4, density=rng.choice([0.2, 1.0]))
    R, v = R * reward_scale, rng.normal(size=5).round(rng.choice([0, 9]))
    mdp, ball = revi.MDP.from_arrays(P, R, discount=1), make_ball(kind, radius)
    step = revi.value_iteration(mdp, ball, iterations=1, start=v)
    assert step.q_values.max(1) == pytest.approx(step.values, abs=1e-12)
    for state in range(2):
        saddle = (
            naive.convex_shared(name, P[state], R[state], v, radius)
            if radius
            else (R + P @ v)[state].max()
        )
        assert step.values[state] == pytest.approx(saddle, abs=2e-5)
        if radius:
            reply = naive.convex_shared(name, P[state], R[state], v, radius, step.policy[state])
            assert reply == pytest.approx(saddle, abs=2e-5)


@each(SHARED)
@pytest.mark.parametrize("radius", [0.02, 0.4, 5.0])
def test_a_given_policy_matches_cvxpy(kind, radius):
    P, R = random_arrays(1, 4, 3)
    policy = np.random.default_rng(1).dirichlet(np.ones(3), 4)
    values = revi.evaluate(
        revi.MDP.from_arrays(P, R, discount=0.8), policy, make_ball(kind, radius)
    ).values
    name = kind.removeprefix("shared-")
    expected = [
        naive.convex_shared(name, P[s], R[s], 0.8 * values, radius, policy[s]) for s in range(4)
    ]
    assert values == pytest.approx(expected, abs=2e-5)


@each(SHARED)
@pytest.mark.parametrize("radius", [0.3, 2.0, 5.0])
@pytest.mark.parametrize(
    "shape",
    [
        lambda s: shapes.lake(12, 0.999, s),
        lambda s: shapes.blind(200, 4, 2, 0.999, s),
        lambda s: shapes.inventory(60, 12, 0.9999, s),
    ],
)
def test_budgets_that_exhaust_some_actions_are_split_exactly(kind, radius, shape):
    for seed in range(3):
        P, R, discount = shape(seed)
        mdp, ball = (
            revi.MDP.from_arrays(P, R, discount=discount, terminal=[0]),
            make_ball(kind, radius),
        )
        best = revi.solve(mdp, ball)
        followed = revi.evaluate(mdp, best.policy, ball)
        assert (
            np.abs(followed.values - best.values).max()
            <= 3 * best.error_bound + followed.error_bound
            < 1e-4
        )


@each(SHARED)
def test_sharing_helps_only_a_policy_that_mixes(kind):
    P, _ = random_arrays(2, 8, 4)
    mdp = revi.MDP.from_arrays(P, np.arange(8.0), discount=0.9)
    shared, own = make_ball(kind, 0.3), make_ball(kind.removeprefix("shared-"), 0.3)
    mixed, pure = revi.solve(mdp, shared), revi.solve(mdp, own)
    assert mixed.policy.shape == (8, 4)
    assert mixed.policy.max(1).min() < 0.99
    assert (mixed.values > pure.values + 1e-3).all()
    assert revi.evaluate(mdp, pure.policy, shared).values == pytest.approx(pure.values, abs=3e-6)


@each(SHARED)
def test_each_state_may_have_its_own_budget(kind):
    mdp, radius = random_model(3), np.array([0, 0.1, 0, 0.5, 0.2, 0])
    values = np.arange(6.0)
    each_alone = [revi.bellman(mdp, make_ball(kind, r), values)[s] for s, r in enumerate(radius)]
    assert revi.bellman(mdp, make_ball(kind, radius), values) == pytest.approx(np.array(each_alone))


@each(["shared-tv", "shared-chi2", "shared-kl"])
def test_values_cross_a_lake_in_few_rounds_when_the_lowest_action_leads_away(kind):
    P, R, discount = shapes.lake(70, 0.999)
    order = np.arange(R.size).reshape(R.shape)[:, [2, 3, 0, 1]]
    mdp = revi.MDP.from_arrays(P[order.ravel()], R.ravel()[order], discount=discount)
    assert revi.solve(mdp, make_ball(kind, 0.05), tol=1e-6).iterations < 70
