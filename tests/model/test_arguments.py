"""Every constructor reads `initial` and `terminal` alike, and no label or mask is lost."""

import gymnasium
import numpy as np
import pandas as pd
import pytest

import revi

STAY = np.eye(3)[:, None]


def stay(state, action, n, rng):
    return np.full(n, state), 1.0


def simulator(names, **options):
    return revi.Simulator(stay, n_states=3, n_actions=1, discount=0.9, state_names=names, **options)


def steps(names):
    return {"state": names, "action": ["u"] * 3, "next_state": names, "reward": [1] * 3}


def table(names, **options):
    return revi.MDP.from_table(steps(names) | {"probability": [1] * 3}, discount=0.9, **options)


def log(names, **options):
    return revi.MDP.from_transitions(steps(names), discount=0.9, **options)


def arrays(names, **options):
    return revi.MDP.from_arrays(STAY, np.ones(3), discount=0.9, **options)


CONSTRUCTORS = [(arrays, [0, 1, 2])] + [
    (build, names)
    for build in (simulator, table, log)
    for names in ([0, 1, 2], ["a", "b", "c"], [(0, 0), (0, 1), (1, 0)])
]


@pytest.mark.parametrize(("build", "names"), CONSTRUCTORS)
def test_initial_is_a_name_or_by_name_or_an_array(build, names):
    backwards = pd.Series([1.0, 0, 0], index=names[::-1])
    for initial in (names[2], {names[2]: 1}, backwards, [0, 0, 1], pd.Series([0, 0, 1])):
        assert build(names, initial=initial).initial.tolist() == [0, 0, 1]


@pytest.mark.parametrize(("build", "names"), CONSTRUCTORS)
def test_terminal_is_names_or_a_mask(build, names):
    mask = [False, False, True]
    backwards = pd.Series(mask[::-1], index=names[::-1])
    for terminal in (names[2], [names[2]], {names[2]}, mask, np.array(mask), backwards):
        assert build(names, terminal=terminal).terminal.tolist() == [2]
    assert build(names, terminal=[]).terminal.size == 0
    with pytest.raises(TypeError, match="not the dict"):
        build(names, terminal={names[2]: False})


def test_terminal_may_come_from_nonzero():
    for terminal in (np.nonzero([0, 0, 1]), np.argwhere([0, 0, 1])):
        assert arrays(None, terminal=terminal).terminal.tolist() == [2]


def test_a_simulator_with_names_still_takes_numbers_unless_they_could_be_names():
    assert simulator(["a", "b", "c"], terminal=[1]).terminal.tolist() == [1]
    assert simulator([1, 2, 3], terminal=[3]).terminal.tolist() == [2]
    with pytest.raises(ValueError, match="as numbers and others as state_names.*booleans"):
        simulator([1, 2, 3], terminal=[1])


def test_a_series_of_names_is_matched_even_if_it_looks_unlabelled():
    mdp = table([0, 1, 2], states=[2, 1, 0], initial=pd.Series([1.0, 0, 0]))
    assert mdp.initial.tolist() == [0, 0, 1]
    assert revi.MDP.from_gymnasium("FrozenLake-v1", discount=0.9, initial=14).initial[14] == 1


def test_labels_in_another_order_are_not_read_by_position():
    rows = {"state": list("aabb"), "action": list("lrlr"), "next_state": list("aabb")}
    mdp = revi.MDP.from_transitions(rows | {"reward": [0, 1, 2, 0]}, discount=0.9)
    backwards = pd.Series({"b": 0, "a": 1})
    frame = pd.DataFrame([[0.0, 1.0], [1.0, 0.0]], index=["a", "b"], columns=["l", "r"])
    for call in (
        lambda: revi.evaluate(mdp, backwards),
        lambda: revi.evaluate(mdp, frame[["r", "l"]]),
        lambda: revi.evaluate(mdp, pd.DataFrame([backwards] * 3), horizon=3),
        lambda: revi.bellman(mdp, None, backwards),
        lambda: revi.value_iteration(mdp, iterations=1, start=backwards),
        lambda: revi.solve(mdp, revi.TV(frame[::-1])),
        lambda: revi.solve(mdp, revi.TV(0).with_radius(frame[::-1])),
        lambda: revi.MDP.from_arrays(STAY, pd.Series({2: 1, 1: 0, 0: 0}), discount=0.9),
    ):
        with pytest.raises(ValueError, match="is labelled.*reindex"):
            call()
    for policy in (frame, backwards.sort_index()):
        assert revi.evaluate(mdp, policy).values == pytest.approx([10, 20])


def test_masked_entries_are_refused():
    with pytest.raises(ValueError, match=r"R has masked entries, such as \[1\].*filled"):
        revi.MDP.from_arrays(STAY, np.ma.array([1, 99, 1], mask=[0, 1, 0]), discount=0.9)
    assert revi.MDP.from_arrays(STAY, np.ma.array([1, 99, 1]), discount=0.9).n_states == 3


@pytest.mark.parametrize(("last", "value"), [(np.nan, 50), (-np.inf, 50), (0, 100)])
def test_a_zero_reward_is_meant_unless_zeros_fill_the_array(last, value):
    mdp = revi.MDP.from_arrays([[[1, 0, 0]]] * 3, [[[10, 0, last]]] * 3, discount=0.9)
    assert revi.solve(mdp, revi.TV(0.5)).start_value == pytest.approx(value)


def test_an_old_style_reset_shows_the_start():
    env = gymnasium.Env()
    env.observation_space = gymnasium.spaces.Discrete(3)
    env.action_space = gymnasium.spaces.Discrete(1)
    env.P = {state: {0: [(1.0, state, 1.0, False)]} for state in range(3)}
    assert revi.MDP.from_gymnasium(env, discount=0.9).initial == pytest.approx([1 / 3] * 3)
    for env.reset in (lambda: 2, lambda seed=None: 2):
        assert revi.MDP.from_gymnasium(env, discount=0.9).initial.tolist() == [0, 0, 1]
    env.reset = lambda: 7
    with pytest.raises(ValueError, match="from 0 to 2.*initial="):
        revi.MDP.from_gymnasium(env, discount=0.9)
