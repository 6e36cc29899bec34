"""Stepping a Gymnasium environment from a chosen state."""

from __future__ import annotations

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from revi.io.gymnasium import bare, make, start_of


def describe(
    env_or_id: Any,
    *,
    states: Sequence[Any] | None = None,
    set_state: Callable[[Any, Any], None] | None = None,
    get_state: Callable[[Any, Any], Any] | None = None,
    initial: Any = None,
    **options: Any,
) -> dict[str, Any]:
    """Return the arguments of the `Simulator` for an environment."""
    env = copy.deepcopy(bare(make(env_or_id, options)))  # Bare, it has no time limit either.
    env.render_mode, name = None, type(env).__name__
    observation, _ = env.reset(seed=0)
    if (states is None) != (set_state is None):
        raise TypeError("Give both states= and set_state=, or neither.")
    start: Any
    if states is None and name == "BlackjackEnv":
        states, start = _blackjack_states()
        set_state, get_state = _deal, _see_hand
    elif states is None:
        space = env.observation_space
        is_numbered = hasattr(space, "start") and np.array_equal(getattr(env, "s", ()), observation)
        if not is_numbered or getattr(env, "fickle_passenger", False):
            raise ValueError(
                f"{name} has state beyond a numbered observation in env.s. Say how to set it, with "
                "states=, set_state= and get_state=."
            )
        states = range(int(space.start), int(space.start + space.n))
        set_state = _place
        start = start_of(env, states) if initial is None else None
    else:
        start = None
    if not hasattr(env.action_space, "start"):
        raise ValueError(f"{name}'s actions must be Discrete, not {env.action_space}.")
    actions = range(int(env.action_space.start), int(env.action_space.start + env.action_space.n))
    return {
        "sample": _Stepper(env, list(states), actions, set_state, get_state),
        "n_states": len(states),
        "n_actions": len(actions),
        "initial": start if initial is None else initial,
        "state_names": states,
        "action_names": actions,
    }


class _Stepper:
    def __init__(self, env: Any, states: list[Any], actions: range, set_state: Any, get_state: Any):
        self.env, self.states, self.actions = env, states, actions
        self.set_state, self.get_state = set_state, get_state
        self.number = {state: i for i, state in enumerate(states)}

    def __call__(
        self, state: int, action: int, n: int, rng: np.random.Generator
    ) -> tuple[Any, ...]:
        env, draws = copy.copy(self.env), []  # Threads may share a simulator.
        env.np_random = rng  # One stream for all draws: seeding each would make them the same.
        for _ in range(n):
            self.set_state(env, self.states[state])
            observation, reward, terminated, _, _ = env.step(self.actions[action])
            reached = self.get_state(env, observation) if self.get_state else observation
            if reached not in self.number and not terminated:
                raise ValueError(
                    f"From state {self.states[state]!r} the environment reached {reached!r}. Add "
                    "it to states=."
                )
            draws.append((self.number.get(reached, state), reward, terminated))
        return tuple(zip(*draws))


def _place(env: Any, state: int) -> None:
    env.s = state


def _blackjack_states() -> tuple[list[Any], Any]:
    """Return each (total, dealer's card, usable ace, natural), and its chance at the deal.

    A natural is added to the observation, because it pays differently from another 21.
    """
    from gymnasium.envs.toy_text.blackjack import deck, is_natural, sum_hand, usable_ace

    hands = [
        *((total, 0, 0) for total in range(4, 22)),
        *((total, 1, 0) for total in range(12, 22)),
        (21, 1, 1),
    ]
    states = [(total, card, ace, natural) for total, ace, natural in hands for card in range(1, 11)]
    deals = Counter(
        (sum_hand(hand), card, usable_ace(hand), int(is_natural(hand)))
        for card, *hand in itertools.product(deck, repeat=3)
    )
    return states, [deals[state] / len(deck) ** 3 for state in states]


def _deal(env: Any, state: tuple[int, int, int, int]) -> None:
    from gymnasium.envs.toy_text.blackjack import draw_card

    total, card, ace, natural = state
    if ace:
        env.player = [1, 5, 5] if total == 21 and not natural else [1, total - 11]
    else:
        env.player = [10, 9, 2] if total == 21 else [total // 2, total - total // 2]
    env.dealer = [card, draw_card(env.np_random)]


def _see_hand(env: Any, observation: tuple[int, int, int]) -> tuple[int, ...]:
    return (*observation, int(sorted(env.player) == [1, 10]))
