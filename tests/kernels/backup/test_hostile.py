"""A slice of the search in `hostile.py`, and the models that once broke a bound or hung."""

import hostile
import numpy as np
import pytest
from benchmarks import shapes
from support import PAIRWISE, SHARED, each, make_ball

import revi


@each(PAIRWISE + SHARED)
def test_no_hostile_model_breaks_its_bound(kind):
    seeds = [seed for seed in range(900) if hostile.KINDS[seed % len(hostile.KINDS)] == kind]
    assert {seed: fault for seed in seeds if (fault := hostile.fault(seed))} == {}


def test_the_search_sees_a_bound_that_is_too_small(monkeypatch):
    answer = hostile.answer

    def overconfident(*arguments):
        found = answer(*arguments)
        found.error_bound /= 1000
        return found

    monkeypatch.setattr(hostile, "answer", overconfident)
    assert sum(bool(hostile.fault(len(hostile.KINDS) * i)) for i in range(20)) >= 5


@each(["shared-chi2"])
def test_rare_outcomes_have_a_price(kind):
    P, R = [[1.5e-17, 2e-17, 1], [1e-17, 1.5e-17, 1]], [[6, 0, 7], [8, 2, 5]]
    mdp = revi.MDP.from_arrays([P] * 3, [R] * 3, discount=0, terminal=[1, 2])
    right = 7 - np.sqrt(30 * (1.5e-17 + 49 * 2e-17))
    assert revi.solve(mdp, make_ball(kind, 30)).values[0] == pytest.approx(right, abs=1e-13)


@each(["shared-kl"])
def test_a_vast_budget_is_split_to_its_last_digits(kind):
    P, R = [[1e-16, 1], [0.25, 0.75]], [[1, 5], [1, -3]]
    mdp = revi.MDP.from_arrays([P] * 2, [R] * 2, discount=0)
    found = revi.evaluate(mdp, np.full((2, 2), 0.5), make_ball(kind, 1e17))
    assert found.values == pytest.approx([-1, -1], abs=1e-13)


@each(["chi2"])
def test_tiny_rewards_keep_their_digits(kind):
    mdp = revi.MDP.from_arrays([[[0.5, 0.5]]] * 2, [[[0, 9e-301]]] * 2, discount=0)
    assert revi.solve(mdp, make_ball(kind, 0.25)).values[0] / 9e-301 == pytest.approx(0.25)


@each(["wasserstein"])
def test_a_free_move_is_made_whatever_else_is_too_rare_to_price(kind):
    ball = revi.Wasserstein(0, [[0, 1, 1], [1, 0, 0], [1, 1, 0]])
    assert ball.worst_case([1e-320, 1, 0], [8e150, 4e150, 0])[0] < 1e140
    ball = revi.Wasserstein(0, [[0, 1e-40, 0], [1, 0, 1], [1, 1, 0]])
    assert ball.worst_case([1, 0, 0], [1e270, 0, 5e269])[0] == pytest.approx(5e269)


@each(["none", "kl", "shared-tv"])
@pytest.mark.parametrize("discount", [0.9, 0.999, 1])
def test_a_solve_ends_where_every_cost_can_be_avoided(kind, discount):
    P = [[[1, 0, 0]] * 2, [[0.1, 0.4, 0.5], [0.3, 0.2, 0.5]], [[0.4, 0.2, 0.4], [0.3, 0.4, 0.3]]]
    R = [[[0, 0, 0]] * 2, [[0, 0, 0], [0, -1, -1]], [[0, 0, 0], [0, -1, 0]]]
    best = revi.solve(revi.MDP.from_arrays(P, R, discount=discount, terminal=[0]), make_ball(kind))
    assert best.values == pytest.approx(0, abs=1e-20)
    assert best.iterations < 200


@each(["none"])
def test_planning_ends_where_a_sample_misses_the_only_cost(kind):
    P = np.random.default_rng(0).dirichlet(np.ones(5), (6, 2))
    P = np.concatenate([np.full((6, 2, 1), 0.02), 0.98 * P], axis=2)
    mdp = revi.MDP.from_arrays(P, np.zeros(6), discount=0.9, arrival={0: -1})
    assert 1 <= revi.plan_samples(mdp, epsilon=0.3, delta=0.05, seed=0) < 100


@each(["chi2"])
def test_a_solve_that_makes_no_progress_names_the_cause(kind):
    P, R, _ = shapes.torus(40, 0, seed=302)
    mdp = revi.MDP.from_arrays(P, R, discount=1 - 1e-15)
    with pytest.raises(ValueError, match="stopped making progress.*too near 1"):
        revi.solve(mdp, make_ball(kind, 2), tol=1e-6)


@each(["kl"])
def test_the_bound_covers_the_rounding_of_a_row_that_was_ruled_out(kind):
    assert hostile.fault(14386) == ""


@each(["chi2"])
def test_the_reference_keeps_the_variance_of_a_very_rare_outcome(kind):
    assert hostile.fault(14493) == ""
