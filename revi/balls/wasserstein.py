"""The 1-Wasserstein ball.

At a price for distance, each outcome's mass goes where value plus cost is least. The worst case
mixes two such plans, one that travels too far and one that does not. The search prices distance
so that the two tie, and stops when no third plan beats them there.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Ball
from revi.balls.moving import moves_of
from revi.balls.nominal import mean_above
from revi.kernels.compiling import EPSILON, Floats, Ints, implements, inlined, kernel
from revi.kernels.lanes import LANES, counting, extremes, least, load, minimum, repeat, where
from revi.kernels.moves import Moves, Moving, write_worths
from revi.kernels.rows import TINY_SPAN, Row, Scratch, dual, tilt
from revi.model import MDP


class _Fields(NamedTuple):
    radius: Floats
    distance: Floats
    moves: Moves


class WassersteinParameters(_Fields, Moving):
    pass


class Wasserstein(Ball):
    """The distributions that `p` can be carried to, at a total of mass times distance <= `radius`.

    A backup costs S operations for each outcome.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
    distance : array_like, shape (S, S)
        ``distance[s, t]`` is the cost of moving mass from `s` to `t`: not negative, and 0 on
        the diagonal.

    Examples
    --------
    >>> Wasserstein(0.5, [[0, 2], [2, 0]]).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    """

    _parameters = WassersteinParameters

    def __init__(self, radius: ArrayLike, distance: ArrayLike) -> None:
        super().__init__(radius)
        self._distance = matrix = checks.finite("distance", distance)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"distance must be a square (S, S) matrix, not of shape {matrix.shape}."
            )
        checks.require("distance", matrix, matrix >= 0, "0 or more")
        checks.require("The diagonal of distance", matrix.diagonal(), matrix.diagonal() == 0, "0")

    @property
    def distance(self) -> Floats:
        """A copy of the `(S, S)` ground distance."""
        return self._distance.copy()

    def _options(self) -> dict[str, Any]:
        return {"distance": self._distance}

    def _extras(self, mdp: MDP) -> tuple[Any, ...]:
        if len(self._distance) != mdp.n_states:
            raise ValueError(
                f"distance has shape {self._distance.shape}, and there are {mdp.n_states} states. "
                "Give it a row and a column for each."
            )
        return self._distance, moves_of(mdp, "all")

    def _scratch(self, mdp: MDP) -> Scratch:
        return Scratch.of(max(3 * mdp._outcomes.widest, mdp.n_states), mdp.n_actions)

    def _most_moved(self, width: Any) -> Any:
        return 2 * width

    def _cost(self, mdp: MDP) -> int:
        return mdp.n_states


class _Plan(NamedTuple):
    price: float
    fall: float  # How much lower the mean gets.
    travel: float


@kernel
def _cheapest(
    distance: Floats, worths: Floats, price: float, begin: int, end: int
) -> tuple[float, int]:
    """Return the least of value plus cost over the states `begin:end`, and where it is."""
    best, place = np.inf, -1
    if end - begin >= LANES:
        bests, places = repeat(np.inf), repeat(-1.0)
        for start in range(begin, end, LANES):
            at = min(start, end - LANES)
            offers = load(worths, at) + price * load(distance, at)
            places = where(offers < bests, counting() + float(at), places)
            bests = minimum(bests, offers)
        return least(bests), int(least(where(bests == least(bests), places, np.inf)))
    for state in range(begin, end):
        if worths[state] + price * distance[state] < best:
            best, place = worths[state] + price * distance[state], state
    return best, place


@inlined
def _destination(ball: WassersteinParameters, row: Row, j: int, price: float) -> tuple[int, float]:
    """Return the state that outcome `j` goes to at this price, or -1, and how far that is."""
    n_states, worths = ball.distance.shape[0], row.spare[0]
    origin = row.successor[row.first + j] % n_states
    distance, best, place = ball.distance[origin], row.spare[1, j], -1
    for begin, end in ((origin - origin, origin), (origin + 1, n_states)):
        offer, state = _cheapest(distance, worths, price, begin, end)
        if offer < best:
            best, place = offer, state
    return place, distance[place] if place >= 0 else 0.0


@implements(dual, WassersteinParameters)
def _dual(ball: WassersteinParameters, row: Row, radius: float, hint: float) -> Any:
    worths, own = row.spare[0], row.spare[1]
    write_worths(ball.moves, row, ball.distance.shape[0], worths)
    # In units of the largest worth, no price overflows. A power of two rounds nothing.
    size = max(row.highest, -row.lowest, -extremes(worths, 0, ball.distance.shape[0])[0], TINY_SPAN)
    unit = math.ldexp(1.0, math.frexp(size)[1])
    for state in range(ball.distance.shape[0]):
        worths[state] /= unit
    for j in range(row.size):
        own[j] = row.v[j] / unit
    near = far = _Plan(np.inf, 0.0, 0.0)
    price, share = 0.0, 0.0
    while True:
        fall = travel = 0.0
        for j in range(row.size):
            state, length = _destination(ball, row, j, price)
            if state >= 0:
                fall += row.p[j] * (own[j] - worths[state])
                travel += row.p[j] * length
        if price > 0.0 and not (
            fall - near.fall - price * (travel - near.travel) > 4 * EPSILON * fall
            and near.travel <= travel < far.travel
            and fall > near.fall
        ):
            break
        if travel <= radius:
            near, share = _Plan(price, fall, travel), 0.0
            if price == 0.0:
                break
        else:
            far = _Plan(price, fall, travel)
        share = (radius - near.travel) / (far.travel - near.travel)
        price = (far.fall - near.fall) / (far.travel - near.travel)
        if not 0.0 < price < np.inf:
            break
    fall = near.fall + share * (far.fall - near.fall)
    return (
        row.lowest + (mean_above(row, row.lowest) - unit * fall),
        0.0,
        hint,
        near.price,
        far.price,
        share,
    )


@implements(tilt, WassersteinParameters)
def _tilt(
    ball: WassersteinParameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints
) -> int:
    length = row.size
    for j in range(row.size):
        q[j] = 0.0
        for price, share in ((answer[3], 1.0 - answer[5]), (answer[4], answer[5])):
            state = _destination(ball, row, j, price)[0] if price < np.inf and share > 0.0 else -1
            if state < 0:
                q[j] += share * row.p[j]
            else:
                q[length], to[length] = share * row.p[j], state
                length += 1
    return length
