"""No ball: the non-robust problem, through the same kernels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from revi.balls.base import Ball
from revi.kernels.chain import expectation
from revi.kernels.compiling import EPSILON, Floats, Ints, implements, inlined
from revi.kernels.lanes import LANES, dot, load, repeat, store, total
from revi.kernels.rows import Outlook, Row, Scratch, Table, Visit, back_up, dual, tilt


class NominalParameters(NamedTuple):
    radius: Floats


class Nominal(Ball):
    """The ball that holds `p` alone. Public calls spell it `None`."""

    _parameters = NominalParameters

    def __init__(self) -> None:
        super().__init__(0.0)

    def __repr__(self) -> str:
        return "no ball"


def checked_ball(ball: Ball | None) -> Ball:
    """Return the ball that an argument stands for."""
    if ball is None:
        return _NOMINAL
    if not isinstance(ball, Ball):
        raise TypeError(f"ball must be None or a ball such as revi.TV(0.1), not {ball!r}.")
    return ball


_NOMINAL = Nominal()


@inlined
def mean_above(row: Row, base: float) -> float:
    """Return `p @ (v - base)`. A base among the values keeps rounding to the size of their span."""
    mean = repeat(0.0)
    for j in range(0, row.size, LANES):
        mean += load(row.p, j) * (load(row.v, j) - base)
    return float(total(mean))


@implements(dual, NominalParameters)
def _dual(ball: NominalParameters, row: Row, radius: float, hint: float) -> Any:
    return row.v[0] + mean_above(row, row.v[0]), 0.0, hint


@implements(tilt, NominalParameters)
def _tilt(
    ball: NominalParameters, row: Row, radius: float, answer: Any, q: Floats, to: Ints
) -> int:
    for j in range(0, row.size, LANES):
        store(q, j, load(row.p, j))
    return row.size


@implements(back_up, NominalParameters)
def _back_up(
    ball: NominalParameters,
    table: Table,
    visit: Visit,
    outlook: Outlook,
    scratch: Scratch,
    hints: Floats,
) -> tuple[float, float]:
    # A plain mean needs no row laid out, which would double its cost.
    begin, end = table.start[np.uint64(visit.pair)], table.start[np.uint64(visit.pair + 1)]
    reward, size = table.reward[np.uint64(visit.pair)], outlook.magnitude
    ahead = expectation(
        table.successor, table.probability, begin, end, outlook.values, visit.upcoming
    )
    if table.outcome_reward.size:
        mean = dot(table.probability, begin, table.outcome_reward, begin, end - begin)
        reward, size = mean, size + abs(mean) + 2 * abs(reward)
    return reward + outlook.discount * ahead, EPSILON * (2 + end - begin) * size
