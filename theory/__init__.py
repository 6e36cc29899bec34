"""Tests of the paper's sample-complexity bounds by experiment.

`python -m theory` runs them all. `study` runs one of your own.

To read the code beside the paper:

1. `bounds` has the theorems' formulas, and `families` the instances that they are tried on.
2. `estimators` gives the errors of many trials, and `measuring` finds N*, the least sample size
   that keeps them small.
3. `scaling` does that along a grid, and `fitting` judges the slope. The result is a `findings`
   table, with its `figures`.
4. `catalogue` lists our studies, and `controls` wrong ones that must be rejected.
5. `theorem_checks`, `proof_checks` and `delta_method` test constants rather than exponents, and
   `audit` has counterexamples to the paper's slips.
6. `report` runs all of it into one folder.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from theory import bounds as bounds
    from theory import families as families
    from theory.scaling import study as study


def __getattr__(name: str) -> object:
    # Imports wait until here, so that `--help` answers at once.
    if name in ("bounds", "families"):
        return importlib.import_module(f"theory.{name}")
    if name == "study":
        return importlib.import_module("theory.scaling").study
    raise AttributeError(f"module 'theory' has no attribute {name!r}")
