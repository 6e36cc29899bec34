"""A chain's linear equations, with the states in a chosen order."""

from __future__ import annotations

from typing import NamedTuple

from revi.array_types import Floats, Int32s, Ints
from revi.kernels.backup.chain import Chain
from revi.kernels.runtime.compiling import kernel


class System(NamedTuple):
    """The equations `x = constant + matrix @ x`, with nothing on the matrix's diagonal."""

    start: Ints
    column: Int32s
    weight: Floats
    constant: Floats


@kernel
def write_system(
    system: System,
    chain: Chain,
    order: Int32s,
    rank: Int32s,
    discount: float,
    residual: Floats,
    scale: float,
) -> None:
    """Write `x = residual / scale + discount * chain @ x`, with each self-loop solved."""
    n_states = order.size
    system.start[0] = at = 0
    for i in range(n_states):
        state = order[i]
        leaving = 0.0  # Summed apart, since 1 less the self-loop would lose its digits.
        for j in range(chain.start[state], chain.stop[state]):
            successor, mass = chain.successor[j], chain.probability[j]
            if successor != state and mass > 0.0:
                leaving += mass
                if successor < n_states:
                    system.column[at] = rank[successor]
                    system.weight[at] = mass
                    at += 1
        is_terminal = chain.start[state] == chain.stop[state]
        visits = 1.0 if is_terminal else 1.0 / (1.0 - discount + discount * leaving)
        for j in range(system.start[i], at):
            system.weight[j] *= discount * visits
        system.start[i + 1] = at
        system.constant[i] = residual[state] / scale * visits
