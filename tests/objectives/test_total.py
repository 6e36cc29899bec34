"""Discount 1."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import each, make_ball, random_arrays

import revi


def gambler_who_may_pass(heads, declared=True):
    P, available = np.zeros((101, 51, 101)), np.zeros((101, 51), bool)
    for capital in range(101):
        for stake in range(min(capital, 100 - capital) + 1):
            P[capital, stake, capital + stake] += heads
            P[capital, stake, capital - stake] += 1 - heads
            available[capital, stake] = True
    R = np.zeros_like(P)
    R[:100, :, 100] = 1
    return revi.MDP.from_arrays(
        P, R, discount=1, terminal=[0, 100] if declared else None, available=available
    )


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("heads", "ball", "half"),
    [(0.4, None, 0.4), (0.6, revi.TV(0.4), 0.2), (0.5, None, 0.5), (0.6, None, 1.0)],
)
def test_a_stake_of_nothing_ties_but_is_not_taken(heads, ball, half, declared):
    mdp = gambler_who_may_pass(heads, declared)
    best = revi.solve(mdp, ball)
    assert best.values[50] == pytest.approx(half, abs=1e-8)
    assert best.policy[1:100].min() == 1
    assert revi.evaluate(mdp, best.policy, ball).values == pytest.approx(best.values, abs=1e-9)
    assert best.error_bound == np.inf


def test_of_tied_stakes_the_lowest_is_taken():
    assert revi.solve(gambler_who_may_pass(0.4)).policy[[25, 50, 51, 64]].tolist() == [
        25,
        50,
        1,
        11,
    ]
    assert set(revi.solve(gambler_who_may_pass(0.5)).policy[1:100]) == {1}


def test_waiting_for_ever_is_not_paid_a_last_moment_reward():
    # Sweeps from 0 settle on 1: wait, and take the bait just before the horizon.
    P = np.eye(3)[[[0, 1], [2, 2], [2, 2]]]
    best = revi.solve(revi.MDP.from_arrays(P, [[0, 1], [-2, -2], [0, 0]], discount=1, terminal=[2]))
    assert best.values == pytest.approx([0, -2, 0], abs=1e-9)
    assert best.policy[0] == 0


@pytest.mark.parametrize("reward", [1.0, -1.0, 1e-9])
def test_unbounded_values_are_refused(reward):
    mdp = revi.MDP.from_arrays(np.eye(3)[[[1], [1], [0]]], [5, reward, 0], discount=1, terminal=[2])
    with pytest.raises(ValueError, match="unbounded"):
        revi.solve(mdp)


def test_gymnasium_tasks_have_their_shortest_paths():
    assert revi.solve(
        revi.MDP.from_gymnasium("CliffWalking-v1", discount=1)
    ).start_value == pytest.approx(-13)
    assert revi.solve(revi.MDP.from_gymnasium("Taxi-v4", discount=1)).start_value == pytest.approx(
        7.93
    )
    lake = revi.MDP.from_gymnasium("FrozenLake8x8-v1", discount=1)
    assert revi.evaluate(
        lake, revi.solve(lake).policy, horizon=500_000
    ).start_value == pytest.approx(1)


@each(["none", "tv", "tv-all", "kl", "cvar"])
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3]))
def test_the_optimum_is_the_best_of_all_policies(kind, seed, density):
    P, _ = random_arrays(seed, 4, 2, density)
    R = np.zeros_like(P)
    R[:, :, 0] = np.random.default_rng(seed).integers(
        0, 4, (4, 2)
    )  # Paid on ending, so loops pay nothing.
    mdp, ball = revi.MDP.from_arrays(P, R, discount=1, terminal=[0]), make_ball(kind)
    values = [
        revi.evaluate(mdp, [0, *rest], ball).values
        for rest in itertools.product(range(2), repeat=3)
    ]
    best = revi.solve(mdp, ball)
    assert best.values == pytest.approx(np.max(values, axis=0), abs=1e-7)
    assert revi.evaluate(mdp, best.policy, ball).values == pytest.approx(best.values, abs=1e-7)
    assert revi.evaluate(mdp, best.policy, ball, horizon=200_000).values == pytest.approx(
        best.values, abs=1e-3
    )
