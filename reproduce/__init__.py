"""The experiments of "Sample Complexity of Robust Reinforcement Learning with a Generative Model".

`python -m reproduce` draws the figures. `compare` sets your own learner beside REVI.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reproduce.comparison import compare as compare


def __getattr__(name: str) -> Any:
    if name != "compare":
        raise AttributeError(f"module 'reproduce' has no attribute {name!r}")
    from reproduce.comparison import compare  # Late, so that `--help` answers at once.

    return compare
