"""Stepping a Gymnasium environment from a chosen state."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from revi.io.gymnasium import bare, first_observation, make, start_of
from revi.outcomes.arguments import Start
from revi.outcomes.names import Name

if TYPE_CHECKING:
    from gymnasium import Env

SetState = Callable[[Any, Any], None]  # Takes an environment and a state.
GetState = Callable[[Any, Any], Name]  # Takes an environment and its observation.


class StateAccess(NamedTuple):
    """An environment's states, and how to put it in one and read it back."""

    states: Sequence[Name]
    set_state: SetState
    get_state: GetState | None  # None where the observation is the state.


class Stepper:
    """A simulator's `sample`, which steps an environment once for each draw."""

    def __init__(self, env: Env, access: StateAccess, initial: Start | None) -> None:
        self.env = env
        self.states = access.states
        self.actions = _actions_of(env)
        self.initial = initial
        self.set_state = access.set_state
        self.get_state = access.get_state
        self._listed_states = list(access.states)
        self._number_of = {state: number for number, state in enumerate(access.states)}

    def __call__(
        self, state: int, action: int, n: int, rng: np.random.Generator
    ) -> tuple[list[int], list[Any], list[bool]]:
        env = copy.copy(self.env)  # Threads may share a simulator.
        env.np_random = rng  # One stream for all draws: seeding each would make them the same.
        name = self._listed_states[state]
        successors, rewards, ends = [], [], []
        for _ in range(n):
            self.set_state(env, name)
            observation, reward, terminated, _, _ = env.step(self.actions[action])
            reached = self.get_state(env, observation) if self.get_state else observation
            if reached not in self._number_of and not terminated:
                raise ValueError(
                    f"From state {name!r} the environment reached {reached!r}. Add it to states=."
                )
            successors.append(self._number_of.get(reached, state))
            rewards.append(reward)
            ends.append(terminated)
        return successors, rewards, ends


def stepper_for(
    env_or_id: Env | str,
    *,
    states: Sequence[Name] | None = None,
    set_state: SetState | None = None,
    get_state: GetState | None = None,
    initial: Start | None = None,
    **options: Any,
) -> Stepper:
    """Return what steps a copy of an environment. `options` go to ``gymnasium.make``."""
    env = copy.deepcopy(bare(make(env_or_id, options)))  # Bare, it has no time limit either.
    env.render_mode = None
    observation = first_observation(env, seed=0)
    if states is not None and set_state is not None:
        return Stepper(env, StateAccess(states, set_state, get_state), initial)
    if states is not None or set_state is not None:
        raise TypeError("Give both states= and set_state=, or neither.")

    if type(env).__name__ == "BlackjackEnv":
        from revi.io import blackjack  # Late, since it imports Gymnasium.

        access = StateAccess(blackjack.states(), blackjack.set_state, blackjack.get_state)
        if initial is None:
            initial = blackjack.chances_at_the_deal()
    else:
        numbers = _numbered_states(env, observation)
        access = StateAccess(numbers, _set_number, get_state)
        if initial is None:
            initial = start_of(env, numbers)
    return Stepper(env, access, initial)


def _numbered_states(env: Env, observation: Any) -> range:
    """Return the states of an environment that keeps its observation in `env.s`."""
    space = env.observation_space
    is_numbered = hasattr(space, "start") and np.array_equal(getattr(env, "s", ()), observation)
    if not is_numbered or getattr(env, "fickle_passenger", False):
        raise ValueError(
            f"{type(env).__name__} has state beyond a numbered observation in env.s. Say how to "
            "set it, with states=, set_state= and get_state=."
        )
    return _members(space)


def _actions_of(env: Env) -> range:
    space = env.action_space
    if not hasattr(space, "start"):
        raise ValueError(f"{type(env).__name__}'s actions must be Discrete, not {space}.")
    return _members(space)


def _members(discrete_space: Any) -> range:
    first = int(discrete_space.start)
    return range(first, first + int(discrete_space.n))


def _set_number(env: Any, state: int) -> None:
    env.s = state
