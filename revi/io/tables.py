"""Models as tables of outcomes and as logs of steps, and other tables about a model."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from revi import checks
from revi.draws import tally, to_outcomes
from revi.io import cells, files
from revi.io.columns import Columns
from revi.kernels.compiling import Bools, Floats, Ints
from revi.outcomes import Listing, Names, Outcomes, check_size, validate

_TRANSITION = ("state", "action", "next_state")


def read_table(
    source: Any, discount: float, terminal: Any, initial: Any, model: Any, **options: Any
) -> Outcomes:
    """Return the model of `MDP.from_table`."""
    checks.discount(discount)
    columns = _one_model(Columns(source, (*_TRANSITION, "probability", "reward"), **options), model)
    names, listing, only_ends = _outcomes(columns, columns.numbers("probability", 0))
    offered = np.diff(listing.start).reshape(len(names.states), -1) > 0
    is_terminal = _named(names, terminal) | (
        ~offered.any(axis=1) & (only_ends | ("idstatefrom" in columns.headers))
    )
    if (
        not listing.probability.all()
    ):  # Rows of probability 0 may only name an action that no state has.
        offered &= listing.by_pair(np.add, listing.probability).reshape(offered.shape).any(axis=0)
    return validate(
        listing,
        names,
        discount=discount,
        terminal=is_terminal,
        initial=_start(names, initial),
        available=offered,
    )


def read_log(
    source: Any, discount: float, terminal: Any, initial: Any, rewards: str, **options: Any
) -> Outcomes:
    """Return the model of `MDP.from_transitions`."""
    checks.discount(discount), checks.one_of("rewards", rewards, ("mean", "distinct"))
    columns = Columns(source, (*_TRANSITION, "reward"), **options)
    if "idoutcome" in columns.headers or "probability" in columns.headers:
        raise ValueError(
            "This table has probabilities, so it is a model and not a log. Use from_table (leave "
            "out --log), or remove that column."
        )
    counts = columns.numbers("count", 1) if "count" in columns else np.ones(len(columns))
    if "count" in columns and ((counts % 1 > 0) | (counts > 1e12)).any():
        columns.refuse(
            "count",
            np.argmax((counts % 1 > 0) | (counts > 1e12)),
            "It must be a whole number up to 1e12.",
        )
    names, steps, only_ends = _outcomes(columns, counts)
    draws, variance = tally(steps, len(names.states), average=rewards == "mean")
    never_left = np.diff(draws.start[:: len(names.actions)]) == 0
    is_terminal = _named(names, terminal) | (never_left & only_ends)
    return to_outcomes(
        draws,
        variance,
        names,
        "log",
        discount=discount,
        terminal=is_terminal,
        initial=_start(names, initial),
    )


def write_table(outcomes: Outcomes, path: Any) -> dict[str, Any]:
    """Return the columns of `MDP.to_table`, and save them if there is a path."""
    listing, (states, actions) = outcomes.listing, outcomes.names
    state, action = np.divmod(listing.pairs(), len(actions))
    ends, successor = np.divmod(listing.successor, len(states))
    # A terminal state gets a row that ends with nothing, and an unused action a row of no mass.
    last = np.flatnonzero(outcomes.terminal)
    unused = np.setdiff1d(np.arange(len(actions)), np.unique(action))
    somewhere = np.zeros(unused.size, int)
    used = np.full(last.size, action[0] if action.size else 0)
    columns: dict[str, Any] = {
        "state": [states[i] for i in np.r_[state, last, somewhere].tolist()],
        "action": [actions[i] for i in np.r_[action, used, unused].tolist()],
        "next_state": [states[i] for i in np.r_[successor, last, somewhere].tolist()],
        "probability": np.r_[listing.probability, np.ones(last.size), somewhere],
        "reward": np.r_[outcomes.rewards(), np.zeros(last.size), somewhere],
        "terminated": np.r_[ends, np.ones(last.size), somewhere] > 0,
    }
    if not columns["terminated"].any():
        del columns["terminated"]
    if path is not None:
        files.write_text(
            path, files.to_csv(columns, "\t" if Path(path).suffix.lower() == ".tsv" else ",")
        )
    return columns


def read_bounds(source: Any, names: Names, model: Any = None, **options: Any) -> list[Any]:
    """Return sparse `(S * A, S)` lower and upper bounds on each transition."""
    columns = _one_model(Columns(source, (*_TRANSITION, "lower", "upper"), **options), model)
    pair = columns.places("state", names.states).astype(np.int64) * len(
        names.actions
    ) + columns.places("action", names.actions)
    where = (pair, columns.places("next_state", names.states))
    shape = (check_size(names), len(names.states))
    return [
        sp.csr_array((columns.numbers(bound, 0), where), shape=shape)
        for bound in ("lower", "upper")
    ]


def read_distance(source: Any, names: Names, **options: Any) -> Floats:
    """Return the `(S, S)` distances in a table. One that is left out is the same as its reverse."""
    columns = Columns(source, ("state", "next_state", "distance"), **options)
    size = len(names.states)
    checks.fits("A distance between all states", size * size)
    origin, target = (columns.places(column, names.states) for column in ("state", "next_state"))
    distance = np.where(np.eye(size, dtype=bool), 0.0, np.nan)
    distance[target, origin] = given = columns.numbers("distance", 0)
    distance[origin, target] = given
    for row in np.flatnonzero(distance[origin, target] != given)[:1]:
        columns.refuse(
            "distance", row, "Another row gives these states another distance. Keep one."
        )
    for a, b in np.argwhere(np.isnan(distance))[:1]:
        raise ValueError(
            f"No distance is given between {names.states[a]!r} and {names.states[b]!r}. Add a row "
            "for it."
        )
    return distance


def read_policy(source: Any, outcomes: Outcomes, **options: Any) -> Floats:
    """Return the `(S, A)` probabilities in a table of `state, action` and maybe `probability`."""
    columns, names = Columns(source, ("state", "action"), **options), outcomes.names
    state, action = columns.places("state", names.states), columns.places("action", names.actions)
    policy = np.zeros((len(names.states), len(names.actions)))
    np.add.at(
        policy,
        (state, action),
        columns.numbers("probability", 0) if "probability" in columns else 1.0,
    )
    sums = policy.sum(axis=1)
    for bad in np.flatnonzero((abs(sums - 1) > 1e-6) & ~outcomes.terminal)[:1]:
        raise ValueError(
            f"The policy's actions in state {names.states[bad]!r} have probability "
            f"{sums[bad]:.12g} in all. Give each state one row, or several with a column of "
            "probabilities that sum to 1."
        )
    return policy


def _one_model(columns: Columns, model: Any) -> Columns:
    if "model" not in columns:
        if model is not None:
            raise ValueError(
                f"model is {model!r}, but the table has no column idoutcome to choose by. Leave "
                "it out."
            )
        return columns
    models, (number,) = columns.names("model")
    if model is None and len(models) == 1:
        return columns
    if model is None or cells.name_of(model) not in models:
        raise ValueError(
            f"The table holds {len(models)} models, which its column idoutcome numbers "
            f"{list(models[:10])}. Pick one with model= (--model)."
        )
    columns.keep(number == models.index(cells.name_of(model)))
    return columns


def _outcomes(columns: Columns, weight: Floats) -> tuple[Names, Listing, Bools]:
    """Return the names, the listing, and which states are entered only as an episode ends."""
    states, (state, successor) = columns.names("state", "next_state")
    actions, (action,) = columns.names("action")
    names, only_ends = Names(states, actions), np.zeros(len(states), bool)
    check_size(names)
    if "terminated" in columns:
        successor = successor + columns.flags("terminated") * np.int32(len(states))
        only_ends = np.bincount(successor, minlength=len(states))[: len(states)] == 0
    pair: Ints = state.astype(np.int64)
    pair *= len(actions)
    pair += action
    return (
        names,
        Listing.of_columns(names, pair, successor, weight, columns.numbers("reward")),
        only_ends,
    )


def _places(names: Names, option: str, given: Any) -> list[int]:
    place = {name: i for i, name in enumerate(names.states)}
    for name in given:
        if cells.name_of(name) not in place:
            raise ValueError(
                f"{option} names {name!r}, which is no state. The first are "
                f"{list(names.states[:8])}."
            )
    return [place[cells.name_of(name)] for name in given]


def _named(names: Names, terminal: Any) -> Bools:
    mask = np.zeros(len(names.states), bool)
    if terminal is not None:
        mask[
            _places(names, "terminal", [terminal] if np.isscalar(terminal) else list(terminal))
        ] = True
    return mask


def _start(names: Names, initial: Any) -> Any:
    initial = {initial: 1.0} if np.isscalar(initial) else initial
    if not isinstance(initial, Mapping):
        return initial
    weights = checks.finite("initial", list(initial.values()))
    return np.bincount(_places(names, "initial", initial), weights, len(names.states))
