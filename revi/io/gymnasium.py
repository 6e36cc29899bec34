"""Models from the transition tables of Gymnasium environments."""

from __future__ import annotations

import copy
import inspect
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from revi.array_types import Floats
from revi.outcomes.arguments import ByState, Start
from revi.outcomes.listing import Listing
from revi.outcomes.names import Names
from revi.outcomes.validation import Outcomes, validate

if TYPE_CHECKING:
    from gymnasium import Env

# Wrappers that leave rewards, actions, observations and endings as they are.
_TRANSPARENT = {
    "HumanRendering", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics",
    "RecordVideo", "RenderCollection", "TimeLimit",
}  # fmt: skip
_RESETS = 1000  # They show a random start to about 0.03, in a fraction of a second.


def make(env_or_id: Env | str, options: dict[str, Any]) -> Env:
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


def bare(env: Any) -> Env:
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


def first_observation(env: Any, seed: int) -> Any:
    """Reset an environment, in Gymnasium's style or in old Gym's, and return its observation."""
    takes_a_seed = bool(inspect.signature(env.reset).parameters)
    result = env.reset(seed=seed) if takes_a_seed else env.reset()
    has_info = isinstance(result, tuple) and len(result) == 2 and not np.isscalar(result[1])
    return result[0] if has_info else result


def start_of(env: Env, states: range) -> Floats | None:
    """Return where an environment with numbered observations starts, if it says or shows that."""
    if hasattr(env, "initial_state_distrib"):
        return np.asarray(env.initial_state_distrib)
    name = type(env).__name__
    env = copy.deepcopy(env)
    env.render_mode = None
    try:
        observations = [first_observation(env, seed) for seed in range(_RESETS)]
        if observations[0] is None:  # It is only a table, with the reset of the base class.
            return None
        seen = [states.index(observation) for observation in observations]
    except NotImplementedError:
        return None
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name}.reset(seed=) must give a state from {states[0]} to {states[-1]}: {error}. "
            "Mend it, or say where episodes start with initial=."
        ) from None
    if len(set(seen)) > 1:
        warnings.warn(
            f"{name} starts at random and has no initial_state_distrib, so its start is estimated "
            f"from {_RESETS} resets. Give the exact one with initial=.",
            stacklevel=4,
        )
    return np.bincount(seen, minlength=len(states)) / _RESETS


def read(
    env_or_id: Env | str,
    options: dict[str, Any],
    *,
    discount: float,
    initial: Start | None,
    arrival: ByState | None,
) -> Outcomes:
    """Return the model of `MDP.from_gymnasium`."""
    env = bare(make(env_or_id, options))
    names = _names_of_table(env)
    listing = _listing(env, names)
    if initial is None:
        initial = start_of(env, range(len(names.states)))
    return validate(listing, names, discount=discount, initial=initial, arrival=arrival)


def _names_of_table(env: Any) -> Names:
    """Return the states and actions of an environment, if a table describes it."""
    name = type(env).__name__
    spaces = (env.observation_space, env.action_space)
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
    return Names.numbered(int(env.observation_space.n), int(env.action_space.n))


def _listing(env: Any, names: Names) -> Listing:
    n_states, n_actions = len(names.states), len(names.actions)
    rows = []
    for pair in range(n_states * n_actions):
        state, action = divmod(pair, n_actions)
        try:
            for probability, reached, reward, ends in env.P[state][action]:
                # A range finds an int at once, and searches for any other number.
                successor = names.states.index(int(reached) if reached % 1 == 0 else reached)
                if ends:
                    successor += n_states
                rows.append((pair, successor, float(probability), float(reward)))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"{type(env).__name__}'s table for {names.of_pair(pair)} must list (probability, "
                f"next state from 0 to {n_states - 1}, reward, terminated): {error!r}."
            ) from None
    pairs, successors, probabilities, rewards = np.array(rows).reshape(-1, 4).T
    return Listing.of_columns(
        names, pairs.astype(int), successors.astype(int), probabilities, rewards
    )
