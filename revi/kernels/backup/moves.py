"""Where a ball may move mass outside a row, and what it is worth there.

A destination is a state or, where outcomes end the episode, an end in some state. Its worth to a
pair is its discounted value plus a reward, by the rules in `outcomes/rewards.py`. That reward is
either given for the move (rule 1), or has a part for the pair and a part for the destination.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import FloatRows, Floats, Int32s, Ints
from revi.kernels.backup import segment_tree
from revi.kernels.backup.quantile import place_of
from revi.kernels.backup.rows import Outlook, Row, Scratch
from revi.kernels.runtime.compiling import inlined, kernel

# The groups of destinations.
BY_PAIR = 0  # Rules 2 and 4: the pair's part is its lowest reward.
BY_ENTERING = 1  # Rule 3: the destination's own part is all of it.

STAYS = -1  # In place of a destination: the row's own lowest outcome.


class GivenMoves(NamedTuple):
    """The moves with rewards of their own, in order of pair, destination and reward."""

    start: Ints
    destination: Int32s
    reward: Floats


class Moves(NamedTuple):
    """One model's destinations, and their order under the values at hand."""

    given: GivenMoves
    has_given: bool  # Or else the groups say it all.
    n_groups: int
    lowest: Floats  # Each pair's lowest reward, those of moves of probability 0 included.
    own_part: FloatRows  # For each group and destination. It is inf for those not in the group.
    trees: FloatRows  # For each group, a segment tree of own part plus discounted value,
    cheapest: Ints  # and a destination with the least.

    @classmethod
    def of(cls, given: GivenMoves | None, lowest: Floats, own_part: FloatRows) -> Moves:
        """Return the moves, with space for their order."""
        n_groups, n_destinations = own_part.shape
        return cls(
            given=given or GivenMoves(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0)),
            has_given=given is not None,
            n_groups=n_groups,
            lowest=lowest,
            own_part=own_part,
            trees=np.full((n_groups, 2 * n_destinations), np.inf),
            cheapest=np.zeros(n_groups, np.int64),
        )


NO_MOVES = Moves.of(None, np.empty(0), np.empty((0, 0)))


@kernel
def rank_destinations(moves: Moves, values: Floats, discount: float) -> None:
    """Prepare for a backup of `values`."""
    for group in range(moves.n_groups):
        tree = moves.trees[group]
        own_part = moves.own_part[group]
        for destination in range(values.size):
            tree[values.size + destination] = own_part[destination] + discount * values[destination]
        segment_tree.build(tree)
        moves.cheapest[group] = segment_tree.leaf_under(tree, 1)


@kernel
def rerank_destination(moves: Moves, state: int, discounted_value: float) -> None:
    """Take note that one state's value has changed."""
    for group in range(moves.n_groups):
        tree = moves.trees[group]
        segment_tree.update(tree, state, moves.own_part[group, state] + discounted_value)
        moves.cheapest[group] = segment_tree.leaf_under(tree, 1)


@inlined
def _pair_part(lowest: Floats, group: int, row: Row) -> float:
    """Return the pair's part of a move's reward, above the reward that worths are measured from."""
    return float(lowest[row.pair] - row.reward) if group == BY_PAIR else -row.reward


@inlined
def cheapest_move(moves: Moves, row: Row, outlook: Outlook) -> tuple[float, int]:
    """Return the least worth in the pair's reach, and its destination."""
    least, place = row.lowest, STAYS
    if moves.has_given:
        worth, destination = _cheapest_given(moves.given, row.pair, row.reward, outlook)
        if worth < least:
            least, place = worth, destination
    for group in range(moves.n_groups):
        pair_part = _pair_part(moves.lowest, group, row)
        worth = moves.trees[group, 1] + pair_part
        destination = moves.cheapest[group]
        if moves.has_given and worth < least and _find(moves.given, row.pair, destination) >= 0:
            worth, destination = _cheapest_not_given(moves.given, row.pair, moves.trees[group])
            worth += pair_part
        if worth < least:
            least, place = worth, destination
    return least, place


@inlined
def put_down(row: Row, mass: float, destination: int, scratch: Scratch) -> int:
    """Add mass to the worst case at the destination of `cheapest_move`, and return its length."""
    if destination == STAYS:
        scratch.q[place_of(row.v, row.size, row.lowest)] += mass
        return row.size
    scratch.q[row.size] = mass
    scratch.destination[row.size] = destination
    return row.size + 1


@kernel
def _cheapest_given(
    given: GivenMoves, pair: int, pair_reward: float, outlook: Outlook
) -> tuple[float, int]:
    least, place = np.inf, 0
    for j in range(given.start[pair], given.start[pair + 1]):
        ahead = outlook.discount * outlook.values[given.destination[j]]
        worth = ahead + (given.reward[j] - pair_reward)
        if worth < least:
            least, place = worth, given.destination[j]
    return least, place


@kernel
def _find(given: GivenMoves, pair: int, destination: int) -> int:
    """Return where the pair's lowest given reward for this destination is, or -1."""
    low, high = given.start[pair], given.start[pair + 1]
    while low < high:
        middle = (low + high) // 2
        if given.destination[middle] < destination:
            low = middle + 1
        else:
            high = middle
    is_given = low < given.start[pair + 1] and given.destination[low] == destination
    return low if is_given else -1


@kernel
def _cheapest_not_given(given: GivenMoves, pair: int, tree: Floats) -> tuple[float, int]:
    """Search the gaps between the pair's given destinations."""
    best = gap_start = 0
    for j in range(given.start[pair], given.start[pair + 1]):
        best = segment_tree.least_node(tree, gap_start, given.destination[j], best)
        gap_start = given.destination[j] + 1
    best = segment_tree.least_node(tree, gap_start, tree.size // 2, best)
    return tree[best], segment_tree.leaf_under(tree, max(best, 1))


@inlined
def write_worths(moves: Moves, row: Row, outlook: Outlook, worths: Floats) -> None:
    """Write the worth of moving to each state."""
    first_leaf = outlook.values.size
    for state in range(worths.size):
        worths[state] = np.inf
    for group in range(moves.n_groups):
        pair_part = _pair_part(moves.lowest, group, row)
        tree = moves.trees[group]
        for state in range(worths.size):
            worths[state] = min(worths[state], tree[first_leaf + state] + pair_part)
    if moves.has_given:
        given = moves.given
        # Backward, so that of a state's several rewards the lowest stays.
        for j in range(given.start[row.pair + 1] - 1, given.start[row.pair] - 1, -1):
            state = given.destination[j]
            if state < worths.size:
                ahead = outlook.discount * outlook.values[state]
                worths[state] = ahead + (given.reward[j] - row.reward)


@kernel
def reward_of_move(moves: Moves, pair: int, destination: int) -> float:
    """Return what mass earns that is moved out of the pair's row."""
    place = _find(moves.given, pair, destination) if moves.has_given else -1
    if place >= 0:
        return float(moves.given.reward[place])
    if moves.own_part[BY_PAIR, destination] == np.inf:
        return float(moves.own_part[BY_ENTERING, destination])
    return float(moves.lowest[pair] + moves.own_part[BY_PAIR, destination])
