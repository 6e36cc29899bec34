"""What mass earns when a ball moves it to a state outside a pair's outcomes."""

import exact
import numpy as np
import pytest
import scipy.sparse as sp
from support import each, line_distance, make_ball, parameter, random_arrays

import revi

MOVING = ["tv-all", "tv-listed", "contamination", "wasserstein", "shared-tv-all"]


def table(*rows, **options):
    headers = ("state", "action", "next_state", "probability", "reward")
    return revi.MDP.from_table(dict(zip(headers, zip(*rows))), **{"discount": 0.9, **options})


def test_a_reward_that_is_given_for_a_move_of_probability_0_is_earned():
    P, R = np.eye(3)[[[1], [1], [2]]], np.tile([0.0, 1, -100], (3, 1, 1))
    for given in (R, sp.csr_array(([0, 1, -100], [0, 1, 2], [0, 3, 3, 3]))):
        mdp = revi.MDP.from_arrays(P, given, discount=1, terminal=[1, 2])
        assert revi.solve(mdp, revi.TV(0.5)).start_value == pytest.approx(-49.5)
        assert revi.solve(mdp, revi.TV(0.5, support="listed")).start_value == pytest.approx(1)


@pytest.mark.parametrize("filler", [0.0, np.nan, -np.inf])
def test_what_only_fills_an_array_gives_nothing(filler):
    P = np.eye(3)[[[1], [1], [2]]]
    mdp = revi.MDP.from_arrays(P, np.where(P, -1, filler), discount=0.9, terminal=[1, 2])
    assert revi.solve(mdp, revi.TV(0.2)).start_value == pytest.approx(-1 / 0.82)


def test_a_death_is_charged_once():
    rows = [("ill", "wait", "dead", 0.1, -1), ("ill", "wait", "well", 0.9, 1)]
    rows += [("weak", "wait", "ill", 0.5, 0), ("weak", "wait", "dead", 0.5, -1)]
    mdp = table(*rows, ("ill", "move", "weak", 1, 0), terminal=["dead", "well"], discount=1)
    best = revi.solve(mdp, revi.TV(0.25))
    assert best.values[1:3] == pytest.approx([0.65 - 0.35, 0.25 * 0.3 - 0.75])


def test_an_own_outcome_keeps_its_reward():
    # The pit is the lowest state, but this pair is paid well for entering it.
    rows = [("a", 0, "pit", 0.5, 100), ("a", 0, "b", 0.5, 0), ("b", 0, "b", 1, 1)]
    mdp = table(*rows, ("pit", 0, "pit", 1, -1))
    assert revi.bellman(mdp, revi.TV(1), [5, 10, -10])[0, 0] == pytest.approx(0.9 * 5)


def test_listed_outcomes_of_probability_0_can_be_opened():
    P = sp.csr_array(([1.0, 0.0], [1, 2], [0, 2, 2, 2]), shape=(3, 3))
    R = np.array([[0, 10, -100]] * 3)[:, None]
    for mdp in (
        table((0, 0, 1, 1, 10), (0, 0, 2, 0, -100), terminal=[1, 2]),
        revi.MDP.from_arrays(P, R, discount=0.9, terminal=[1, 2]),
    ):
        bounds = revi.Interval(lower=0.5 * P, upper=np.array([[0, 1, 0.2]] * 3)[:, None])
        for ball, value in ((revi.TV(0.2, "listed"), -12), (bounds, -12), (revi.Interval(0.2), 10)):
            best = revi.solve(mdp, ball)
            assert (best.values[0], best.q_values[0, 0]) == pytest.approx((value, value))
            assert revi.solve(best.worst_case_model()).values[0] == pytest.approx(value)
            assert revi.evaluate(mdp, [0] * 3, ball, horizon=1).values[0] == pytest.approx(value)
        assert revi.solve(mdp, revi.TV(0.2, "nominal")).values[0] == 10
        assert mdp.n_outcomes == 1


def test_an_estimate_keeps_its_models_rule_and_what_it_listed():
    rows = [(0, 0, 1, 1 - 1e-12, 10), (0, 0, 2, 1e-12, -100), (3, 0, 2, 1, 7)]
    mdp = table(*rows, terminal=[1, 2])
    drawn = revi.estimate(mdp, 10, seed=0)
    for ball in (revi.TV(0.2), revi.TV(0.2, "listed")):
        right = pytest.approx(revi.solve(mdp, ball).values, abs=1e-5)
        assert revi.solve(drawn, ball).values == right
        assert revi.solve(revi.MDP.from_table(drawn.to_table(), discount=0.9), ball).values == right
        assert revi.replicate(mdp, ball, n_samples=10, trials=1, seed=0).values[0] == right


def test_the_step_assumed_in_an_unexplored_state_changes_no_rule():
    steps = [("a", 0, 1, "b"), ("a", 0, 0, "u"), ("b", 0, 1, "b"), ("b", 1, -10, "dead")]
    log = dict(zip(("state", "action", "reward", "next_state"), zip(*steps)))
    mdp = revi.MDP.from_transitions(log, discount=0.9, terminal="dead", unexplored="worst")
    for same in (mdp, revi.MDP.from_table(mdp.to_table(), discount=0.9)):
        assert revi.bellman(same, revi.TV(0.5), np.zeros(4))[:2, 0].tolist() == [-5, -4.5]


def test_a_state_with_no_given_reward_gets_the_lowest_of_all_that_are_given():
    R = np.tile([-50, 1, 2, -np.inf], (4, 1, 1))
    mdp = revi.MDP.from_arrays(np.eye(4)[[[1], [1], [2], [1]]], R, discount=0.9)
    assert revi.bellman(mdp, revi.TV(1), [0, 0, 0, -1000]) == pytest.approx(-950)


def test_the_reward_of_an_unavailable_action_loosens_no_bound():
    P, R, available = np.full((2, 2, 2), 0.5), [[1, -1e30]] * 2, [[True, False]] * 2
    mdp = revi.MDP.from_arrays(P, R, discount=0.9, available=available, arrival=[0, 1])
    assert revi.solve(mdp, revi.TV(0.1)).error_bound < 1e-6


def rewards_of(form, P, rng):
    """Return R as it is given, and each pair's outcomes for the reference."""
    shape = {"pair": (*P.shape[:2], 1), "entering": P.shape[2:], "move": P.shape}[form.split()[0]]
    R = np.broadcast_to(rng.normal(size=shape), P.shape)
    is_given = np.full(P.shape, form.endswith("everywhere")) | (P > 0)
    pairs = {
        pair: [
            exact.Outcome(t, False, P[pair][t], R[pair][t], P[pair][t] > 0)
            for t in np.flatnonzero(is_given[pair])
        ]
        for pair in np.ndindex(P.shape[:2])
    }
    return R * is_given, pairs


@each(MOVING)
@pytest.mark.parametrize("arrives", [False, True])
@pytest.mark.parametrize(
    "form",
    ["pair", "entering", "move", "pair everywhere", "entering everywhere", "move everywhere"],
)
def test_every_rule_matches_its_definition_and_survives_a_table(kind, form, arrives, tmp_path):
    rng, size = np.random.default_rng(0), 11
    P = random_arrays(0, size - 1, 2, density=0.25)[0]
    P = np.pad(P, [(0, 1), (0, 0), (0, 1)])  # No outcome enters the last state.
    P[-1, :, 0] = 1
    R, pairs = rewards_of(form, P, rng)
    arrival = rng.normal(size=size) * arrives
    mdp = revi.MDP.from_arrays(P, R, discount=0.9, terminal=[3], arrival=arrival)
    model, ball = exact.Model(pairs, size, 0.9, [3], arrival), make_ball(kind, 0.3, size)
    mdp.to_table(tmp_path / "model.csv")
    saved = revi.MDP.from_table(tmp_path / "model.csv", discount=0.9)

    def backup(values):
        radius = parameter(kind, 0.3)
        return model.backup(kind, radius, values, distance=line_distance(size)).astype(float)

    for lowest in (0, 5, size - 1):
        start = rng.normal(size=size) - 3 * (np.arange(size) == lowest)
        right = pytest.approx(backup(start), abs=1e-12)
        for same in (mdp, saved):
            step = revi.value_iteration(same, ball, iterations=1, start=start)
            assert step.values == right
        assert revi.bellman(step.worst_case_model(), None, start).max(1) == right
    in_place = revi.value_iteration(mdp, ball, iterations=1, start=start, in_place=True)
    for state in range(size):
        start[state] = backup(start)[state]
    assert in_place.values == pytest.approx(start, abs=1e-12)
