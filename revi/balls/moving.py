"""The destinations of a ball that can move mass out of a pair's outcomes."""

from __future__ import annotations

import numpy as np

from revi.kernels.compiling import Floats
from revi.kernels.moves import Moves
from revi.listing import Listing
from revi.model import MDP


def moves_of(mdp: MDP, support: str) -> Moves:
    """Return where mass may go: to "all" states, the "listed" outcomes, or the "nominal" ones."""
    given = mdp._outcomes.given
    searched: Listing | None = None
    lowest = np.empty(0)
    own_part = np.empty((0, 0))
    if support == "listed":
        searched = given.by_destination(given.listed)
    elif support == "all":
        own_part = _own_parts(mdp)
        if not given.rule.covers_given:
            searched = given.by_destination(given.moves)
        if given.rule.lowest is not mdp._table.reward:
            lowest = given.rule.lowest
    return Moves(
        start=np.asarray(searched.start if searched else [], np.int64),
        destination=np.ascontiguousarray(searched.successor if searched else [], np.int32),
        reward=np.ascontiguousarray(searched.reward if searched else [], np.float64),
        lowest=lowest,
        own_part=own_part,
        tree=np.full((len(own_part), 2 * own_part.shape[1]), np.inf),
        cheapest=np.zeros(len(own_part), np.int64),
    )


def _own_parts(mdp: MDP) -> Floats:
    given = mdp._outcomes.given
    entering = given.rule.entering
    is_entered = given.rule.by_entering
    groups = [np.where(is_entered, np.inf, given.arrival)]
    if is_entered.any():
        groups.append(np.where(is_entered, entering + given.arrival, np.inf))
    parts = np.array(groups)
    if not mdp._table.has_end:
        return parts
    # An episode may be ended only where some outcome ends it. A terminal state is there already.
    may_end = np.bincount(given.listed.successor, minlength=2 * mdp.n_states)[mdp.n_states :] > 0
    return np.hstack([parts, np.where(may_end & ~given.terminal, parts, np.inf)])
