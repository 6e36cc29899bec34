import functools
import tracemalloc

import gymnasium
import numpy as np
import pytest

import revi


def simulator(sample, **options):
    return revi.Simulator(sample, n_states=2, n_actions=1, discount=0.5, **options)


def test_rewards_are_averaged_unless_they_are_to_be_distinct():
    def sample(state, action, n, rng):
        return np.zeros(n, int), 4.0 * rng.integers(2, size=n), True

    for rewards, value in (("mean", 2), ("distinct", 1)):
        learned = revi.learn(
            simulator(sample, rewards=rewards),
            revi.TV(0.25, support="nominal"),
            n_samples=120_000,
            seed=0,
        )
        assert learned.values == pytest.approx([value] * 2, abs=0.03)


def test_memory_does_not_grow_with_the_number_of_draws():
    noisy, peaks = simulator(lambda s, a, n, rng: (rng.integers(2, size=n), rng.random(n))), []
    for n_samples in (10, 200_000, 2_000_000):
        tracemalloc.start()
        assert revi.estimate(noisy, n_samples, seed=0).counts.tolist() == [[n_samples]] * 2
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (lambda s, a, n, rng: (np.full(n, 2), 0), r"next_states for state 0, action 0\[0\] is 2"),
        (lambda s, a, n, rng: (np.full(n, -1), 0), "is -1"),
        (lambda s, a, n, rng: (np.full(n, 0.5), 0), "is 0.5"),
        (lambda s, a, n, rng: (0, 0), r"shape \(5,\)"),
        (lambda s, a, n, rng: (np.zeros(n), np.zeros(n + 1)), "rewards.*shape"),
        (lambda s, a, n, rng: (np.zeros(n), np.nan), "is nan"),
        (lambda s, a, n, rng: np.zeros(n), "must return"),
    ],
)
def test_bad_draws_are_refused_by_place(sample, message):
    with pytest.raises(ValueError, match=message):
        revi.estimate(simulator(sample), 5)


def test_stepping_an_environment_matches_its_table_and_leaves_it_alone():
    env = gymnasium.make("FrozenLake-v1", max_episode_steps=2)
    env.reset(seed=0)
    drawn = revi.estimate(revi.Simulator.from_gymnasium(env, discount=0.9), 500, seed=0)
    table = revi.MDP.from_gymnasium(env, discount=0.9)
    assert drawn.to_arrays()[0].toarray() == pytest.approx(table.to_arrays()[0].toarray(), abs=0.09)
    assert (drawn.terminal.tolist(), drawn.initial.tolist()) == (
        table.terminal.tolist(),
        table.initial.tolist(),
    )
    assert env.unwrapped.s == 0
    with pytest.raises(ValueError, match="set_state="):
        revi.Simulator.from_gymnasium("CartPole-v1", discount=0.9)


CARDS = [*range(1, 10), 10, 10, 10, 10]


def best_total(hard, ace):
    return hard + 10 if ace and hard <= 11 else hard


@functools.cache
def standing(total, hard, ace):
    if best_total(hard, ace) < 17:
        return np.mean([standing(total, hard + card, ace or card == 1) for card in CARDS])
    return 1 if hard > 21 else np.sign(total - best_total(hard, ace))


@functools.cache
def blackjack_q(hard, ace, shown, natural):
    """Return the exact values of standing and of hitting."""
    stand = np.mean(
        [
            1 - ({shown, c} == {1, 10})
            if natural
            else standing(best_total(hard, ace), shown + c, 1 in (shown, c))
            for c in CARDS
        ]
    )
    return stand, np.mean(
        [
            -1 if hard + c > 21 else 0.99 * max(blackjack_q(hard + c, ace or c == 1, shown, False))
            for c in CARDS
        ]
    )


def test_blackjack_is_reached_through_a_simulator():
    game = revi.Simulator.from_gymnasium("Blackjack-v1", discount=0.99)
    exact = np.array(
        [
            blackjack_q(total - 10 * ace, bool(ace), shown, natural)
            for total, shown, ace, natural in game.state_names
        ]
    )
    assert game.initial @ exact.max(1) == pytest.approx(-0.0430261899, abs=1e-10)
    drawn = revi.estimate(game, 200, seed=0)
    errors = (
        revi.bellman(drawn, None, exact.max(1)) - exact
    )  # Each is a mean of 200 draws in [-1, 1].
    assert np.abs(errors).max() < 4.5 / 200**0.5
    assert revi.evaluate(drawn, exact.argmax(1)).start_value == pytest.approx(-0.043, abs=0.015)
