"""The destinations of a ball that can move mass out of a pair's outcomes."""

from __future__ import annotations

import numpy as np

from revi.array_types import FloatRows, for_kernel
from revi.kernels.backup.moves import NO_MOVES, GivenMoves, Moves
from revi.outcomes.listing import Listing
from revi.outcomes.rewards import GivenRewards
from revi.outcomes.validation import Outcomes


def moves_of(outcomes: Outcomes, support: str) -> Moves:
    """Return where mass may go: to "all" states, the "listed" outcomes, or the "nominal" ones."""
    given = outcomes.given
    if support == "nominal":
        return NO_MOVES
    if support == "listed":
        return Moves.of(_to_search(given, given.listed), NO_MOVES.lowest, NO_MOVES.own_part)
    searched = None if given.rule.covers_given else _to_search(given, given.moves)
    lowest = for_kernel(given.rule.lowest, np.float64)
    return Moves.of(searched, lowest, _own_parts(outcomes))


def _to_search(given: GivenRewards, moves: Listing) -> GivenMoves:
    moves = given.by_destination(moves)
    return GivenMoves(
        for_kernel(moves.start, np.int64),
        for_kernel(moves.successor, np.int32),
        for_kernel(moves.reward, np.float64),
    )


def _own_parts(outcomes: Outcomes) -> FloatRows:
    """Return each destination's part of the reward, in the groups of `kernels/backup/moves.py`."""
    given, rule = outcomes.given, outcomes.given.rule
    groups = [np.where(rule.by_entering, np.inf, given.arrival)]
    if rule.by_entering.any():
        groups.append(np.where(rule.by_entering, rule.entering + given.arrival, np.inf))
    parts = np.array(groups)
    if not outcomes.table.has_end:
        return parts
    # An episode may be ended only where some outcome ends it. A terminal state is there already.
    n_states = outcomes.table.n_states
    may_end = np.bincount(given.listed.successor, minlength=2 * n_states)[n_states:] > 0
    return np.hstack([parts, np.where(may_end & ~given.terminal, parts, np.inf)])
