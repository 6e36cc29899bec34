"""Arguments that say something of each state. Every constructor reads them here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, Floats
from revi.outcomes.names import NAMES_SHOWN, NOT_FOUND, Name, Names, places_among, spelling

MAX_REWARD = 1e280  # Leaves room for values up to 1e16 times as large, and their differences.

ByState: TypeAlias = ArrayLike | Mapping[Any, float]  # `(S,)`, or a dict or Series by name.
Start: TypeAlias = Name | ByState
States: TypeAlias = Name | Iterable[Name] | ArrayLike  # One name, several, or `(S,)` booleans.
Labels: TypeAlias = tuple[list[Name], ...]  # Of each axis of a pandas object.


def terminal_mask(terminal: States | None, names: Names) -> Bools:
    """Return which states are terminal, from their names or from a mask."""
    n_states = len(names.states)
    mask = np.zeros(n_states, bool)
    if terminal is None:
        return mask
    given = _as_array(terminal, names)
    if given.dtype == bool and not _are_names_of_booleans(given, names):
        flags = terminal if _is_pandas(terminal) else given
        return by_state("terminal, as booleans,", flags, names) > 0
    if given.size == n_states > 2 and all(state in (0, 1) for state in given.flat):
        raise ValueError(
            f"terminal has a 0 or a 1 for each of the {n_states} states. It takes states, not a "
            "mask of numbers: give a mask as booleans, or each state once."
        )
    if names.has_numbered_states and given.dtype.kind in "iuf":
        states = given.ravel()
        is_state = (states >= 0) & (states < n_states) & (states == np.floor(states))
        checks.require("terminal", states, is_state, f"a state number from 0 to {n_states - 1}")
        mask[states.astype(int)] = True
    else:
        mask[_places("terminal", given.ravel().tolist(), names)] = True
    return mask


def terminal_by_name_or_number(terminal: States | None, names: Names) -> Bools:
    """Return `terminal_mask` for a simulator, whose states have numbers beside their names."""
    if terminal is None or names.has_numbered_states:
        return terminal_mask(terminal, names)
    given = _as_array(terminal, names)
    if given.dtype.kind not in "iuf":
        return terminal_mask(terminal, names)
    numbered = Names.numbered(len(names.states), len(names.actions))
    if NOT_FOUND in places_among(names.states, given.flat):
        return terminal_mask(given, numbered)
    by_name = terminal_mask(given, names)
    are_numbers = np.isin(given, np.arange(len(names.states))).all()
    if are_numbers and not np.array_equal(by_name, terminal_mask(given, numbered)):
        raise ValueError(
            f"terminal is {given.tolist()}, which means some states as numbers and others as "
            "state_names. Give a mask of booleans, one for each state."
        )
    return by_name


def initial_distribution(initial: Start | None, names: Names, is_terminal: Bools) -> Floats:
    """Return the checked start, which by default is uniform over the states that go on."""
    if initial is None:
        may_start = ~is_terminal | is_terminal.all()
        return np.asarray(may_start / may_start.sum())
    has_tuple_names = any(isinstance(name, tuple) for name in (names.states[0], names.states[-1]))
    if _is_one_name(initial, names) or (has_tuple_names and isinstance(initial, tuple)):
        initial = {initial: 1.0}
    return checks.distributions("initial", by_state("initial", initial, names))


def arrival_rewards(arrival: ByState | None, names: Names) -> Floats:
    """Return the checked `(S,)` rewards for entering each state."""
    if arrival is None:
        return np.zeros(len(names.states))
    rewards = by_state("arrival", arrival, names)
    limit = f"of size at most {MAX_REWARD:g}"
    checks.require("arrival", rewards, np.abs(rewards) <= MAX_REWARD, limit)
    return rewards


def availability(available: ArrayLike | None, names: Names) -> Bools:
    """Return a checked `(S, A)` mask of the available actions, which by default are all."""
    shape = (len(names.states), len(names.actions))
    if available is None:
        return np.ones(shape, bool)
    check_order("available", labels_of(available), names)
    mask = checks.finite("available", available, shape)
    checks.require("available", mask, (mask == 0) | (mask == 1), "True or False")
    return mask > 0


def by_state(option: str, given: Any, names: Names) -> Floats:
    """Return `(S,)` numbers from an array, or from a dict or a pandas Series by name."""
    n_states = len(names.states)
    if not _is_by_name(given, names):
        return checks.finite(option, given, (n_states,))
    places = _places(option, list(given.keys()), names)
    for place, times in Counter(places).items():
        if times > 1:
            raise ValueError(
                f"{option} names the state {names.states[place]!r} {times} times. Give it once."
            )
    numbers = np.zeros(n_states)
    numbers[places] = checks.finite(option, [number for _, number in given.items()], (len(places),))
    return numbers


def labels_of(given: Any) -> Labels:
    """Return the labels of a pandas Series or DataFrame. Anything else has none."""
    if not _is_pandas(given):
        return ()
    return tuple(list(axis) for axis in given.axes)


def check_order(option: str, labels: Labels, axes: Iterable[Sequence[Name]]) -> None:
    """Refuse input that is read by position, where its labels are the names in another order.

    `axes` has the names along each axis. A model's `Names` are those of an `(S, A)` array.
    """
    for given, names in zip(labels, axes):
        places = places_among(names, given)
        in_order = list(range(len(names)))
        if places != in_order and sorted(places) == in_order:
            raise ValueError(
                f"{option} is labelled {given[:NAMES_SHOWN]}, and the model's order is "
                f"{list(names[:NAMES_SHOWN])}. It is read by position, so reindex it by the "
                "model's state_names and action_names."
            )


def _is_pandas(given: object) -> bool:
    return hasattr(given, "iloc")  # Importing pandas to ask would be slow.


def _is_by_name(given: Any, names: Names) -> bool:
    """Say whether an argument is matched by its keys, and not read by position."""
    if not _is_pandas(given):
        return hasattr(given, "keys")
    if given.ndim != 1:
        return False
    labels = list(given.index)
    is_name = [place != NOT_FOUND for place in places_among(names.states, labels)]
    if all(is_name):
        return True
    is_default_index = labels == list(range(len(names.states)))
    has_names_of_its_own = names.has_numbered_states and not any(is_name)
    return not (is_default_index or has_names_of_its_own)


def _is_one_name(given: object, names: Names) -> bool:
    """Say whether an argument is a number, a text, or a tuple that names a state."""
    if not isinstance(given, tuple):
        return bool(np.isscalar(given))
    return not names.has_numbered_states and NOT_FOUND not in places_among(names.states, [given])


def _are_names_of_booleans(given: Bools, names: Names) -> bool:
    """Say whether booleans are no mask, but states that are called True or False."""
    return given.size != len(names.states) and NOT_FOUND not in places_among(names.states, given)


def _as_array(terminal: Any, names: Names) -> np.ndarray:
    """Return `terminal=` as an array of booleans, of numbers, or of other names."""
    if isinstance(terminal, Mapping):
        raise TypeError(
            f"terminal must be a list of states or a mask of booleans, not the dict "
            f"{terminal!r:.80}. Rewards for entering a state go in arrival=."
        )
    checks.unmasked("terminal", terminal)
    if hasattr(terminal, "dtype") and np.asarray(terminal).dtype.kind in "biuf":
        is_rows_of_names = np.ndim(terminal) > 1 and not names.has_numbered_states
        if not is_rows_of_names:
            return np.atleast_1d(terminal)
    if _is_one_name(terminal, names) or not isinstance(terminal, Iterable):
        terminal = [terminal]
    listed = [tuple(name) if isinstance(name, list | np.ndarray) else name for name in terminal]
    is_numeric = all(isinstance(name, int | float | np.number | np.bool_) for name in listed)
    is_nested = names.has_numbered_states and all(isinstance(name, tuple) for name in listed)
    if is_numeric or is_nested:  # np.nonzero nests its numbers.
        return np.array(listed)
    return np.fromiter(listed, object)


def _places(option: str, wanted: list[Name], names: Names) -> list[int]:
    """Return the numbers of the states that an option names."""
    if not wanted:
        return []
    places = places_among(names.states, wanted)
    for index, name in enumerate(wanted):
        if places[index] == NOT_FOUND and isinstance(name, str) and "," in name:
            # The command line has only text, so there 0,0 is the tuple (0, 0).
            parts = tuple(name.strip("() ").split(","))
            places[index] = places_among(names.states, [spelling(parts)])[0]
        if places[index] == NOT_FOUND:
            raise ValueError(
                f"{option} names {name!r}, which is no state. The first are "
                f"{list(names.states[:NAMES_SHOWN])}."
            )
    return places
