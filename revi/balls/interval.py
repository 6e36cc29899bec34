"""The interval ball."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, Floats
from revi.balls.base import Ball
from revi.binding import BoundBall
from revi.io.arrays import compressed, pair_rows
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.bounded import GivenBoundsArrays, IntervalArrays
from revi.model.mdp import MDP, checked_model
from revi.outcomes.validation import Outcomes, lay_out, padded

_SLACK = 1e-9  # By how much rounding may make bounds miss a sum of 1.


class _Bounds(NamedTuple):
    """Sparse `(S * A, S)` matrices."""

    lower: sp.csr_array
    upper: sp.csr_array


class Interval(Ball):
    """The distributions `q` with ``abs(q - p) <= radius``, or ``lower <= q <= upper``.

    With a radius, `q` is 0 wherever `p` is. Bounds may open an outcome that is listed at
    probability 0.

    Parameters
    ----------
    radius : float or array_like, shape (S, A)
    lower, upper : array_like, shaped like a model's `P`
        Bounds on each transition, in place of a radius. For `worst_case`, shape (n,).
    action_axis : {1, 0}
        As in `MDP.from_arrays`.

    Examples
    --------
    >>> Interval(0.25).worst_case([0.5, 0.5], [0.0, 4.0])
    (1.0, array([0.75, 0.25]))
    >>> Interval(lower=[0.25, 0.5], upper=[1.0, 1.0]).worst_case([0.3, 0.7], [0.0, 4.0])
    (2.0, array([0.5, 0.5]))
    """

    def __init__(
        self,
        radius: ArrayLike | None = None,
        *,
        lower: ArrayLike | sp.sparray | None = None,
        upper: ArrayLike | sp.sparray | None = None,
        action_axis: int = 1,
    ) -> None:
        has_bounds = lower is not None
        if has_bounds != (upper is not None) or has_bounds == (radius is not None):
            raise TypeError("Interval takes either a radius, or both lower= and upper=.")
        super().__init__(0.0 if radius is None else radius)
        self.is_centred = not has_bounds
        self._bounds = None
        if has_bounds:
            self._bounds = _Bounds(
                _as_rows("lower", lower, action_axis), _as_rows("upper", upper, action_axis)
            )

    @classmethod
    def from_table(cls, source: Any, mdp: MDP, **options: Any) -> Interval:
        """Read the bounds for `mdp` from a table's columns `lower` and `upper`.

        `source` and `options` are as in `MDP.from_table`, and may be the model's own table.
        """
        from revi.io.tables import read_bounds  # Late, since Arrow is slow to import.

        lower, upper = read_bounds(source, checked_model(mdp).outcomes.names, **options)
        return cls(lower=lower, upper=upper)

    def __repr__(self) -> str:
        if self._bounds is None:
            return super().__repr__()
        return f"Interval(<bounds on {self._bounds.upper.nnz:,} transitions>)"

    def _key(self) -> list[Any]:
        key = super()._key()
        for bound in self._bounds or ():
            key += [bound.indptr, bound.indices, bound.data]
        return [self.is_centred, *key]

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        if self._bounds is None:
            return BoundBall(outcomes, BallArrays(radius), IntervalArrays)
        _check_shape(self._bounds, outcomes)
        outcomes = _opened(self._bounds, outcomes)
        lower, upper = _on_outcomes(self._bounds, outcomes)
        arrays = BallArrays(
            radius, lower=padded(lower, np.float64), upper=padded(upper, np.float64)
        )
        return BoundBall(outcomes, arrays, GivenBoundsArrays)


def _as_rows(name: str, bound: Any, action_axis: int) -> sp.csr_array:
    is_one_row = not sp.issparse(bound) and all(map(np.isscalar, np.atleast_1d(bound)[:1]))
    if is_one_row:
        rows = compressed(name, checks.finite(name, bound).reshape(1, -1))
    else:
        rows = compressed(name, pair_rows(name, bound, action_axis)).copy()
    is_probability = (rows.data >= 0) & (rows.data <= 1)
    if not is_probability.all():
        bad = is_probability.argmin()
        row = np.searchsorted(rows.indptr, bad, "right") - 1
        raise ValueError(
            f"{name} is {rows.data[bad]} at row {row}, successor {rows.indices[bad]}. It must be "
            "a probability, from 0 to 1."
        )
    return rows


def _check_shape(bounds: _Bounds, outcomes: Outcomes) -> None:
    table = outcomes.table
    last_used = np.flatnonzero(np.diff(table.start)).max(initial=0)
    for bound in bounds:  # Those of one row stop after it.
        if bound.shape not in (
            (table.reward.size, table.n_states),
            (last_used + 1, table.n_states),
        ):
            raise ValueError(
                f"The bounds have {bound.shape} rows and columns, and the model has "
                f"{table.reward.size, table.n_states}."
            )


def _opened(bounds: _Bounds, outcomes: Outcomes) -> Outcomes:
    """Return the model with the outcomes of probability 0 that the bounds allow."""
    table, given = outcomes.table, outcomes.given
    if given.listed.start[-1] == table.start[-1]:
        return outcomes
    listed = given.earned(outcomes.listed())
    upper = bounds.upper[listed.pairs(), listed.successor % table.n_states]
    opened = listed.select((listed.probability > 0) | (upper > 0))
    # Bounds take the place of probabilities, so any positive ones will do.
    widths = np.diff(opened.start)
    opened = opened._replace(probability=1 / np.repeat(widths, widths))
    return replace(
        outcomes, table=lay_out(opened, outcomes.terminal, table.discount, table.has_end)
    )


def _on_outcomes(bounds: _Bounds, outcomes: Outcomes) -> tuple[Floats, Floats]:
    """Return the bounds of each outcome, if they hold a distribution for each pair."""
    listing = outcomes.listing
    place = (listing.pairs(), listing.successor % outcomes.table.n_states)
    lower, upper = bounds.lower[place], bounds.upper[place]
    is_used = np.diff(listing.start) > 0

    def refuse(is_wrong: Bools, fault: str) -> None:
        is_wrong = is_wrong & is_used[: is_wrong.size]
        if is_wrong.any():
            pair = int(is_wrong.argmax())
            raise ValueError(f"The bounds for {outcomes.names.of_pair(pair)} {fault}.")

    times_listed = sp.csr_array((np.ones(lower.size), place), shape=bounds.lower.shape)
    either = bounds.lower + bounds.upper
    outside = (either - either.multiply(times_listed > 0)).sum(axis=1)
    refuse(outside > 0, "allow a successor that the model lacks. List it, even at probability 0")
    repeats = listing.by_pair(np.maximum, times_listed[place]) > 1
    refuse(repeats, "are for a successor that has several rewards. Merge those outcomes")
    crosses = listing.by_pair(np.maximum, lower > upper) > 0
    refuse(crosses, "have a lower bound above its upper bound. Swap them")
    least, most = listing.by_pair(np.add, lower), listing.by_pair(np.add, upper)
    is_empty = ((least > 1 + _SLACK) | (most < 1 - _SLACK)) & is_used
    sums = f"{least[is_empty.argmax()]:.12g} and {most[is_empty.argmax()]:.12g}"
    refuse(is_empty, f"hold no distribution: their sums are {sums}. Widen them to hold 1")
    return lower, upper
