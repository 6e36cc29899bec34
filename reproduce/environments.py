"""The paper's two tasks, and the exact share of test games that a policy wins."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import revi
from reproduce.protocols import GAME_LENGTH, TASKS, Settings

GOAL = 100


@functools.cache
def gambler(heads: float = 0.6, discount: float = 1.0) -> revi.MDP:
    """Return the gambler's problem. An action is the stake, from 1 to what is held or needed."""
    capital, stake = np.indices((GOAL + 1, GOAL // 2 + 1))
    available = (stake >= 1) & (stake <= np.minimum(capital, GOAL - capital))
    capital, stake = capital[available], stake[available]
    P, R = np.zeros((2, *available.shape, GOAL + 1))
    P[capital, stake, capital + stake], P[capital, stake, capital - stake] = heads, 1 - heads
    R[..., GOAL] = 1.0
    starts = np.isin(np.arange(GOAL + 1), range(1, GOAL - 1))
    return revi.MDP.from_arrays(
        P,
        R,
        discount=discount,
        terminal=[0, GOAL],
        available=available,
        initial=starts / starts.sum(),
    )


@functools.cache
def frozen_lake(success_rate: float = 0.4, discount: float = 0.998) -> revi.MDP:
    """Return FrozenLake8x8, where the two side moves share what the intended one leaves."""
    return revi.MDP.from_gymnasium("FrozenLake8x8-v1", discount=discount, success_rate=success_rate)


def training_model(settings: Settings) -> revi.MDP:
    """Return the model that policies are learned on."""
    make = gambler if settings.environment == "gambler" else frozen_lake
    return make(settings.training, TASKS[settings.environment].discount)


def wins(settings: Settings, policy: Any) -> Any:
    """Return the chance of winning a game at each of the task's test parameters."""
    return _wins(settings.environment, settings.testing, tuple(policy.tolist()))


@functools.cache
def _wins(environment: str, success_rate: float, actions: tuple[int, ...]) -> Any:
    # A win pays 1, so the chance of one is the undiscounted value over a game's length.
    tests = TASKS[environment].tests
    if environment == "gambler":
        games: list[Any] = [(gambler(heads), actions) for heads in tests]
    else:
        chosen = np.eye(4)[list(actions)]
        games = [
            (frozen_lake(success_rate, 1.0), (1 - noise) * chosen + noise / 4) for noise in tests
        ]
    return np.array(
        [revi.evaluate(mdp, policy, horizon=GAME_LENGTH).start_value for mdp, policy in games]
    )
