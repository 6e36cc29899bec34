import numpy as np
import pytest
from coverage_cases import measure
from support import PAIRWISE, SHARED, each, make_ball, random_model

import revi


@each(["none", "tv-all", "kl"])
@pytest.mark.parametrize("case", ["random", "tied actions", "tied lowest values", "rare outcome"])
def test_intervals_cover_and_are_not_needlessly_wide(kind, case):
    mean, _, width = measure(case, kind, 2000, 120)
    assert mean >= 0.91
    assert case == "rare outcome" or width <= 2


@each(PAIRWISE + SHARED)
def test_every_ball_has_intervals_that_shrink_with_samples_and_grow_with_the_level(kind):
    mdp, ball = random_model(0), make_ball(kind, 0.1, 6)
    small, large = (revi.learn(mdp, ball, n_samples=n, seed=0) for n in (10**4, 10**6))
    (low, high), truth = large.interval(0.999), revi.solve(mdp, ball).values
    assert ((low < truth) & (truth < high)).all()
    assert np.ptp(large.interval(), axis=0) * 10 == pytest.approx(
        np.ptp(small.interval(), axis=0), rel=0.35
    )
    assert (np.ptp(large.interval(0.5), axis=0) < (high - low) / 2).all()


@pytest.mark.parametrize("reward", [-100, 100])
def test_a_listed_outcome_that_was_never_drawn_widens_the_interval(reward):
    mdp = revi.MDP.from_arrays([[[1 - 1e-5, 1e-5]], [[0, 1]]], [0, reward], discount=0.9)
    learned = revi.learn(mdp, None, n_samples=1000, seed=0)
    low, high = learned.interval()
    assert learned.model.n_outcomes == 2
    assert low[0] < revi.solve(mdp).values[0] < high[0]
    assert high[0] - low[0] > 10
    assert revi.coverage(learned.model).unseen_mass == pytest.approx(3 / 1000, rel=0.01)


@pytest.mark.parametrize("source", ["simulator", "log"])
def test_noise_in_averaged_rewards_counts(source):
    def sample(state, action, n, rng):
        return np.full(n, 1 - state), 1e3 + state + rng.normal(size=n)

    def estimate(seed):
        if source == "simulator":
            return revi.estimate(
                revi.Simulator(sample, n_states=2, n_actions=1, discount=0.5), 6000, seed=seed
            )
        state, rng = np.arange(12_000) % 2, np.random.default_rng(seed)
        log = {
            "state": state,
            "action": 0 * state,
            "next_state": 1 - state,
            "reward": 1e3 + state + rng.normal(size=state.size),
        }
        return revi.MDP.from_transitions(log, discount=0.5)

    low, high = np.array([revi.solve(estimate(seed)).interval() for seed in range(100)])[:, :, 0].T
    assert ((low < 2000 + 2 / 3) & (high > 2000 + 2 / 3)).mean() >= 0.91
    assert (high - low).mean() == pytest.approx(2 * 1.96 * (20 / 9 / 6000) ** 0.5, rel=0.3)


def test_intervals_are_for_the_fixed_point_a_given_policy_or_a_horizon():
    mdp = random_model(1)
    drawn, policy = revi.estimate(mdp, 10**5, seed=0), [0] * 6
    pairs = [
        (revi.value_iteration(drawn, None, iterations=2), revi.solve(mdp)),
        (revi.evaluate(drawn, policy), revi.evaluate(mdp, policy)),
        (revi.solve(drawn, horizon=3), revi.solve(mdp, horizon=3)),
    ]
    for estimate, truth in pairs:
        low, high = estimate.interval(0.999)
        assert ((low < truth.values) & (truth.values < high) & (high - low < 0.1)).all()
    with pytest.raises(ValueError, match="known exactly"):
        revi.solve(mdp).interval()


def test_confidence_radii_hold_the_true_model_and_are_not_vacuous():
    mdp, inside = random_model(2), []
    for seed in range(200):
        drawn = revi.estimate(mdp, 200, seed=seed)
        distance = np.abs((drawn.to_arrays()[0] - mdp.to_arrays()[0]).toarray()).sum(1) / 2
        inside.append(
            [
                (distance <= share * revi.confidence_radius(drawn, 0.1).ravel()).all()
                for share in (1, 0.5)
            ]
        )
    assert np.mean(inside, axis=0)[0] >= 0.9 > np.mean(inside, axis=0)[1]
