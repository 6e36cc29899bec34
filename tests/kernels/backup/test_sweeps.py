import exact
import numpy as np
import pytest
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


def slow_backup(kind, P, R, values, terminal=()):
    model, Q = exact.Model.of_arrays(P, R, 0.9, terminal), np.zeros(P.shape[:2])
    values = [exact.number(value) for value in values]
    for pair in model.pairs:
        Q[pair] = model.q_value(kind, parameter(kind, 0.2), pair, values, line_distance(len(P)))
    return Q


@each(PAIRWISE)
@pytest.mark.parametrize("on_transitions", [False, True])
def test_value_iteration_is_algorithm_1_step_for_step(kind, on_transitions):
    P, R = random_arrays(0, on_transitions=on_transitions)
    mdp = revi.MDP.from_arrays(P, R - 0.4, discount=0.9, terminal=[5])
    run = revi.value_iteration(mdp, make_ball(kind, 0.2, 6), iterations=3, trace=True)
    values = np.zeros(6)
    for k in range(3):
        assert run.trace[k] == pytest.approx(values, abs=1e-13)
        Q = slow_backup(kind, P, R - 0.4, values, terminal=[5])
        assert revi.bellman(mdp, make_ball(kind, 0.2, 6), values) == pytest.approx(Q, abs=1e-13)
        values = Q.max(1)
    assert run.q_values == pytest.approx(Q, abs=1e-13)
    assert run.policy.tolist() == Q.argmax(1).tolist()
    assert run.trace[3].tolist() == run.values.tolist()


@each(["none", "tv-all", "chi2"])
def test_in_place_sweeps_see_earlier_states_new_values(kind):
    P, R = random_arrays(1)
    start = np.array([-5.0, 3, -4, 2, -9, 1])
    values = start.copy()
    for state in [*range(6), *range(6)]:
        values[state] = slow_backup(kind, P, R, values)[state].max()
    mdp = revi.MDP.from_arrays(P, R, discount=0.9)
    run = revi.value_iteration(
        mdp, make_ball(kind, 0.2, 6), iterations=2, start=start, in_place=True
    )
    assert run.values == pytest.approx(values, abs=1e-13)


@each(PAIRWISE + SHARED)
@pytest.mark.parametrize("iterations", [0, 1, 30])
def test_the_bound_of_value_iteration_holds(kind, iterations):
    mdp, ball = random_model(2), make_ball(kind, 0.2, 6)
    run = revi.value_iteration(mdp, ball, iterations=iterations)
    exact = revi.solve(mdp, ball, tol=1e-10)
    assert np.abs(run.values - exact.values).max() <= run.error_bound <= 11 * 0.9**iterations


@each(PAIRWISE + SHARED)
def test_a_horizon_plans_backward_and_its_policy_attains_it(kind):
    mdp, ball = random_model(3, discount=1, on_transitions=True), make_ball(kind, 0.2, 6)
    plan = revi.solve(mdp, ball, horizon=4)
    for step in range(4):
        shorter = revi.value_iteration(mdp, ball, iterations=4 - step)
        assert plan.policy[step] == pytest.approx(shorter.policy)
    assert plan.values == pytest.approx(revi.value_iteration(mdp, ball, iterations=4).values)
    assert plan.q_values.max(1) == pytest.approx(plan.values)
    assert revi.evaluate(mdp, plan.policy, ball, horizon=4).values == pytest.approx(
        plan.values, abs=1e-11
    )
    assert plan.error_bound < 1e-10


def test_a_random_policy_averages_each_pairs_own_worst_case():
    P, R = random_arrays(4)
    policy, values = np.random.default_rng(0).dirichlet(np.ones(3), 6), np.zeros(6)
    for _ in range(3):
        values = (policy * slow_backup("tv", P, R, values)).sum(1)
    mdp, ball = revi.MDP.from_arrays(P, R, discount=0.9), make_ball("tv", 0.2)
    assert revi.evaluate(mdp, policy, ball, horizon=3).values == pytest.approx(values)
    forever = revi.evaluate(mdp, policy, ball, tol=1e-10).values
    assert (policy * slow_backup("tv", P, R, forever)).sum(1) == pytest.approx(forever)


def test_unavailable_actions_are_minus_infinity_and_never_taken():
    P, R = random_arrays(5)
    available = np.arange(3) != R.argmax(1)[:, None]
    mdp = revi.MDP.from_arrays(P, R, discount=0.9, available=available)
    for run in (
        revi.solve(mdp),
        revi.value_iteration(mdp, None, iterations=0),
        revi.solve(mdp, horizon=1),
    ):
        assert (np.isneginf(run.q_values) == ~available).all()
        assert available[np.arange(6), run.policy].all()


def test_ties_go_to_the_lowest_action():
    P, R = random_arrays(6, 30, 1)
    R = np.c_[R - 1, R + 0.1 + 0.2, R + 0.3, R + 0.3]
    mdp = revi.MDP.from_arrays(P.repeat(4, 1), R, discount=0.9)
    assert (
        set(revi.solve(mdp).policy)
        == set(revi.value_iteration(mdp, None, iterations=9).policy)
        == {1}
    )
