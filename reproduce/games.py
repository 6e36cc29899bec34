"""The test games: the exact share of them that a policy wins."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray

import revi
from reproduce.environments import frozen_lake, gambler
from reproduce.protocols import GAME_LENGTH, TASKS, Settings


def wins(settings: Settings, policy: NDArray) -> NDArray:
    """Return the chance of winning a game in each of the task's tests."""
    # Many runs find the same policy. As a tuple, it can be looked up in a cache.
    actions = tuple(policy.tolist())
    if settings.environment == "gambler":
        return _gambler_wins(actions)
    return _lake_wins(actions, settings.test_chance)


def count_never_winning(wins_by_seed: NDArray) -> int:
    """Count the seeds that never win the first test: on the lake, that with no random actions."""
    first_test = wins_by_seed[:, 0]
    return int(np.sum(first_test == 0))


@functools.cache
def _gambler_wins(stakes: tuple[int, ...]) -> NDArray:
    """Test the policy with each coin."""
    games = [gambler(heads) for heads in TASKS["gambler"].tests]
    return np.array([_chance_of_winning(game, stakes) for game in games])


@functools.cache
def _lake_wins(moves: tuple[int, ...], success_rate: float) -> NDArray:
    """Test the policy with each chance that a random move takes the place of its own."""
    lake = frozen_lake(success_rate, discount=1.0)
    intended = np.eye(lake.n_actions)[list(moves)]
    chances = []
    for noise in TASKS["frozenlake"].tests:
        noisy_policy = (1 - noise) * intended + noise / lake.n_actions
        chances.append(_chance_of_winning(lake, noisy_policy))
    return np.array(chances)


def _chance_of_winning(game: revi.MDP, policy: ArrayLike) -> float:
    # A win pays 1, so the chance of one is the undiscounted value over a game's length.
    return revi.evaluate(game, policy, horizon=GAME_LENGTH).start_value
