"""Where a ball may move mass outside a row, and what it is worth there.

A destination is a state or, where outcomes end the episode, an end in some state. Its worth to a
pair is its discounted value plus a reward. That reward is either given for the pair, or has a part
for the pair and a part for the destination.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from revi.kernels.compiling import Floats, Ints, by_ball, implements, inlined, kernel
from revi.kernels.quantile import place_of
from revi.kernels.rows import Parameters, Row, Table


class Moves(NamedTuple):
    """One model's destinations, and their order under the values at hand.

    Destinations come in up to two groups. In group 0 the pair's part of the reward is its lowest
    reward. In group 1 the destination's part is all of it.
    """

    start: Ints  # The moves with given rewards, by pair and destination. It may be empty.
    destination: Ints
    reward: Floats
    lowest: Floats  # Each pair's part in group 0. Empty where that is `Table.reward`.
    own_part: Floats  # For each group and destination. It is inf for those not in the group.
    tree: Floats  # For each group: the worths from the middle on, and at i the lesser of 2i, 2i+1.
    cheapest: Ints  # For each group, a destination of the least worth.


class Moving:
    """Mix this into the parameters of a ball that has a field `moves`."""


@by_ball
def rank_destinations(ball: Parameters, table: Table, values: Floats) -> None:
    """Prepare the ball for a backup of `values`."""


@by_ball
def rerank_destination(ball: Parameters, table: Table, values: Floats, state: int) -> None:
    """Tell the ball that one state's value has changed."""


@implements(rank_destinations, Moving)
def _rank_all(ball: Parameters, table: Table, values: Floats) -> None:
    _build_trees(ball.moves, table.discount, values)


@implements(rerank_destination, Moving)
def _rerank_one(ball: Parameters, table: Table, values: Floats, state: int) -> None:
    _update_trees(ball.moves, table.discount * values[state], state)


@kernel
def _build_trees(moves: Moves, discount: float, values: Floats) -> None:
    for group in range(moves.cheapest.size):
        tree = moves.tree[group]
        own_part = moves.own_part[group]
        leaves = tree[values.size :]
        for destination in range(values.size):
            leaves[destination] = own_part[destination] + discount * values[destination]
        for step in range(1, values.size):
            node = np.uint64(values.size - step)
            tree[node] = min(tree[node + node], tree[node + node + np.uint64(1)])
        moves.cheapest[group] = _leaf_under(tree, 1)


@kernel
def _update_trees(moves: Moves, discounted: float, state: int) -> None:
    for group in range(moves.cheapest.size):
        tree = moves.tree[group]
        node = tree.size // 2 + state
        tree[node] = moves.own_part[group, state] + discounted
        while node > 1:
            node //= 2
            tree[node] = min(tree[2 * node], tree[2 * node + 1])
        moves.cheapest[group] = _leaf_under(tree, 1)


@inlined
def _leaf_under(tree: Floats, node: int) -> int:
    """Return the destination whose worth a node holds."""
    while 2 * node < tree.size:
        node = 2 * node + (tree[2 * node + 1] < tree[2 * node])
    return node - tree.size // 2


@inlined
def _pair_part(moves: Moves, group: int, pair: int, pair_reward: float) -> float:
    """Return the pair's part of a move's reward, above the reward that rows are measured from."""
    if group == 1:
        return -pair_reward
    return float(moves.lowest[pair] - pair_reward) if moves.lowest.size else 0.0


@inlined
def cheapest_move(moves: Moves, row: Row) -> tuple[float, int]:
    """Return the least worth in the pair's reach and its destination: -1 for the row's own."""
    least = row.lowest
    place = -1
    if moves.start.size:
        worth, destination = _cheapest_given(
            moves, row.pair, row.reward, row.outlook.values, row.outlook.discount
        )
        if worth < least:
            least, place = worth, destination
    for group in range(moves.cheapest.size):
        part = _pair_part(moves, group, row.pair, row.reward)
        worth = moves.tree[group, 1] + part
        destination = moves.cheapest[group]
        if moves.start.size and worth < least and _given_place(moves, row.pair, destination) >= 0:
            worth, destination = _cheapest_not_given(moves, moves.tree[group], row.pair)
            worth += part
        if worth < least:
            least, place = worth, destination
    return least, place


@inlined
def put_down(row: Row, mass: float, destination: int, q: Floats, to: Ints) -> int:
    """Add mass to `q` at the destination of `cheapest_move`, and return the length of `q`."""
    if destination < 0:
        q[place_of(row.v, row.size, row.lowest)] += mass
        return row.size
    q[row.size] = mass
    to[row.size] = destination
    return row.size + 1


@kernel
def _cheapest_given(
    moves: Moves, pair: int, pair_reward: float, values: Floats, discount: float
) -> tuple[float, int]:
    least = np.inf
    place = -1
    for j in range(np.uint64(moves.start[pair]), np.uint64(moves.start[pair + 1])):
        worth = discount * values[np.uint32(moves.destination[j])] + (moves.reward[j] - pair_reward)
        if worth < least:
            least, place = worth, moves.destination[j]
    return least, place


@kernel
def _given_place(moves: Moves, pair: int, destination: int) -> int:
    """Return where the pair's lowest given reward for this destination is, or -1."""
    low, high = moves.start[pair], moves.start[pair + 1]
    while low < high:
        middle = (low + high) // 2
        if moves.destination[middle] < destination:
            low = middle + 1
        else:
            high = middle
    is_given = low < moves.start[pair + 1] and moves.destination[low] == destination
    return low if is_given else -1


@kernel
def _cheapest_not_given(moves: Moves, tree: Floats, pair: int) -> tuple[float, int]:
    """Search the gaps between the pair's given destinations, each by the nodes that cover it."""
    size = tree.size // 2
    best = 0  # The tree holds inf there.
    gap_start = 0
    for j in range(moves.start[pair], moves.start[pair + 1] + 1):
        gap_end = moves.destination[j] if j < moves.start[pair + 1] else size
        left, right = size + gap_start, size + gap_end
        while left < right:
            if left % 2 and tree[left] < tree[best]:
                best = left
            if right % 2 and tree[right - 1] < tree[best]:
                best = right - 1
            left, right = (left + 1) // 2, right // 2
        gap_start = gap_end + 1
    return tree[best], _leaf_under(tree, max(best, 1))


@inlined
def write_worths(moves: Moves, row: Row, n_states: int, worths: Floats) -> None:
    """Write the worth of moving to each state."""
    for group in range(moves.cheapest.size):
        part = _pair_part(moves, group, row.pair, row.reward)
        leaves = moves.tree[group, row.outlook.values.size :]
        for state in range(np.uint64(n_states)):
            worth = leaves[state] + part
            worths[state] = min(worth, worths[state]) if group else worth
    if moves.start.size:
        # Backward, so that of a state's several rewards the lowest stays.
        for j in range(moves.start[row.pair + 1] - 1, moves.start[row.pair] - 1, -1):
            state = moves.destination[j]
            if state < n_states:
                ahead = row.outlook.discount * row.outlook.values[state]
                worths[state] = ahead + (moves.reward[j] - row.reward)


@by_ball
def reward_of_move(ball: Parameters, row: Row, destination: int) -> Any:
    """Return what mass earns that the ball moves out of the row."""
    return row.reward


@implements(reward_of_move, Moving)
def _reward_of_move(ball: Parameters, row: Row, destination: int) -> Any:
    moves = ball.moves
    place = _given_place(moves, row.pair, destination) if moves.start.size else -1
    if place >= 0:
        return moves.reward[place]
    if moves.own_part[0, destination] == np.inf:
        return moves.own_part[1, destination]
    lowest = moves.lowest[row.pair] if moves.lowest.size else row.reward
    return lowest + moves.own_part[0, destination]
