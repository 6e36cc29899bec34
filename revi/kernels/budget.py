"""How the actions of one state share a budget, found with their own duals alone.

A search proposes a split. The value at any split within the budget is an upper bound, and the
tangents give a lower one, so the error that is returned holds however the search went.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.kernels import tangents
from revi.kernels.compiling import EPSILON, Floats, inlined, kernel
from revi.kernels.ledger import (
    Ledger,
    Shares,
    is_open,
    keep_tangent,
    middle,
    move_high_end,
    move_low_end,
)
from revi.kernels.rows import (
    DUAL_ROUNDINGS,
    Outlook,
    Parameters,
    Scratch,
    Table,
    Visit,
    dual,
    gather,
    has_outcomes,
    rounding_of,
)
from revi.kernels.team import heed_interrupt

_NEWTON_STEPS = 30  # It mostly takes under 6. After these, bisection takes over.
_STEPS_IN_ROOTS = 12
_LEAST_DOUBLE = 5e-324  # A price below this is 0, which over a whole radius may matter.


@kernel
def _price(
    ball: Parameters, table: Table, outlook: Outlook, scratch: Scratch, shares: Shares, action: int
) -> float:
    """Enter the dual of an action at its part in the ledger, and return its rounding."""
    pair = shares.first_pair + action
    entry = scratch.ledger[action]
    row = gather(table, Visit(pair, table.start[pair + 1], -np.inf), outlook, scratch)
    answer = dual(ball, row, shares.budget[action], float(shares.hints[action]))
    shares.hints[action] = answer[2]
    entry.part = shares.budget[action]
    entry.q_value = table.reward[pair] + answer[0]
    entry.price = answer[1]
    heed_interrupt(scratch.meter, row.size)
    return rounding_of(row, answer[0]) + EPSILON * abs(entry.q_value)


@inlined
def _noise(shares: Shares, rounding: float) -> float:
    """Bound the rounding in either bound on the value, from that of the state's duals.

    A sum over the parts is off by an epsilon for each. By convexity, that share of the budget
    moves the value by at most that share of the span, of which a dual's rounding is 24 epsilons.
    """
    parts = 0
    for action in range(shares.budget.size):
        parts += shares.budget[action] > 0.0
    underflow = _LEAST_DOUBLE * shares.radius if rounding else 0.0
    return rounding * (1 + parts / DUAL_ROUNDINGS) + underflow


@kernel
def _bisect(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    scratch: Scratch,
    shares: Shares,
    is_against_policy: bool,
) -> float:
    """Close a bracket on the part of each action that has a weight, and return the rounding.

    An action's claim to more budget is its Q or, against a policy, its weighted price. If the
    brackets' middles overspend, the weakest claim needs no more than its middle. If not, the
    strongest needs no less. Each step halves a bracket, so there are about 60 for each action.
    """
    ledger, budget = scratch.ledger, shares.budget
    rounding = 0.0
    for action in range(budget.size):
        ledger[action].low_part = ledger[action].high_part = 0.0
        if shares.weight[action] > 0.0:
            budget[action] = 0.0
            rounding = max(rounding, _price(ball, table, outlook, scratch, shares, action))
            move_low_end(ledger[action])
            budget[action] = shares.radius
            rounding = max(rounding, _price(ball, table, outlook, scratch, shares, action))
            move_high_end(ledger[action])
    while True:
        spent = 0.0
        strongest = weakest = -1
        most, least = -np.inf, np.inf
        for action in range(budget.size):
            entry = ledger[action]
            budget[action] = middle(entry) if is_open(entry) else entry.low_part
            spent += budget[action]
            if is_open(entry):
                if budget[action] != entry.part:
                    rounding = max(rounding, _price(ball, table, outlook, scratch, shares, action))
                claim = shares.weight[action] * entry.price if is_against_policy else entry.q_value
                if strongest < 0 or claim > most:
                    strongest, most = action, claim
                if weakest < 0 or claim < least:
                    weakest, least = action, claim
        if strongest < 0:
            return rounding
        if spent > shares.radius:
            move_high_end(ledger[weakest])
        else:
            move_low_end(ledger[strongest])


@inlined
def split_against(
    ball: Parameters, table: Table, outlook: Outlook, scratch: Scratch, shares: Shares
) -> tuple[float, float]:
    """Find the split that is worst for the policy `weight`. Return its value and error."""
    for action in range(shares.weight.size):
        if shares.weight[action] == 1.0 and _is_alone(shares.weight, action):
            for other in range(shares.budget.size):
                shares.budget[other] = shares.radius if other == action else 0.0
            rounding = _price(ball, table, outlook, scratch, shares, action)
            return scratch.ledger[action].q_value, rounding
    rounding = _bisect(ball, table, outlook, scratch, shares, True)
    value = size = 0.0
    taken = 0
    for action in range(shares.weight.size):
        if shares.weight[action] > 0.0:
            term = shares.weight[action] * scratch.ledger[action].low_q_value
            value += term
            size += abs(term)
            taken += 1
    rounding = max(rounding, _widen_brackets(ball, table, outlook, scratch, shares, taken))
    gap = max(value - _lower_bound_against(scratch.ledger, shares), 0.0)
    return value, gap + 2 * _noise(shares, rounding) + 2 * EPSILON * taken * size


@kernel
def _widen_brackets(
    ball: Parameters, table: Table, outlook: Outlook, scratch: Scratch, shares: Shares, taken: int
) -> float:
    """Move both ends outward, past any kink that the rounding of the parts' sum has hidden."""
    margin = 2 * EPSILON * taken * shares.radius
    rounding = 0.0
    for action in range(shares.weight.size):
        if shares.weight[action] > 0.0:
            entry = scratch.ledger[action]
            part = shares.budget[action]
            shares.budget[action] = max(entry.low_part - margin, 0.0)
            rounding = max(rounding, _price(ball, table, outlook, scratch, shares, action))
            move_low_end(entry)
            shares.budget[action] = min(entry.high_part + margin, shares.radius)
            rounding = max(rounding, _price(ball, table, outlook, scratch, shares, action))
            move_high_end(entry)
            shares.budget[action] = part
    return rounding


@inlined
def _is_alone(weight: Floats, action: int) -> bool:
    others = 0
    for other in range(weight.size):
        others += other != action and weight[other] > 0.0
    return others == 0


@kernel
def _lower_bound_against(ledger: Ledger, shares: Shares) -> float:
    """Bound the policy's value under any split, by charging each action one price for its part.

    At the highest price of any high end, no action gains by passing that end. Inside its bracket
    it has at least the high end's Q, and below that it stays above the low end's tangent.
    """
    charge = 0.0
    for action in range(ledger.size):
        if shares.weight[action] > 0.0 and ledger[action].high_part < shares.radius:
            charge = max(charge, shares.weight[action] * ledger[action].high_price)
    value = 0.0
    left_over = shares.radius
    for action in range(ledger.size):
        entry, weight = ledger[action], shares.weight[action]
        if weight > 0.0:
            value += weight * entry.high_q_value
            if charge > weight * entry.low_price:
                value -= entry.low_part * (charge - weight * entry.low_price)
            left_over -= entry.low_part
    return value - charge * left_over


class _Standing(NamedTuple):
    """Where the search for a saddle point stands."""

    upper: float  # The highest Q under the current split.
    floor: float  # The highest Q that one action keeps, even against the whole budget,
    floor_action: int  # and that action.
    rounding: float


@inlined
def split_at_saddle(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    scratch: Scratch,
    shares: Shares,
    ceiling: Floats,
    drift: float,
    is_smooth: bool,
) -> tuple[float, float]:
    """Find the split that leaves the best action least, and the policy that answers it.

    Return the value and its error. `ceiling + drift` bounds each Q with no budget, which leaves
    most actions out.
    """
    ledger = scratch.ledger
    _open(table, ledger, shares, ceiling)
    standing = _Standing(np.inf, -np.inf, 0, 0.0)
    lower = -np.inf
    gap = noise = np.inf
    for step in range(_NEWTON_STEPS + 1):
        if step == _NEWTON_STEPS:
            _split_by_bisection(ball, table, outlook, scratch, shares)
        _keep_within_radius(shares)
        # At first, wait for a lower bound before reading the actions that have no part.
        cutoff = np.inf if step == 0 and shares.radius > 0.0 else lower
        standing = _price_split(
            ball, table, outlook, scratch, shares, ceiling, drift, cutoff, standing
        )
        level = tangents.level_tangents(ledger, shares.radius, False)
        lower = max(level.base + level.rise, standing.floor)
        noise = _noise(shares, standing.rounding)
        if standing.upper - lower <= 2 * noise or step == _NEWTON_STEPS:
            gap = _answer_split(ledger, shares, level, standing)
            if gap <= 3 * noise:
                break
        if step < _NEWTON_STEPS:
            in_roots = is_smooth and step < _STEPS_IN_ROOTS
            if in_roots:
                level = tangents.level_tangents(ledger, shares.radius, in_roots)
            if not level.rise > standing.floor - level.base:
                level = tangents.Level(standing.floor, 0.0)
            tangents.split_to_level(ledger, shares, level, lower + noise, in_roots)
    return standing.upper, gap + 2 * noise


@kernel
def _open(table: Table, ledger: Ledger, shares: Shares, ceiling: Floats) -> None:
    """Start from the last split, or else give all to the most promising action."""
    spent = 0.0
    best = 0
    for action in range(ledger.size):
        entry = ledger[action]
        entry.part = np.nan
        entry.tangent_price = 0.0
        entry.nominal = -np.inf
        entry.last_try = 1.0
        if not has_outcomes(table, shares.first_pair + action):
            ceiling[action] = -np.inf
        spent += shares.budget[action]
        if ceiling[action] > ceiling[best]:
            best = action
    if spent == 0.0:
        shares.budget[best] = shares.radius


@kernel
def _split_by_bisection(
    ball: Parameters, table: Table, outlook: Outlook, scratch: Scratch, shares: Shares
) -> None:
    """Find the saddle point's split where Newton's method has not, with tangents to prove it."""
    for action in range(shares.weight.size):
        shares.weight[action] = has_outcomes(table, shares.first_pair + action)
    _bisect(ball, table, outlook, scratch, shares, False)
    for action in range(shares.weight.size):
        entry = scratch.ledger[action]
        shares.budget[action] = entry.high_part
        entry.part = np.nan
        entry.tangent_price = 0.0


@kernel
def _keep_within_radius(shares: Shares) -> None:
    """Scale down a split that overspends. What is left over stays so, or Newton could cycle."""
    spent = 0.0
    for action in range(shares.budget.size):
        if not 0.0 <= shares.budget[action] < np.inf:
            shares.budget[action] = 0.0
        spent += shares.budget[action]
    if spent > shares.radius:
        for action in range(shares.budget.size):
            shares.budget[action] = shares.budget[action] / spent * shares.radius


@inlined
def _price_split(
    ball: Parameters,
    table: Table,
    outlook: Outlook,
    scratch: Scratch,
    shares: Shares,
    ceiling: Floats,
    drift: float,
    cutoff: float,
    before: _Standing,
) -> _Standing:
    """Bring the ledger up to date with the split. A ceiling up to `cutoff` stands in for a Q."""
    _, floor, floor_action, rounding = before
    upper = -np.inf
    for action in range(shares.budget.size):
        entry = scratch.ledger[action]
        if shares.budget[action] != entry.part:
            if shares.budget[action] == 0.0 and not ceiling[action] + drift > cutoff:
                upper = max(upper, ceiling[action] + drift)
                continue
            own_rounding = _price(ball, table, outlook, scratch, shares, action)
            rounding = max(rounding, own_rounding)
            if entry.part == 0.0:
                entry.nominal = entry.q_value
                ceiling[action] = entry.q_value + own_rounding - drift
            rest = shares.radius - entry.part
            kept = entry.q_value - entry.price * rest if rest > 0.0 else entry.q_value
            if kept > floor:
                floor, floor_action = kept, action
            if rounding / 8 < entry.price * shares.radius < np.inf:
                keep_tangent(entry)
        upper = max(upper, entry.q_value)
    return _Standing(upper, floor, floor_action, rounding)


@kernel
def _answer_split(
    ledger: Ledger, shares: Shares, level: tangents.Level, standing: _Standing
) -> float:
    """Write a policy, and return how far below `standing.upper` any split can bring it.

    Against a mixture of tangents, the whole budget goes to the highest weighted price.
    """
    weight = shares.weight
    tangents.mix_to_level(ledger, level, weight)
    gap = total = highest_price = 0.0
    mixed = 0
    for action in range(ledger.size):
        entry = ledger[action]
        if weight[action] != 0.0:
            if not (weight[action] > 0.0 and entry.tangent_price > 0.0):
                total = np.nan
            at_no_budget = entry.tangent_price * entry.tangent_part
            gap += weight[action] * (standing.upper - entry.tangent_q_value - at_no_budget)
            highest_price = max(highest_price, weight[action] * entry.tangent_price)
            total += weight[action]
            mixed += 1
    fall = highest_price * shares.radius
    gap = abs(gap + fall)
    if abs(total - 1.0) <= EPSILON * mixed and gap < standing.upper - standing.floor:
        return gap
    for action in range(ledger.size):
        weight[action] = action == standing.floor_action
    return max(standing.upper - standing.floor, 0.0)
