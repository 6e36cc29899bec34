"""What a policy loses, for Python and for kernels alike."""

from __future__ import annotations

from revi.array_types import Floats
from revi.kernels.runtime.compiling import inlined
from revi.kernels.runtime.entries import entry


@inlined
def loss_in_kernel(best_values: Floats, values: Floats) -> float:
    """Return ``max (V* - V^policy)``, or 0 where rounding has made that negative."""
    loss = 0.0
    for state in range(best_values.size):
        loss = max(loss, best_values[state] - values[state])
    return loss


@entry
def policy_loss(best_values: Floats, values: Floats) -> float:
    """Run `loss_in_kernel` from Python."""
    return loss_in_kernel(best_values, values)
