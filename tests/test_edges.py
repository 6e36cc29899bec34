"""Corners where two features meet, each through public names and against its own reference."""

import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from support import each, make_ball

import revi

MODEL = ("state", "action", "next_state", "probability", "reward")


def columns(headers, *rows):
    return dict(zip(headers, zip(*rows)))


def test_a_table_of_distances_runs_from_state_to_next_state(tmp_path):
    model = "state,action,next_state,probability,reward\nbad,go,bad,1,0\ngood,go,good,1,1\n"
    (tmp_path / "model.csv").write_text(model)
    (tmp_path / "distance.csv").write_text("state,next_state,distance\ngood,bad,2\nbad,good,5\n")
    options = "--discount 0.5 --set wasserstein --radius 1 --distance distance.csv --format json"
    command = [sys.executable, "-m", "revi", "solve", "model.csv", *options.split()]

    printed = subprocess.check_output(command, cwd=tmp_path)

    # At distance 2, half of the good state's mass can be moved.
    assert json.loads(printed)["values"] == pytest.approx([0, 1 / (1 - 0.5 * 0.5)], abs=1e-5)


def test_the_lowest_value_of_an_unexplored_state_counts_arrival_rewards():
    headers = ("state", "action", "reward", "next_state")
    log = columns(headers, ("a", "go", 1, "pit"), ("pit", "go", 1, "unknown"))

    mdp = revi.MDP.from_transitions(log, discount=0.5, arrival={"pit": -5}, unexplored="worst")

    # The worst step earns 1 - 5, and the unknown state is taken to earn that for ever.
    assert revi.solve(mdp).values == pytest.approx([-5.5, -3, -8], abs=1e-5)


def test_a_chosen_model_keeps_its_own_numbers_below_an_empty_row():
    rows = [(0, "a", "go", "a", 1, 1), ("",) * 6, (1, "a", "go", "a", 1, 2)]
    rows += [(2, "a", "go", "a", 1, 3)]
    table = columns(("idoutcome", *MODEL), *rows)

    mdp = revi.MDP.from_table(table, discount=0.5, model=2)

    assert revi.solve(mdp).values == pytest.approx([6], abs=1e-5)


def test_a_state_that_earns_only_an_arrival_reward_as_it_ends_is_not_terminal():
    table = columns((*MODEL, "terminated"), ("door", "go", "goal", 1, 0, True))

    mdp = revi.MDP.from_table(table, discount=0.5, arrival={"goal": 7})

    assert mdp.terminal.tolist() == [1]
    assert revi.solve(mdp).values == pytest.approx([7, 0], abs=1e-5)


@each(["tv-all"])
def test_mass_moved_to_a_terminal_state_earns_the_reward_for_ending_there(kind):
    rows = [("a", "go", "goal", 0.5, 10, True), ("a", "go", "b", 0.5, 0, False)]
    rows += [("b", "go", "b", 1, 1, False)]
    mdp = revi.MDP.from_table(columns((*MODEL, "terminated"), *rows), discount=0.9)

    q_values = revi.bellman(mdp, make_ball(kind, 1), [20, 10, 0])

    # The goal is worth its reward of 10, so all mass goes to b.
    assert q_values[0, 0] == pytest.approx(0.9 * 10)


def test_a_series_of_numbered_states_is_matched_by_label_in_any_order():
    table = columns(MODEL, (0, "go", 0, 1, 0), (1, "go", 1, 1, 0), (2, "go", 2, 1, 0))
    start = pd.Series({2: 0.5, 0: 0.375, 1: 0.125})

    mdp = revi.MDP.from_table(table, discount=0.5, initial=start)

    assert mdp.initial.tolist() == [0.375, 0.125, 0.5]


@each(["tv-all"])
def test_rewards_for_entering_states_hold_where_the_first_state_is_terminal(kind):
    P = np.eye(3)[[[0], [2], [2]]]
    R = np.tile([-100.0, 0, 1], (3, 1, 1))
    mdp = revi.MDP.from_arrays(P, R, discount=0, terminal=[0])

    best = revi.solve(mdp, make_ball(kind, 0.25))

    assert best.values[1:] == pytest.approx([0.75 * 1 + 0.25 * -100] * 2)


@each(["none"])
def test_the_error_bound_covers_the_rounding_of_a_q_with_a_huge_penalty(kind):
    mdp = revi.MDP.from_arrays([[[1], [1]]], [[0.3, -1e12]], discount=0.5)

    best = revi.solve(mdp, make_ball(kind))

    right = Fraction(-1e12) + Fraction(0.3)
    assert abs(Fraction(best.q_values[0, 1]) - right) <= best.error_bound


@each(["wasserstein"])
def test_mass_moved_to_a_state_with_two_rewards_earns_the_lower(kind):
    rows = [("a", "go", "a", 0.5, 0), ("a", "go", "b", 0.25, -8), ("a", "go", "b", 0.25, -4)]
    mdp = revi.MDP.from_table(columns(MODEL, *rows), discount=0, terminal=["b"])

    best = revi.solve(mdp, make_ball(kind, 0.25, n_states=2))

    assert best.values[0] == pytest.approx(0.5 * -8 + 0.25 * -4)


@each(["none"])
def test_trials_break_ties_toward_the_lowest_action(kind):
    # In state 0, a reward of 2 after one step ties with a reward of 1 now.
    P = np.eye(3)[[[1, 2], [2, 2], [2, 2]]]
    R = [[0, 1], [2, 2], [0, 0]]
    mdp = revi.MDP.from_arrays(P, R, discount=0.5, terminal=[2])

    trials = revi.replicate(mdp, make_ball(kind), n_samples=5, trials=2, seed=0)

    assert trials.policies.tolist() == [[0, 0, 0]] * 2


@each(["shared-tv-all"])
def test_equal_actions_share_a_budget_where_reward_and_future_nearly_cancel(kind):
    # In a few of these backups, rounding stalls Newton's method and bisection splits the budget.
    rng = np.random.default_rng(0)
    successor = [1, 1, 2]
    P = np.eye(3)[successor][:, None].repeat(2, axis=1)
    radius = 0.001
    for _ in range(200):
        values = rng.normal(size=3)
        R = -0.9 * values[successor] + rng.uniform(0, 0.1, size=3)
        mdp = revi.MDP.from_arrays(P, R, discount=0.9)

        step = revi.value_iteration(mdp, make_ball(kind, radius), iterations=1, start=values)

        ahead = (1 - radius / 2) * values[successor] + radius / 2 * values.min()
        assert step.values == pytest.approx(R + 0.9 * ahead, abs=1e-12)


@each(["kl"])
@pytest.mark.parametrize("method", ["auto", "value_iteration"])
def test_an_action_that_wins_late_and_narrowly_is_found(kind, method):
    # At this radius, the worst case of a fair coin wins with probability 0.4.
    radius = 0.6 * np.log(0.6 / 0.5) + 0.4 * np.log(0.4 / 0.5)
    playing = 0.4 + 0.9 * 10
    rows = [("a", "play", "b", 0.5, 0), ("a", "play", "b", 0.5, 1), ("b", "play", "b", 1, 1)]
    rows += [("a", "stop", "end", 1, playing - 1e-6)]
    mdp = revi.MDP.from_table(columns(MODEL, *rows), discount=0.9, terminal=["end"])

    best = revi.solve(mdp, make_ball(kind, radius), method=method, tol=1e-9)

    assert best.values == pytest.approx([playing, 10, 0], abs=1e-9)
