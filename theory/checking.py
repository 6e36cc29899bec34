"""What the rows of `checks.csv` share."""

from __future__ import annotations

import math

EPSILON = 0.1  # The error that every check allows.


def check_row(
    check: str,
    *,
    instance: str,
    kind: str,
    measured: float,
    least: float = -math.inf,
    most: float = math.inf,
) -> dict[str, object]:
    """Return a row of `checks.csv`, which passes if the measured number is in its range."""
    return {
        "check": check,
        "instance": instance,
        "set": kind,
        "measured": float(measured),
        "least": float(least),
        "most": float(most),
        "passed": "yes" if least <= measured <= most else "no",
    }
