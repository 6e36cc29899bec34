"""Tighter bounds on Q for banded models with many actions, such as inventories.

The solver bounds the rise of every Q by the greatest rise of any value. Where all of a state's
successors lie in a short range of numbers, the greatest rise in that range will do.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels.compiling import EPSILON, Floats, Ints, inlined, kernel
from revi.kernels.lanes import extremes
from revi.kernels.rows import Table, has_outcomes

LEAST_OUTCOMES = 100  # For each state. With fewer, looking at a range saves nothing.


class Bands(NamedTuple):
    """Both arrays are empty where bands are not used."""

    ranges: Ints  # Each state's successors lie in `begin:end`. It is empty if that is too wide.
    slack: Floats  # By how much the solver's drift overstates the rise of the state's Q.


@kernel
def find_bands(table: Table, bands: Bands) -> None:
    """Find each state's range. Rows are sorted by successor."""
    for state in range(bands.slack.size):
        pair, last = state * table.n_actions, (state + 1) * table.n_actions
        begin, end, widest = table.n_states, 0, (table.start[last] - table.start[pair]) // 4
        while pair < last and end - begin <= widest:
            if has_outcomes(table, pair):
                begin = min(begin, table.successor[table.start[pair]])
                end = max(end, table.successor[table.start[pair + 1] - 1] + 1)
            pair += 1
        bands.ranges[state, 0], bands.slack[state] = begin, 0.0
        bands.ranges[state, 1] = end if end - begin <= widest and end <= table.n_states else 0


@kernel
def add_slack(bands: Bands, rises: Floats, greatest: float, discount: float) -> None:
    """Account for one move of the values."""
    for state in range(bands.slack.size):
        begin, end = np.int64(bands.ranges[state, 0]), np.int64(bands.ranges[state, 1])
        if begin < end:
            nearby = extremes(rises, int(begin), int(end))[1]
            slack = bands.slack[state] + discount * (greatest - nearby)
            bands.slack[state] = slack - 4 * EPSILON * (abs(slack) + abs(nearby))


@inlined
def drift_at(bands: Bands, state: int, drift: float) -> float:
    """Return the drift that applies to one state."""
    return float(drift - bands.slack[state]) if bands.slack.size else drift
