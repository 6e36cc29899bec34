"""The experiments of "Sample Complexity of Robust Reinforcement Learning with a Generative Model".

`python -m reproduce` draws the figures. `compare` sets your own learner beside REVI.

To read the code beside the paper, follow the numbers:

1. `protocols` has the settings, and `paper` the paper's own results.
2. `environments` has the two tasks, `runs` learns a policy on one, and `games` tests it.
3. `experiments` repeats that over seeds, for Figures 1 and 2. `tuning`, `agreement`, `changes`,
   `gap`, `policies` and `comparison` are the further experiments.
4. `tables` saves their numbers as CSV files.
5. `report` makes everything else from those files: the `figures`, and the `pages` that judge the
   paper's `claims`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reproduce.comparison import compare as compare


def __getattr__(name: str) -> object:
    if name != "compare":
        raise AttributeError(f"module 'reproduce' has no attribute {name!r}")
    from reproduce.comparison import compare  # Late, so that `--help` answers at once.

    return compare
