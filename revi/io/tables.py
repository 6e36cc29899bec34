"""Models as tables with a row for each outcome."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from revi import checks
from revi.array_types import Bools, Floats
from revi.io import steps
from revi.io.columns import Columns
from revi.io.headers import NAMING, Layout, bare
from revi.io.options import Choice, Source, TableOptions
from revi.outcomes.arguments import arrival_rewards, terminal_mask
from revi.outcomes.listing import Listing, check_size
from revi.outcomes.names import NAMES_SHOWN, Name, Names, name_of
from revi.outcomes.validation import Outcomes, validate

_MODEL = Layout(
    (*NAMING, "probability", "reward"),
    (*steps.ENDS, "model", "lower", "upper", "initial", "arrival_reward", "listed"),
)
_BOUNDS = Layout((*NAMING, "lower", "upper"), ("model",), shares=_MODEL.roles)


def read_table(source: Source, options: TableOptions, model: Name | None) -> Outcomes:
    """Return the model of `MDP.from_table`."""
    checks.discount(options.discount)
    columns = Columns(source, _MODEL, options.columns, options.encoding, options.keep_case)
    _keep_one_model(columns, model)
    columns.log_ignored()
    rows = steps.read(columns, options)
    names = rows.names
    n_states = len(names.states)
    listing, unlisted = _listings(columns, rows)

    offered = np.diff(listing.start).reshape(n_states, -1) > 0
    is_terminal = terminal_mask(options.terminal, names)
    has_no_action = ~offered.any(axis=1)
    if bare(columns.headers["state"]) == "idstatefrom":  # So CRAAM marks a terminal state.
        is_terminal |= has_no_action
    else:
        is_terminal |= has_no_action & rows.only_ended_in()
    if not listing.probability.all():
        # Rows of probability 0 may stand alone only to name an action that no state has.
        mass = listing.by_pair(np.add, listing.probability).reshape(offered.shape)
        offered &= mass.any(axis=0)

    arrival = arrival_rewards(options.arrival, names)
    if "arrival_reward" in columns:
        arrival += columns.by_state("arrival_reward", rows.state, n_states)
    return validate(
        listing,
        names,
        discount=options.discount,
        terminal=is_terminal,
        initial=_start(columns, rows) if options.initial is None else options.initial,
        available=offered,
        arrival=arrival,
        unlisted=unlisted,
        assumed=_assumed(columns, rows),
    )


def _start(columns: Columns, rows: steps.Steps) -> Floats | None:
    if "initial" not in columns:
        return None
    start = columns.by_state("initial", rows.state, len(rows.names.states))
    are_flags = set(start) == {0, 1}  # They mark the states where episodes may start.
    return start / start.sum() if are_flags else start


def _listings(columns: Columns, rows: steps.Steps) -> tuple[Listing, Listing | None]:
    """Return the outcomes, and the rows that only give a move's reward."""
    probability = columns.numbers("probability", least=0)
    reward = columns.numbers("reward")
    if "listed" not in columns:
        return Listing.of_columns(rows.names, rows.pair, rows.successor, probability, reward), None
    is_listed = columns.flags("listed") | (probability > 0)
    listed, unlisted = (
        Listing.of_columns(
            rows.names, rows.pair[keep], rows.successor[keep], probability[keep], reward[keep]
        )
        for keep in (is_listed, ~is_listed)
    )
    return listed, unlisted


def _assumed(columns: Columns, rows: steps.Steps) -> Bools | None:
    """Return the pairs with an outcome that is not listed, as a log's unexplored states have."""
    if "listed" not in columns:
        return None
    is_assumed = ~columns.flags("listed") & (columns.numbers("probability") > 0)
    return np.bincount(rows.pair[is_assumed], minlength=check_size(rows.names)) > 0


def read_bounds(
    source: Source,
    names: Names,
    model: Name | None = None,
    columns: Choice | None = None,
    encoding: str = "utf-8",
    keep_case: bool = False,
) -> tuple[sp.csr_array, sp.csr_array]:
    """Return sparse `(S * A, S)` lower and upper bounds on each transition."""
    table = Columns(source, _BOUNDS, columns, encoding, keep_case)
    _keep_one_model(table, model)
    state = table.places("state", names.states).astype(np.int64)
    pair = state * len(names.actions) + table.places("action", names.actions)
    where = (pair, table.places("next_state", names.states))
    shape = (check_size(names), len(names.states))
    lower = sp.csr_array((table.numbers("lower", least=0), where), shape=shape)
    upper = sp.csr_array((table.numbers("upper", least=0), where), shape=shape)
    return lower, upper


def _keep_one_model(columns: Columns, model: Name | None) -> None:
    if "model" not in columns:
        if model is not None:
            raise ValueError(
                f"model is {model!r}, but the table has no column idoutcome to choose by. Leave "
                "it out."
            )
        return
    models, (number,) = columns.names("model")
    if model is None and len(models) == 1:
        return
    if model is None or name_of(model) not in models:
        raise ValueError(
            f"The table holds {len(models)} models, which its column idoutcome numbers "
            f"{list(models[:NAMES_SHOWN])}. Pick one with model= (--model)."
        )
    columns.keep(number == models.index(name_of(model)))
