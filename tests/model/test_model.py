import tracemalloc

import gymnasium
import numpy as np
import pytest
import scipy.sparse as sp
from benchmarks import shapes
from support import random_arrays

import revi


def dense(mdp):
    P, R = mdp.to_arrays()
    return P.toarray().reshape(*R.shape, -1), R


@pytest.mark.parametrize("on_transitions", [False, True])
def test_every_layout_gives_the_same_model(on_transitions):
    P, R = random_arrays(
        0, 4, 4, on_transitions=on_transitions
    )  # S == A, so nothing can be guessed.

    def layouts(X):
        by_action = X.transpose(1, 0, 2)
        return [
            (X, 1),
            (sp.coo_array(X.reshape(16, 4)), 1),
            (by_action, 0),
            (list(map(sp.csr_matrix, by_action)), 0),
        ]

    for (given, axis), (rewards, _) in zip(
        layouts(P), layouts(R) if on_transitions else [(R, 1)] * 4
    ):
        built = dense(revi.MDP.from_arrays(given, rewards, discount=0.9, action_axis=axis))
        assert built[0] == pytest.approx(P)
        assert built[1] == pytest.approx((P * R).sum(2) if on_transitions else R)


def test_repeated_successors_add_up_in_any_order():
    P = sp.csr_array(([0.25, 0.5, 0.25, 1.0, 0.0], [1, 0, 1, 1, 0], [0, 3, 5]), shape=(2, 2))
    mdp = revi.MDP.from_arrays(P, [0, 1], discount=0.5)
    assert mdp.n_outcomes == 3
    assert dense(mdp)[0].tolist() == [[[0.5, 0.5]], [[0, 1]]]
    assert P.indices.tolist() == [1, 0, 1, 1, 0]


def test_a_model_aliases_nothing_and_cannot_be_changed():
    P, R = random_arrays(1)
    P, initial = sp.csr_array(P.reshape(18, 6)), np.full(6, 1 / 6)
    mdp = revi.MDP.from_arrays(P, R, discount=0.9, initial=initial)
    before = revi.solve(mdp).start_value
    P.data[:], P.indices[:], R[:], initial[:] = 7, 99, 7, 7
    mdp.to_arrays()[0].data[:] = 7
    assert revi.solve(mdp).start_value == before
    with pytest.raises(ValueError, match="read-only"):
        mdp.initial[0] = 1
    with pytest.raises(AttributeError):
        mdp.discount = 0.5


def one_row(row):
    P = np.eye(len(row))[:, None, :]
    P[0, 0] = row
    return revi.MDP.from_arrays(P, np.zeros(len(row)), discount=0.9)


@pytest.mark.parametrize(
    "row",
    [
        [0.333] * 3,
        [0.33] * 3,
        [0.1667] * 6,
        [0.5, 0.4999995],
        [0.167, 0.167, 0.667],
        np.float32([0.333] * 3),
    ],
)
def test_rounded_rows_are_normalised(row):
    assert dense(one_row(row))[0][0, 0] == pytest.approx(np.divide(row, np.sum(row, dtype=float)))


@pytest.mark.parametrize(
    "row",
    [
        [0.5, 0.4],
        [0.3] * 3,
        [0.5, 0.49],
        [0.999, 0],
        [0.99, 0],
        [0.7, 0.2995],
        [0.123456, 0.876],
        [1, 1],
    ],
)
def test_other_gaps_are_refused_by_place(row):
    with pytest.raises(ValueError, match="state 0, action 0 sum to"):
        one_row(row)


def changed(array, place, value):
    array = np.array(array)
    array[place] = value
    return array


P, R = random_arrays(2, density=1.0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"P": P[:, :, :5]}, r"shape \(6, 3, 5\)"),
        ({"P": P.transpose(1, 0, 2)}, "action_axis=0"),
        ({"P": sp.csr_array(np.ones((7, 6)))}, r"shape \(7, 6\)"),
        ({"P": sp.csr_array(([1.0], [5], [0, 1]), shape=(1, 1))}, "not a valid sparse"),
        ({"P": [[[1.0]], [[0.5, 0.5]]]}, "rectangular"),
        ({"P": P.astype(complex)}, "real numbers"),
        ({"P": changed(P, (1, 2, 3), np.nan)}, "state 1, action 2, successor 3 is nan"),
        ({"P": changed(P, (1, 2, 3), -0.1)}, "successor 3 is -0.1"),
        ({"P": changed(P, (1, 2, 3), np.inf)}, "state 1, action 2 sum to inf"),
        ({"P": changed(P, (1, 2), 0)}, "state 1, action 2 sum to 0"),
        ({"R": R.T}, r"R has shape \(3, 6\)"),
        ({"R": changed(R, (4, 1), np.nan)}, "state 4, action 1 is nan"),
        ({"R": changed(R, (4, 1), -np.inf)}, "unavailable"),
        ({"discount": 1.01}, "discount must be from 0 to 1"),
        ({"discount": np.nan}, "discount"),
        ({"discount": "0.9"}, "discount must be a number"),
        ({"terminal": [6]}, r"terminal\[0\] is 6"),
        ({"terminal": [-1]}, r"terminal\[0\] is -1"),
        ({"initial": np.ones(6)}, "sum of initial is 6"),
        (
            {"available": changed(np.ones((6, 3), bool), 2, False)},
            "State 2 has no action.*terminal=",
        ),
    ],
)
def test_bad_arrays_are_refused(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        revi.MDP.from_arrays(**{"P": P, "R": R, "discount": 0.9, **given})


def test_a_terminal_state_is_worth_nothing_under_any_ball():
    mdp = revi.MDP.from_arrays(changed(P, 1, np.nan), R - 5, discount=0.9, terminal=[1])
    best = revi.solve(mdp, revi.TV(0.5))
    assert (best.values[1], best.policy[1], best.q_values[1].tolist(), mdp.initial[1]) == (
        0,
        0,
        [0, 0, 0],
        0,
    )


def test_arrays_for_other_tools_have_the_same_values():
    taxi = revi.MDP.from_gymnasium("Taxi-v4", discount=0.99)
    masked = revi.MDP.from_arrays(
        P, R, discount=0.99, terminal=[0], available=R.max(1, keepdims=True) > R
    )
    for mdp, added in ((taxi, [0]), (masked, [])):
        again = revi.MDP.from_arrays(*mdp.to_arrays(), discount=0.99)
        assert revi.solve(again).values == pytest.approx(
            [*revi.solve(mdp).values, *added], abs=2e-6
        )


@pytest.mark.parametrize(
    "model", [lambda: shapes.garnet(50_000, 4, 10, 0.9), lambda: shapes.lake(100, 0.99)]
)
def test_memory_is_in_proportion_to_the_sparse_arrays(model):
    P, R, discount = model()
    size, ball = P.data.nbytes + P.indices.nbytes + P.indptr.nbytes, revi.TV(0.1)
    revi.solve(one_row([1.0]), ball)  # Compile first.
    tracemalloc.start()
    mdp = revi.MDP.from_arrays(P, R, discount=discount)
    held, building = tracemalloc.get_traced_memory()
    tracemalloc.reset_peak()
    revi.solve(mdp, ball)
    solving = tracemalloc.get_traced_memory()[1] - held
    tracemalloc.stop()
    assert building < 4 * size
    assert solving < 3 * size


@pytest.mark.parametrize(
    ("name", "options", "ball", "value"),
    [
        ("FrozenLake-v1", {}, None, 0.5420259320),
        ("FrozenLake-v1", {"success_rate": 0.8}, None, 0.7163226377),
        ("FrozenLake8x8-v1", {}, None, 0.4146403618),
        ("CliffWalking-v1", {}, None, -12.2478977001),
        ("Taxi-v4", {}, None, 6.3274643149),
        ("FrozenLake8x8-v1", {}, revi.TV(0.1, support="nominal"), 0.065396),
        ("FrozenLake8x8-v1", {}, revi.TV(0.1), 0.00073),
    ],
)
def test_gymnasium_tables_have_their_known_values(name, options, ball, value):
    mdp = revi.MDP.from_gymnasium(gymnasium.make(name, **options), discount=0.99)
    assert (
        round(revi.solve(mdp, ball, tol=1e-10).start_value, len(str(value).split(".")[1])) == value
    )


def test_one_successor_with_two_rewards_is_two_outcomes():
    env = gymnasium.make("FrozenLake-v1").unwrapped
    env.P[0] = {
        action: [(0.5, 5, 0.0, True), (0.25, 5, 4.0, True), (0.25, 5, 4.0, True)]
        for action in range(4)
    }
    mdp = revi.MDP.from_gymnasium(env, discount=0.9)
    assert revi.solve(mdp, revi.TV(0.25, support="nominal")).values[0] == pytest.approx(1.0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle.*Simulator"),
        (lambda: "Blackjack-v1", "no transition table.*Simulator"),
        (lambda: "Nowhere-v0", "cannot make"),
        (lambda: gymnasium.make("FrozenLake-v1", success_rate=1.2), "is -0.09"),
        (
            lambda: gymnasium.wrappers.TransformReward(gymnasium.make("Taxi-v4"), abs),
            "wrapper TransformReward",
        ),
    ],
)
def test_an_environment_that_its_table_does_not_describe_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        revi.MDP.from_gymnasium(make(), discount=0.9)
