"""The saddle point: the split with the least `max(Q_a(b_a))`, and the policy that answers it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Floats
from revi.kernels import tuning
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.budget.game import Game, bisect, price_action, rounding_of_split
from revi.kernels.backup.budget.ledger import NOT_PRICED, Entry, keep_tangent
from revi.kernels.backup.rounding import EPSILON
from revi.kernels.backup.rows import has_outcomes
from revi.kernels.runtime.compiling import by_class, inlined, kernel
from revi.kernels.runtime.signatures import Records

# Each bound on the value has its rounding, and the policy's weights have about as much again.
_BOUNDS_MEET = 2
_POLICY_MEETS = 3


class Standing(NamedTuple):
    """What the duals so far prove."""

    upper: float  # The highest Q under the current split.
    floor: float  # The highest Q that one action keeps, even against the whole budget,
    floor_action: int  # and that action.
    rounding: float  # Of any one dual.


class Level(NamedTuple):
    """A value, as a sum. Beside a nearly flat tangent, its last digits decide a large part."""

    base: float
    rise: float


@by_class
def propose_level(ball: BallArrays, ledger: Records[Entry], radius: float) -> Level:
    """Guess the value. This and the next two are the search's, and are not trusted."""
    raise NotImplementedError


@by_class
def propose_policy(ball: BallArrays, ledger: Records[Entry], level: Level, weight: Floats) -> None:
    """Write a policy that may attain the level."""
    raise NotImplementedError


@by_class
def propose_split(
    ball: BallArrays,
    ledger: Records[Entry],
    radius: float,
    level: Level,
    floor: float,
    good_enough: float,
    step: int,
    budget: Floats,
) -> None:
    """Write the next split. An action whose Q is at most `good_enough` needs no part."""
    raise NotImplementedError


@kernel
def split_at_saddle(game: Game, ceiling: Floats, drift: float) -> tuple[float, float]:
    """Write the saddle point's split and policy. Return its value and error.

    `ceiling + drift` bounds each Q with no budget, which leaves most actions out.
    """
    ball, ledger = game.ball, game.scratch.ledger
    _open(game, ceiling)
    standing = Standing(np.inf, -np.inf, 0, 0.0)
    # Wait for a guess at the value before reading the actions that have no part.
    guess = np.inf if game.radius > 0.0 else -np.inf
    for step in range(tuning.SPLIT_STEPS):
        standing = _price_split(game, ceiling, drift, guess, standing)
        level = propose_level(ball, ledger, game.radius)
        guess = max(level.base + level.rise, standing.floor)
        rounding = rounding_of_split(game.budget, game.radius, standing.rounding)
        if standing.upper - guess <= _BOUNDS_MEET * rounding:
            propose_policy(ball, ledger, level, game.weight)
            gap = _judge_policy(ledger, game.weight, game.radius, standing)
            if gap <= _POLICY_MEETS * rounding:
                return standing.upper, gap + 2 * rounding
        propose_split(
            ball, ledger, game.radius, level, standing.floor, guess + rounding, step, game.budget
        )

    bisect(game, is_against_policy=False)
    for action in range(game.budget.size):
        game.budget[action] = ledger[action].high_part
        ledger[action].part = NOT_PRICED
        ledger[action].has_tangent = False
    standing = _price_split(game, ceiling, drift, -np.inf, standing)
    propose_policy(ball, ledger, propose_level(ball, ledger, game.radius), game.weight)
    gap = _judge_policy(ledger, game.weight, game.radius, standing)
    return standing.upper, gap + 2 * rounding_of_split(game.budget, game.radius, standing.rounding)


@inlined
def _open(game: Game, ceiling: Floats) -> None:
    """Start from the last split, or else give all to the most promising action."""
    spent = 0.0
    best = 0
    for action in range(ceiling.size):
        entry = game.scratch.ledger[action]
        entry.part = NOT_PRICED
        entry.has_tangent = False
        entry.nominal = -np.inf
        entry.last_try = 1.0
        if not has_outcomes(game.table.start, game.first_pair + action):
            ceiling[action] = -np.inf
        spent += game.budget[action]
        if ceiling[action] > ceiling[best]:
            best = action
    if spent == 0.0:
        game.budget[best] = game.radius


@inlined
def _make_feasible(budget: Floats, radius: float, ceiling: Floats) -> None:
    """Scale down a split that overspends. What is left over stays so, or Newton could cycle."""
    spent = 0.0
    for action in range(budget.size):
        if not (0.0 <= budget[action] < np.inf and ceiling[action] > -np.inf):
            budget[action] = 0.0
        spent += budget[action]
    if spent > radius:
        for action in range(budget.size):
            budget[action] = budget[action] / spent * radius


@kernel
def _price_split(
    game: Game, ceiling: Floats, drift: float, cutoff: float, before: Standing
) -> Standing:
    """Bring the ledger up to date with the split. A ceiling up to `cutoff` stands in for a Q."""
    _make_feasible(game.budget, game.radius, ceiling)
    _, floor, floor_action, rounding = before
    upper = -np.inf
    for action in range(ceiling.size):
        entry, part = game.scratch.ledger[action], game.budget[action]
        if part != entry.part:
            if part == 0.0 and not ceiling[action] + drift > cutoff:
                upper = max(upper, ceiling[action] + drift)
                continue
            own_rounding = price_action(game, action, part)
            rounding = max(rounding, own_rounding)
            if part == 0.0:
                entry.nominal = entry.q_value
                ceiling[action] = entry.q_value + own_rounding - drift
            rest = game.radius - part
            kept = entry.q_value - entry.price * rest if rest > 0.0 else entry.q_value
            if kept > floor:
                floor, floor_action = kept, action
            if rounding / tuning.FLAT_TANGENT < entry.price * game.radius < np.inf:
                keep_tangent(entry)
        upper = max(upper, entry.q_value)
    return Standing(upper, floor, floor_action, rounding)


@kernel
def _judge_policy(
    ledger: Records[Entry], weight: Floats, radius: float, standing: Standing
) -> float:
    """Return how far below `standing.upper` any split can bring the policy.

    Against a mixture of tangents, the whole budget goes to the highest weighted price. If the
    floor's action does better alone, or the weights are no policy, it takes their place.
    """
    gap = total = highest_price = 0.0
    n_taken = 0
    is_valid = True
    for action in range(weight.size):
        entry = ledger[action]
        if weight[action] != 0.0:
            is_valid &= weight[action] > 0.0 and entry.has_tangent
            above_tangent = standing.upper - entry.tangent_q_value
            gap += weight[action] * (above_tangent - entry.tangent_price * entry.tangent_part)
            highest_price = max(highest_price, weight[action] * entry.tangent_price)
            total += weight[action]
            n_taken += 1
    gap += highest_price * radius
    is_valid &= abs(total - 1.0) <= EPSILON * n_taken
    if not (is_valid and gap < standing.upper - standing.floor):
        gap = standing.upper - standing.floor
        for action in range(weight.size):
            weight[action] = action == standing.floor_action
    return max(gap, 0.0)
