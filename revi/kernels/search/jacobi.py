"""Jacobi steps toward `x = residual + discount * chain @ x`, in blocks that threads share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Floats, Ints
from revi.kernels import tuning
from revi.kernels.backup.chain import Chain
from revi.kernels.runtime.compiling import inlined, kernel
from revi.kernels.runtime.signatures import Records, new_records
from revi.kernels.runtime.team import (
    block_start,
    claim,
    hand_in,
    heed_interrupt,
    new_board,
    post,
    wait_for_blocks,
)
from revi.kernels.runtime.vectors import expectation


class Change:
    """The range of what a step added to one block."""

    low: float
    high: float


class Jacobi(NamedTuple):
    """Steps go from the search's `step` to `spare`, and back."""

    spare: Floats
    goes_back: Ints  # One flag, for the posted step.
    board: Ints
    changes: Records[Change]

    @classmethod
    def of(cls, size: int, n_blocks: int) -> Jacobi:
        """Return space for `size` values."""
        return cls(
            np.zeros(size),
            np.zeros(1, np.int64),
            new_board(n_blocks),
            new_records(Change, n_blocks),
        )


@kernel
def help_step(
    jacobi: Jacobi, chain: Chain, discount: float, residual: Floats, step: Floats, meter: Ints
) -> bool:
    """Do blocks of the posted step until none is left, and say whether there was one."""
    found_one = False
    while True:
        block = claim(jacobi.board)
        if block < 0:
            return found_one
        found_one = True
        x, out = (jacobi.spare, step) if jacobi.goes_back[0] else (step, jacobi.spare)
        begin = block_start(jacobi.board, block, residual.size)
        end = block_start(jacobi.board, block + 1, residual.size)
        low, high = np.inf, -np.inf
        for state in range(begin, end):
            first, last = chain.start[state], chain.stop[state]
            upcoming = first + tuning.READ_AHEAD
            ahead = expectation(chain.successor, chain.probability, first, last, x, upcoming)
            new = residual[state] + discount * ahead
            low = min(low, new - x[state])
            high = max(high, new - x[state])
            out[state] = new
        jacobi.changes[block].low = low
        jacobi.changes[block].high = high
        hand_in(jacobi.board)
        heed_interrupt(meter, chain.start[end] - chain.start[begin] + end - begin)


@inlined
def step_twice(
    jacobi: Jacobi,
    chain: Chain,
    discount: float,
    residual: Floats,
    step: Floats,
    is_anchored: bool,
    meter: Ints,
) -> float:
    """Take two steps, and return the range of the second's change."""
    for goes_back in range(2):
        jacobi.goes_back[0] = goes_back
        post(jacobi.board)
        help_step(jacobi, chain, discount, residual, step, meter)
        wait_for_blocks(jacobi.board, meter)
    low, high = (0.0, 0.0) if is_anchored else (np.inf, -np.inf)
    for block in range(len(jacobi.changes)):
        low = min(low, jacobi.changes[block].low)
        high = max(high, jacobi.changes[block].high)
    return high - low
