"""1-Wasserstein.

At a price for distance, each outcome's mass goes where worth plus cost is least. The worst case
mixes two such plans, one that travels too far and one that does not. The search prices distance
so that the two tie, and stops when no third plan beats them there.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from revi.array_types import FloatRows, Floats, Int32s
from revi.kernels.backup.balls import BallArrays, Worst, dual, write_worst_case
from revi.kernels.backup.duals.nominal import mean_above
from revi.kernels.backup.moves import STAYS, write_worths
from revi.kernels.backup.rounding import DUAL_ACCURACY, TINY_SPAN
from revi.kernels.backup.rows import Outlook, Row, Scratch, Table
from revi.kernels.runtime.compiling import implements, inlined, kernel
from revi.kernels.runtime.lanes import LANES, counting, least, load, minimum, repeat, where
from revi.kernels.runtime.vectors import extremes

_HIGHEST_PRICE = 1e308  # It is finite, so that a move of distance 0 stays free.


class WassersteinArrays(BallArrays):
    pass


class _Plan(NamedTuple):
    price: float
    fall: float  # How much lower the mean gets.
    travel: float


class _Mixture(NamedTuple):
    near_price: float
    far_price: float
    far_share: float


@kernel
def _cheapest(
    distance: Floats, worths: Floats, price: float, begin: int, end: int
) -> tuple[float, int]:
    """Return the least of worth plus cost over the states `begin:end`, and where it is."""
    if end - begin >= LANES:
        bests, places = repeat(np.inf), repeat(-1.0)
        for start in range(begin, end, LANES):
            at = min(start, end - LANES)
            offers = load(worths, at) + price * load(distance, at)
            places = where(offers < bests, counting() + float(at), places)
            bests = minimum(bests, offers)
        return least(bests), int(least(where(bests == least(bests), places, np.inf)))
    best, place = np.inf, -1
    for state in range(begin, end):
        offer = worths[state] + price * distance[state]
        if offer < best:
            best, place = offer, state
    return best, place


@inlined
def _destination(
    distances: FloatRows, successor: int, own_worth: float, worths: Floats, price: float
) -> tuple[int, float]:
    """Return where an outcome's mass goes at this price, and how far that is."""
    origin = successor % len(distances)
    distance = distances[origin]
    best, place = own_worth, STAYS
    below, state_below = _cheapest(distance, worths, price, 0, origin)
    if below < best:
        best, place = below, state_below
    above, state_above = _cheapest(distance, worths, price, origin + 1, len(distances))
    if above < best:
        place = state_above
    return place, 0.0 if place == STAYS else distance[place]


@inlined
def _plan_at(
    distances: FloatRows, row: Row, successor: Int32s, spare: FloatRows, price: float
) -> _Plan:
    worths, own = spare[0], spare[1]
    fall = travel = 0.0
    for j in range(row.size):
        state, length = _destination(distances, successor[row.first + j], own[j], worths, price)
        if state != STAYS:
            fall += row.p[j] * (own[j] - worths[state])
            travel += row.p[j] * length
    return _Plan(price, fall, travel)


@implements(dual, WassersteinArrays)
def _dual(
    ball: BallArrays,
    row: Row,
    radius: float,
    hint: float,
    table: Table,
    outlook: Outlook,
    spare: FloatRows,
) -> Worst:
    worths, own = spare[0][: table.n_states], spare[1]
    write_worths(ball.moves, row, outlook, worths)
    # In units of the largest worth, the highest price rules out every other move. A power of two
    # rounds nothing.
    least_worth, _ = extremes(worths, 0, worths.size)
    _, exponent = math.frexp(max(row.highest, -row.lowest, -least_worth, TINY_SPAN))
    unit = math.ldexp(1.0, exponent)
    for state in range(worths.size):
        worths[state] *= 1 / unit
    for j in range(row.size):
        own[j] = row.v[j] / unit

    near = _Plan(np.inf, 0.0, 0.0)
    far = _plan_at(ball.distance, row, table.successor, spare, 0.0)
    share = 1.0
    while far.travel > radius:  # Each pass brings one plan strictly nearer to the other.
        share = (radius - near.travel) / (far.travel - near.travel)
        price = min((far.fall - near.fall) / (far.travel - near.travel), _HIGHEST_PRICE)
        if not price > 0.0:
            break
        plan = _plan_at(ball.distance, row, table.successor, spare, price)
        gain = plan.fall - near.fall - price * (plan.travel - near.travel)
        is_between = near.travel <= plan.travel < far.travel and plan.fall > near.fall
        if not (is_between and gain > 0.5 * DUAL_ACCURACY * plan.fall):
            break
        if plan.travel <= radius:
            near = plan
        else:
            far = plan
    fall = near.fall + share * (far.fall - near.fall)
    value = row.lowest + (mean_above(row, row.lowest) - unit * fall)
    return Worst(value, 0.0, hint, _Mixture(near.price, far.price, share))


@implements(write_worst_case, WassersteinArrays)
def _write_worst_case(
    ball: BallArrays, row: Row, radius: float, mixture: _Mixture, table: Table, scratch: Scratch
) -> int:
    worths, own = scratch.spare[0], scratch.spare[1]
    plans = (mixture.near_price, 1.0 - mixture.far_share), (mixture.far_price, mixture.far_share)
    length = row.size
    for j in range(row.size):
        successor = table.successor[row.first + j]
        scratch.q[j] = 0.0
        for price, share in plans:
            state = STAYS
            if price < np.inf and share > 0.0:
                state, _ = _destination(ball.distance, successor, own[j], worths, price)
            if state == STAYS:
                scratch.q[j] += share * row.p[j]
            else:
                scratch.q[length] = share * row.p[j]
                scratch.destination[length] = state
                length += 1
    return length
