import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from revi.array_types import Floats
from revi.kernels.backup import segment_tree
from revi.kernels.runtime.entries import entry


@entry
def least_after_update(tree: Floats, leaf: int, number: float, begin: int, end: int) -> int:
    segment_tree.build(tree)
    segment_tree.update(tree, leaf, number)
    return segment_tree.leaf_under(tree, segment_tree.least_node(tree, begin, end, 0))


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=23), st.integers(0, 10**6))
def test_the_least_of_any_range_is_found(numbers, seed):
    rng, numbers = np.random.default_rng(seed), np.array(numbers, float)
    for _ in range(20):
        tree = np.r_[np.full(numbers.size, np.inf), numbers]
        leaf = int(rng.integers(numbers.size))
        begin, end = sorted(rng.choice(numbers.size + 1, 2, replace=False).tolist())
        numbers[leaf] = rng.integers(-6, 7)
        found = least_after_update(tree, leaf, numbers[leaf], begin, end)
        assert begin <= found < end
        assert numbers[found] == numbers[begin:end].min()
