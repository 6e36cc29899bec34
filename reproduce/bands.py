"""A line with a band around it: the form of nearly every result here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reproduce.protocols import Settings
from revi.studies import Rows

Columns = dict[str, NDArray]  # Some rows of a CSV file, by column, as `grouped` returns them.


class Band(NamedTuple):
    """A line `y`, between `low` and `high`. At a single point, each is one number."""

    y: NDArray
    low: NDArray
    high: NDArray

    @classmethod
    def from_columns(cls, columns: Columns) -> Band:
        """Return the band that `to_rows` saved."""
        return cls(columns["y"], columns["low"], columns["high"])

    def to_rows(self, labels: Mapping[str, object], xs: Iterable[object]) -> Rows:
        """Return a CSV row for each point."""
        return [
            {**labels, "x": x, "y": float(y), "low": float(low), "high": float(high)}
            for x, y, low, high in zip(xs, self.y, self.low, self.high)
        ]

    def at(self, points: int | slice | list[int]) -> Band:
        """Return the band at one point, or at several."""
        return Band(self.y[points], self.low[points], self.high[points])

    def least(self) -> Band:
        """Return the band of the least value over all points."""
        return Band(self.y.min(), self.low.min(), self.high.min())

    def clip(self, low: float = -np.inf, high: float = np.inf) -> Band:
        """Return the band, cut to these limits."""
        return Band(self.y.clip(low, high), self.low.clip(low, high), self.high.clip(low, high))

    def minus(self, other: Band) -> Band:
        """Return the band of a difference, which is lowest where `other` is highest."""
        return Band(y=self.y - other.y, low=self.low - other.high, high=self.high - other.low)

    def over(self, other: Band) -> Band:
        """Return the band of a ratio of two quantities that cannot be negative.

        A ratio to 0 is infinite, and that of 0 to 0 is NaN.
        """
        # A mean less its standard deviation can be negative, though no run is.
        top = self.clip(low=0)
        bottom = other.clip(low=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return Band(y=top.y / bottom.y, low=top.low / bottom.high, high=top.high / bottom.low)


def summarise(settings: Settings, runs: NDArray) -> Band:
    """Return the line and its band, from `runs` of shape (seeds, points).

    That is the mean and standard deviation, as in the paper. Scattered runs include some that
    never win, so they get the median and the 10% to 90% range.
    """
    if settings.is_scattered:
        median, low, high = np.quantile(runs, [0.5, 0.1, 0.9], axis=0)
        return Band(median, low, high)
    mean = runs.mean(axis=0)
    # Measured from the first run, equal runs have a deviation of exactly 0, with no rounding.
    deviation = (runs - runs[0]).std(axis=0)
    return Band(mean, low=mean - deviation, high=mean + deviation)


def describe_summary(settings: Settings) -> str:
    """Return what `summarise` does, in words."""
    if settings.is_scattered:
        return "median and 10% to 90% range"
    return "mean and standard deviation"
