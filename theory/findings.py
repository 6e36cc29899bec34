"""What scaling studies return."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes

from revi import plots, studies
from revi.studies import Rows
from theory import figures


@dataclass(frozen=True)
class Findings:
    """The result of one or more studies. Print it for a table.

    Attributes
    ----------
    exponents : list of dict
        For each study: `slope`, its 95% interval `low` to `high`, and the `verdict`.
    points : list of dict
        For each grid point: N* with its interval, and the theorem's `log10_stated` N.
    failures : list of str
    """

    exponents: Rows
    points: Rows
    failures: list[str]

    def __str__(self) -> str:
        return "\n".join([studies.markdown_table(self.exponents), *self.failures])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot N* with the fit and the bound's slope, and return the axes."""
        return figures.scaling(plots.axes(ax), self.exponents, self.points)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save `exponents.csv`, `points.csv` and the figures in a folder."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        studies.write_rows(folder / "exponents.csv", self.exponents)
        studies.write_rows(folder / "points.csv", self.points)
        figures.draw(folder)
