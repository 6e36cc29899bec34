"""Tests of the paper's sample-complexity bounds by experiment.

`python -m theory` runs them all. `study` runs one of your own.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from theory import bounds as bounds
    from theory import families as families
    from theory.scaling import study as study


def __getattr__(name: str) -> Any:
    # Imports wait until here, so that `--help` answers at once.
    if name in ("bounds", "families"):
        return importlib.import_module(f"theory.{name}")
    if name != "study":
        raise AttributeError(f"module 'theory' has no attribute {name!r}")
    return importlib.import_module("theory.scaling").study
