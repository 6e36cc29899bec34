"""Progress bars, for work that turns out to be long."""

from __future__ import annotations

from typing import Any


def progress_bar(total: int, unit: str, description: str = "") -> Any:
    """Return a bar on standard error, which shows only after two seconds."""
    from tqdm import tqdm

    return tqdm(
        total=total, unit=f" {unit}", desc=description, delay=2, leave=False, mininterval=0.5
    )
