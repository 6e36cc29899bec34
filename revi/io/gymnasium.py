"""Models from the transition tables of Gymnasium environments."""

from __future__ import annotations

import copy
import warnings
from typing import Any

import numpy as np

from revi.array_types import Floats
from revi.outcomes.listing import Listing
from revi.outcomes.names import Names
from revi.outcomes.validation import Outcomes, validate

# Wrappers that leave rewards, actions, observations and endings as they are.
_TRANSPARENT = {
    "HumanRendering", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics",
    "RecordVideo", "RenderCollection", "TimeLimit",
}  # fmt: skip
_RESETS = 1000


def make(env_or_id: Any, options: dict[str, Any]) -> Any:
    """Return the environment that an argument stands for."""
    import gymnasium

    if isinstance(env_or_id, gymnasium.Env):
        if options:
            raise TypeError(
                f"Options such as {next(iter(options))}= go with an id, not an environment."
            )
        return env_or_id
    if not isinstance(env_or_id, str):
        raise TypeError(f"Give a Gymnasium environment or its id, not {env_or_id!r}.")
    try:
        return gymnasium.make(env_or_id, **options)
    except (gymnasium.error.Error, ImportError) as error:
        raise ValueError(f"Gymnasium cannot make {env_or_id!r}: {error}") from None


def bare(env: Any) -> Any:
    """Return the environment inside wrappers that change nothing of the model."""
    while env is not env.unwrapped:
        kind = type(env)
        if kind.__name__ not in _TRANSPARENT or not kind.__module__.startswith("gymnasium."):
            raise ValueError(
                f"The wrapper {kind.__name__} may change rewards, actions or observations, and the "
                "environment inside it knows nothing of that. Pass env.unwrapped to ignore it, or "
                "describe the wrapped environment with a revi.Simulator."
            )
        env = env.env
    return env


def start_of(env: Any, states: range) -> Floats | None:
    """Return where an environment with numbered observations starts, if it says or shows that."""
    if hasattr(env, "initial_state_distrib"):
        return np.asarray(env.initial_state_distrib)
    env = copy.deepcopy(env)
    env.render_mode = None
    try:
        seen = [states.index(env.reset(seed=seed)[0]) for seed in range(_RESETS)]
    except (NotImplementedError, TypeError, ValueError):  # It is only a table.
        return None
    if len(set(seen)) > 1:
        warnings.warn(
            f"{type(env).__name__} starts at random and has no initial_state_distrib, so its start "
            f"is estimated from {_RESETS} resets. Give the exact one with initial=.",
            stacklevel=4,
        )
    return np.bincount(seen, minlength=len(states)) / _RESETS


def read(
    env_or_id: Any, options: dict[str, Any], *, discount: float, initial: Any, arrival: Any
) -> Outcomes:
    """Return the model of `MDP.from_gymnasium`."""
    env = bare(make(env_or_id, options))
    name, spaces = type(env).__name__, (env.observation_space, env.action_space)
    if not hasattr(env, "P") or not all(hasattr(space, "start") for space in spaces):
        raise ValueError(
            f"{name} has no transition table over discrete states. "
            "Sample it with revi.Simulator.from_gymnasium."
        )
    if getattr(env, "fickle_passenger", False):
        raise ValueError(
            "With fickle_passenger=True, Taxi's table does not describe it: the passenger's change "
            "of mind is in step(), and hidden from the observation. Describe it with a "
            "revi.Simulator whose state says whether that change is still to come."
        )
    if any(space.start for space in spaces):
        raise ValueError(f"{name} must number its states and actions from 0, and has {spaces}.")
    n_states, n_actions = (int(space.n) for space in spaces)
    names = Names.numbered(n_states, n_actions)
    rows = []
    for pair in range(n_states * n_actions):
        try:
            for probability, successor, reward, ends in env.P[pair // n_actions][pair % n_actions]:
                successor = names.states.index(int(successor) if successor % 1 == 0 else successor)
                rows.append(
                    (pair, successor + n_states * bool(ends), float(probability), float(reward))
                )
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"{name}'s table for {names.of_pair(pair)} must list (probability, next state from "
                f"0 to {n_states - 1}, reward, terminated): {error!r}."
            ) from None
    pairs, successors, probabilities, rewards = np.array(rows).reshape(-1, 4).T
    listing = Listing.of_columns(
        names, pairs.astype(int), successors.astype(int), probabilities, rewards
    )
    initial = start_of(env, range(n_states)) if initial is None else initial
    return validate(listing, names, discount=discount, initial=initial, arrival=arrival)
