"""Tighter ceilings on Q for banded models with many actions, such as inventories.

No Q rises by more than the greatest rise of any value. Where all of a state's successors lie in a
short range of numbers, the greatest rise in that range will do.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Floats, Int32s, Ints
from revi.kernels import tuning
from revi.kernels.backup.rounding import drift_rounding
from revi.kernels.backup.rows import has_outcomes
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.vectors import extremes


class Bands(NamedTuple):
    """A range for each state, if the bands are in use."""

    are_used: bool
    begin: Ints  # Each state's successors lie in `begin:end`. It is empty if that is too wide.
    end: Ints
    slack: Floats  # By how much the drift overstates the rise of the state's Q.

    @classmethod
    def of(cls, n_states: int, are_used: bool) -> Bands:
        """Return bands that are yet to be found."""
        size = n_states if are_used else 0
        return cls(are_used, np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size))


@kernel
def find_bands(bands: Bands, start: Ints, successor: Int32s, n_actions: int) -> None:
    """Find each state's range. Rows are sorted by successor."""
    if not bands.are_used:
        return
    n_states = bands.slack.size
    for state in range(n_states):
        first_pair = state * n_actions
        widest = (start[first_pair + n_actions] - start[first_pair]) // tuning.BAND_SHARE
        begin, end = n_states, 0
        for pair in range(first_pair, first_pair + n_actions):
            if has_outcomes(start, pair):
                begin = min(begin, int(successor[start[pair]]))
                end = max(end, successor[start[pair + 1] - 1] + 1)
            if end - begin > widest:
                break
        bands.begin[state] = begin
        bands.end[state] = end if end - begin <= widest and end <= n_states else 0
        bands.slack[state] = 0.0


@kernel
def add_slack(bands: Bands, rises: Floats, greatest: float, discount: float) -> None:
    """Account for one move of the values."""
    if not bands.are_used:
        return
    for state in range(bands.slack.size):
        if bands.begin[state] < bands.end[state]:
            _, nearby = extremes(rises, bands.begin[state], bands.end[state])
            slack = bands.slack[state] + discount * (greatest - nearby)
            bands.slack[state] = slack - drift_rounding(slack, nearby, 0.0)


@inlined
def drift_at(bands: Bands, state: int, drift: float) -> float:
    """Return the drift that applies to one state."""
    return float(drift - bands.slack[state]) if bands.are_used else drift
