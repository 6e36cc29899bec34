"""A segment tree of minima, for the least of many numbers with a few left out.

A tree of n numbers is an array of 2n. The numbers, its leaves, are the second half. Node i holds
the lesser of nodes 2i and 2i + 1, so node 1 holds the least of all. Node 0 holds inf.
"""

from __future__ import annotations

from revi.array_types import Floats
from revi.kernels.runtime.compiling import inlined


@inlined
def build(tree: Floats) -> None:
    """Fill in the nodes above the leaves."""
    for node in range(tree.size // 2 - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])


@inlined
def update(tree: Floats, leaf: int, number: float) -> None:
    """Change one leaf."""
    node = tree.size // 2 + leaf
    tree[node] = number
    while node > 1:
        node //= 2
        tree[node] = min(tree[2 * node], tree[2 * node + 1])


@inlined
def least_node(tree: Floats, begin: int, end: int, best: int) -> int:
    """Return the node that holds the least of the leaves `begin:end`, or `best` if no higher."""
    left, right = tree.size // 2 + begin, tree.size // 2 + end
    while left < right:
        if left % 2 and tree[left] < tree[best]:
            best = left
        if right % 2 and tree[right - 1] < tree[best]:
            best = right - 1
        left, right = (left + 1) // 2, right // 2
    return best


@inlined
def leaf_under(tree: Floats, node: int) -> int:
    """Return the leaf whose number a node holds."""
    while 2 * node < tree.size:
        node = 2 * node + (tree[2 * node + 1] < tree[2 * node])
    return node - tree.size // 2
