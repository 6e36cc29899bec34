"""The paper's two tasks, as models."""

from __future__ import annotations

import functools

import numpy as np

import revi
from reproduce.protocols import Settings

GOAL = 100  # The capital at which the gambler has won.


@functools.cache
def gambler(heads: float = 0.6, discount: float = 1.0) -> revi.MDP:
    """Return the gambler's problem. An action is the stake, from 1 to what is held or needed."""
    n_states = GOAL + 1
    n_actions = GOAL // 2 + 1
    available = np.zeros((n_states, n_actions), dtype=bool)
    P = np.zeros((n_states, n_actions, n_states))
    for capital in range(1, GOAL):
        largest_stake = min(capital, GOAL - capital)
        for stake in range(1, largest_stake + 1):
            available[capital, stake] = True
            P[capital, stake, capital + stake] = heads
            P[capital, stake, capital - stake] = 1 - heads

    R = np.zeros_like(P)
    R[:, :, GOAL] = 1.0

    is_start = np.zeros(n_states, dtype=bool)
    is_start[1 : GOAL - 1] = True  # A game starts with 1 to 98.
    return revi.MDP.from_arrays(
        P,
        R,
        discount=discount,
        terminal=[0, GOAL],
        available=available,
        initial=is_start / is_start.sum(),
    )


@functools.cache
def frozen_lake(success_rate: float = 0.4, discount: float = 0.998) -> revi.MDP:
    """Return FrozenLake8x8, where the two side moves share what the intended one leaves."""
    return revi.MDP.from_gymnasium("FrozenLake8x8-v1", discount=discount, success_rate=success_rate)


def training_model(settings: Settings) -> revi.MDP:
    """Return the model that policies are learned on."""
    if settings.environment == "gambler":
        return gambler(settings.training_chance, settings.task.discount)
    return frozen_lake(settings.training_chance, settings.task.discount)
