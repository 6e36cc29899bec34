"""Models as tables of outcomes, and other tables about a model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from revi import checks
from revi.array_types import Bools, Floats
from revi.io import files, steps
from revi.io.columns import Columns
from revi.io.headers import NAMING, Layout, bare
from revi.outcomes.arguments import arrival_rewards, initial_distribution, terminal_mask
from revi.outcomes.listing import Listing, check_size
from revi.outcomes.names import Names, name_of
from revi.outcomes.validation import Outcomes, validate

_MODEL = Layout(
    (*NAMING, "probability", "reward"),
    (*steps.ENDS, "model", "lower", "upper", "initial", "arrival_reward", "listed"),
)
_BOUNDS = Layout((*NAMING, "lower", "upper"), ("model",), shares=_MODEL.roles)
_DISTANCE = Layout(("state", "next_state", "distance"))
_POLICY = Layout(("state", "action"), ("probability",))


def read_table(
    source: Any,
    *,
    discount: float,
    terminal: Any,
    initial: Any,
    arrival: Any,
    model: Any,
    states: Any,
    actions: Any,
    **reading: Any,
) -> Outcomes:
    """Return the model of `MDP.from_table`."""
    checks.discount(discount)
    columns = _one_model(Columns(source, _MODEL, **reading), model)
    columns.log_ignored()
    rows = steps.read(columns, states, actions)
    names, n_states = rows.names, len(rows.names.states)
    listing, unlisted = _listings(columns, rows)

    offered = np.diff(listing.start).reshape(n_states, -1) > 0
    is_craams = bare(columns.headers["state"]) == "idstatefrom"
    is_terminal = terminal_mask(terminal, names)
    is_terminal |= ~offered.any(axis=1) & (is_craams or rows.only_ended_in())
    if not listing.probability.all():
        # Rows of probability 0 may stand alone only to name an action that no state has.
        offered &= listing.by_pair(np.add, listing.probability).reshape(offered.shape).any(axis=0)

    start = initial
    if start is None and "initial" in columns:
        start = columns.by_state("initial", rows.state, n_states)
        if set(start) == {0, 1}:  # The states where episodes may start are flagged.
            start /= start.sum()
    arrival = arrival_rewards(arrival, names)
    if "arrival_reward" in columns:
        arrival += columns.by_state("arrival_reward", rows.state, n_states)
    return validate(
        listing,
        names,
        discount=discount,
        terminal=is_terminal,
        initial=start,
        available=offered,
        arrival=arrival,
        unlisted=unlisted,
        assumed=_assumed(columns, rows),
    )


def _listings(columns: Columns, rows: steps.Steps) -> tuple[Listing, Listing | None]:
    """Return the outcomes, and the rows that only give a move's reward."""
    probability = columns.numbers("probability", 0)
    parts: list[Any] = [rows.pair, rows.successor, probability, columns.numbers("reward")]
    if "listed" not in columns:
        return Listing.of_columns(rows.names, *parts), None
    is_listed = columns.flags("listed") | (probability > 0)
    return (
        Listing.of_columns(rows.names, *(part[is_listed] for part in parts)),
        Listing.of_columns(rows.names, *(part[~is_listed] for part in parts)),
    )


def _assumed(columns: Columns, rows: steps.Steps) -> Bools | None:
    """Return the pairs with an outcome that is not listed, as a log's unexplored states have."""
    if "listed" not in columns:
        return None
    is_assumed = ~columns.flags("listed") & (columns.numbers("probability") > 0)
    return np.bincount(rows.pair[is_assumed], minlength=check_size(rows.names)) > 0


def write_table(outcomes: Outcomes, path: Any) -> dict[str, Any]:
    """Return the columns of `MDP.to_table`, and save them if there is a path."""
    states, actions = outcomes.names
    listings = [outcomes.listed()]
    if outcomes.given.unlisted is not None:
        listings.append(outcomes.given.unlisted)
    parts = [(each.pairs(), each.successor, each.probability, each.rewards()) for each in listings]

    # A terminal state gets a row that ends with nothing, and an unused action a row of no mass.
    is_used = np.bincount(listings[0].pairs() % len(actions), minlength=len(actions)) > 0
    last = np.flatnonzero(outcomes.terminal)
    last_pairs = last * len(actions) + is_used.argmax()
    parts.append((last_pairs, last + len(states), np.ones(last.size), np.zeros(last.size)))
    unused = np.flatnonzero(~is_used)
    parts.append((unused, 0 * unused, np.zeros(unused.size), np.zeros(unused.size)))

    pair, successor, probability, reward = map(np.concatenate, zip(*parts))
    state, action = np.divmod(pair, len(actions))
    ends, successor = np.divmod(successor, len(states))
    columns: dict[str, Any] = {
        "state": [states[i] for i in state.tolist()],
        "action": [actions[i] for i in action.tolist()],
        "next_state": [states[i] for i in successor.tolist()],
        "probability": probability,
        "reward": reward,
    }
    if ends.any():
        columns["terminated"] = ends > 0
    if not np.array_equal(
        outcomes.initial, initial_distribution(None, outcomes.names, outcomes.terminal)
    ):
        columns["initial"] = outcomes.initial[state]
    if outcomes.given.arrival.any():
        columns["arrival_reward"] = outcomes.given.arrival[state]
    is_listed = np.ones(pair.size, bool)
    n_listed = listings[0].successor.size
    if outcomes.given.assumed is not None:
        is_listed[:n_listed] = ~outcomes.given.assumed[pair[:n_listed]]
    if outcomes.given.unlisted is not None:
        is_listed[n_listed:][: outcomes.given.unlisted.successor.size] = False
    if not is_listed.all():
        columns["listed"] = is_listed
    if path is not None:
        delimiter = "\t" if Path(path).suffix.lower() == ".tsv" else ","
        files.write_text(path, files.to_csv(columns, delimiter))
    return columns


def read_bounds(source: Any, names: Names, model: Any = None, **reading: Any) -> list[Any]:
    """Return sparse `(S * A, S)` lower and upper bounds on each transition."""
    columns = _one_model(Columns(source, _BOUNDS, **reading), model)
    state = columns.places("state", names.states).astype(np.int64)
    pair = state * len(names.actions) + columns.places("action", names.actions)
    where = (pair, columns.places("next_state", names.states))
    shape = (check_size(names), len(names.states))
    return [
        sp.csr_array((columns.numbers(bound, 0), where), shape=shape)
        for bound in ("lower", "upper")
    ]


def read_distance(source: Any, names: Names, **reading: Any) -> Floats:
    """Return the `(S, S)` distances in a table. One that is left out is the same as its reverse."""
    columns = Columns(source, _DISTANCE, **reading)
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


def read_policy(source: Any, outcomes: Outcomes, **reading: Any) -> Floats:
    """Return the `(S, A)` probabilities in a table of `state, action` and maybe `probability`."""
    columns, names = Columns(source, _POLICY, **reading), outcomes.names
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
    if model is None or name_of(model) not in models:
        raise ValueError(
            f"The table holds {len(models)} models, which its column idoutcome numbers "
            f"{list(models[:10])}. Pick one with model= (--model)."
        )
    columns.keep(number == models.index(name_of(model)))
    return columns
