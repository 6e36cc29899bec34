import threading

import numpy as np
import pytest
import scipy.stats
from support import PAIRWISE, SHARED, each, make_ball, random_model

import revi
from revi import bellman_operator


def test_an_estimate_keeps_the_lowest_reward_that_it_never_drew():
    mdp = revi.MDP.from_arrays(
        [[[1 - 1e-12, 1e-12]], [[0, 1]]], [[[1, -9]], [[0, 0]]], discount=0, terminal=[1]
    )
    drawn = revi.estimate(mdp, 10, seed=0)
    assert (drawn.n_outcomes, drawn.terminal.tolist(), drawn.counts.tolist()) == (
        1,
        [1],
        [[10], [0]],
    )
    assert revi.solve(drawn, revi.TV(0.1)).values[0] == pytest.approx(0.9 - 0.9)
    assert revi.solve(drawn).values[0] == pytest.approx(1)


def test_learn_is_estimate_and_then_value_iteration():
    mdp, ball = random_model(0), revi.Chi2(0.1)
    learned = revi.learn(mdp, ball, n_samples=50, iterations=7, seed=3)
    assert (
        learned.values.tolist()
        == revi.value_iteration(revi.estimate(mdp, 50, seed=3), ball, iterations=7).values.tolist()
    )
    assert (
        learned.values.tolist()
        != revi.learn(mdp, ball, n_samples=50, iterations=7, seed=4).values.tolist()
    )
    assert revi.learn(mdp, ball, n_samples=1e15, seed=0).values == pytest.approx(
        revi.solve(mdp, ball).values, abs=3e-6
    )


@each(PAIRWISE + SHARED)
@pytest.mark.parametrize("iterations", [None, 3])
def test_replicate_is_many_runs_of_learn_judged_on_the_true_ball(kind, iterations):
    mdp, ball = random_model(1, on_transitions=True), make_ball(kind, 0.1, 6)
    options = {"n_samples": 20, "iterations": iterations}
    trials = revi.replicate(mdp, ball, trials=400, seed=0, threads=1, **options)
    best = revi.solve(mdp, ball).values
    losses = [
        (best - revi.evaluate(mdp, policy, ball).values).max() for policy in trials.policies[:25]
    ]
    assert trials.policy_loss[:25] == pytest.approx(losses, abs=3e-6)
    assert trials.policy_loss.max() > 1e-3
    assert trials.value_error == pytest.approx(np.abs(trials.values - best).max(1), abs=2e-6)
    alone = [revi.learn(mdp, ball, seed=seed, **options).values[0] for seed in range(150)]
    assert scipy.stats.ks_2samp(alone, trials.values[:, 0]).pvalue > 1e-4


@each(["none", "tv-all", "shared-tv"])
def test_replicate_gives_the_same_bits_on_threads_that_all_take_part(kind, monkeypatch):
    mdp = random_model(1, 40, density=0.2, on_transitions=True)
    options = {"n_samples": 20, "trials": 400, "seed": 0}
    alone = revi.replicate(mdp, make_ball(kind), threads=1, **options)
    run_trials, workers, all_here = (
        bellman_operator.run_trials,
        set(),
        threading.Barrier(3, timeout=60),
    )

    def watched(*arguments):
        if threading.get_ident() not in workers:
            workers.add(threading.get_ident())
            all_here.wait()
        return run_trials(*arguments)

    watched.compiled = run_trials.compiled
    monkeypatch.setattr(bellman_operator, "run_trials", watched)
    threaded = revi.replicate(mdp, make_ball(kind), threads=3, **options)
    assert len(workers) == 3
    assert (threaded.values == alone.values).all()
    assert (threaded.policy_loss == alone.policy_loss).all()
    assert len(np.unique(alone.values, axis=0)) == 400  # No two blocks share a stream.


def test_replicate_works_at_discount_1_and_on_a_simulator():
    lake = revi.MDP.from_gymnasium("FrozenLake-v1", discount=1)
    assert 0 < revi.replicate(lake, n_samples=1000, trials=3, seed=0).value_error.max() < 0.1
    simulator = revi.Simulator(
        lambda s, a, n, rng: (rng.integers(2, size=n), s), n_states=2, n_actions=1, discount=0.5
    )
    trials = revi.replicate(simulator, n_samples=1000, trials=3, seed=0)
    assert trials.values == pytest.approx(np.tile([0.5, 1.5], (3, 1)), abs=0.1)
    assert trials.value_error is trials.policy_loss is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_samples": 0}, "n_samples"),
        ({"n_samples": 2.5}, "n_samples"),
        ({"n_samples": 10**16}, "n_samples"),
        ({"seed": -1}, "seed"),
        ({"trials": 10**12}, "limit"),
        ({"iterations": 3, "tol": 0.1}, "not both"),
        ({"tol": 1e-30}, "smallest it can"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        revi.replicate(random_model(0), **{"n_samples": 5, "trials": 2, **options})


@each(["none", "chi2"])
@pytest.mark.parametrize(("epsilon", "delta"), [(0.01, 0.05), (0.1, 0.3)])
def test_the_planned_size_is_enough_and_half_of_it_is_not(kind, epsilon, delta):
    mdp, ball = random_model(2), make_ball(kind)
    n = revi.plan_samples(mdp, ball, epsilon=epsilon, delta=delta, seed=0)
    rates = [
        (
            revi.replicate(mdp, ball, n_samples=size, trials=4000, seed=1).value_error > epsilon
        ).mean()
        for size in (n, n // 2)
    ]
    assert rates[0] <= delta + 2 * (delta / 4000) ** 0.5 < rates[1]


def test_planning_knows_its_limits():
    certain = revi.MDP.from_arrays(np.eye(2)[:, None], [0, 1], discount=0.9)
    assert revi.plan_samples(certain, epsilon=0.01, delta=0.1, seed=0) == 1
    with pytest.raises(ValueError, match="larger epsilon"):
        revi.plan_samples(random_model(0), epsilon=1e-9, delta=0.1, seed=0)
    with pytest.raises(ValueError, match="delta"):
        revi.plan_samples(random_model(0), epsilon=0.1, delta=1e-9)
