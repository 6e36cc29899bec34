"""The interval ball. Its worst case gives each outcome its lower bound, then fills the lowest."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from revi import checks
from revi.balls.base import Ball
from revi.io.arrays import compressed, pair_rows
from revi.kernels.compiling import Floats, implements
from revi.kernels.lanes import load, maximum, minimum, where
from revi.kernels.quantile import Bounded, bounds
from revi.kernels.rows import Row
from revi.model import MDP, checked_model
from revi.outcomes import lay_out, listing_of, padded

_EMPTY = "hold no distribution: their sums are {:.12g} and {:.12g}. Widen them to hold 1"
_SLACK = 1e-9  # By how much rounding may make bounds miss a sum of 1.


class _Bounds(NamedTuple):
    radius: Floats
    lower: Floats  # For each outcome. Empty where the radius gives the bounds.
    upper: Floats


class IntervalParameters(_Bounds, Bounded):
    pass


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

    _parameters = IntervalParameters

    def __init__(
        self,
        radius: ArrayLike | None = None,
        *,
        lower: Any = None,
        upper: Any = None,
        action_axis: int = 1,
    ) -> None:
        self._is_centred = lower is None and upper is None
        if (radius is None) == self._is_centred or (lower is None) != (upper is None):
            raise TypeError("Interval takes either a radius, or both lower= and upper=.")
        super().__init__(0.0 if radius is None else radius)
        given = {} if self._is_centred else {"lower": lower, "upper": upper}
        self._bounds = [_as_rows(name, bound, action_axis) for name, bound in given.items()]

    @classmethod
    def from_table(cls, source: Any, mdp: MDP, **options: Any) -> Interval:
        """Read the bounds for `mdp` from a table's columns `lower` and `upper`.

        `source` and `options` are as in `MDP.from_table`, and may be the model's own table.
        """
        from revi.io.tables import read_bounds

        lower, upper = read_bounds(source, checked_model(mdp)._outcomes.names, **options)
        return cls(lower=lower, upper=upper)

    def __repr__(self) -> str:
        return (
            super().__repr__()
            if self._is_centred
            else f"Interval(<bounds on {self._bounds[1].nnz:,} transitions>)"
        )

    def _key(self) -> list[Any]:
        return [
            *super()._key(),
            *(part for b in self._bounds for part in (b.indptr, b.indices, b.data)),
        ]

    def _opened(self, mdp: MDP) -> MDP:
        known = mdp._outcomes
        if self._is_centred or known.given.listed.start[-1] == mdp.n_outcomes:
            return mdp
        self._check_bounds_shape(mdp)
        listed = known.given.earned(known.listed())
        upper = self._bounds[1][listed.pairs(), listed.successor % mdp.n_states]
        # Bounds take the place of probabilities, so any positive ones will do.
        opened = listed.select((listed.probability > 0) | (upper > 0))
        widths = np.diff(opened.start)
        opened = opened._replace(probability=1 / np.repeat(widths, widths))
        table = lay_out(opened, known.terminal, mdp.discount, known.table.has_end)
        given = replace(known.given, listed=listing_of(table), arrival=0 * known.given.arrival)
        return MDP(replace(known, table=table, given=given))

    def _check_bounds_shape(self, mdp: MDP) -> None:
        used = mdp.available.ravel()
        heights = (used.size, np.flatnonzero(used).max(initial=0) + 1)
        for bound in self._bounds:
            if bound.shape[1] != mdp.n_states or bound.shape[0] not in heights:
                raise ValueError(
                    f"The bounds have {bound.shape} rows and columns, and the model has "
                    f"{used.size, mdp.n_states}."
                )

    def _extras(self, mdp: MDP) -> tuple[Any, ...]:
        if self._is_centred:
            return np.empty(0), np.empty(0)
        listing, names, n_states = mdp._outcomes.listing, mdp._outcomes.names, mdp.n_states
        pair, successor, used = listing.pairs(), listing.successor % n_states, mdp.available.ravel()
        self._check_bounds_shape(mdp)
        lower, upper = (bound[pair, successor] for bound in self._bounds)
        listed = sp.csr_array((np.ones(pair.size), (pair, successor)), shape=self._bounds[0].shape)
        either = self._bounds[0] + self._bounds[1]
        outside = np.zeros(used.size)
        outside[: either.shape[0]] = (either - either.multiply(listed > 0)).sum(axis=1)
        least, most = listing.by_pair(np.add, lower), listing.by_pair(np.add, upper)
        repeats = listing.by_pair(np.maximum, listed[pair, successor]) > 1
        crossed = listing.by_pair(np.maximum, lower > upper) > 0
        faults = [
            (outside > 0, "allow a successor that the model lacks. List it, even at probability 0"),
            (repeats, "are for a successor that has several rewards. Merge those outcomes"),
            (crossed, "have a lower bound above its upper bound. Swap them"),
            ((least > 1 + _SLACK) | (most < 1 - _SLACK), _EMPTY),
        ]
        for found, fault in faults:
            for bad in np.flatnonzero(found & used)[:1]:
                reason = fault.format(least[bad], most[bad])
                raise ValueError(f"The bounds for {names.of_pair(bad)} {reason}.")
        return padded(lower, np.float64), padded(upper, np.float64)


def _as_rows(name: str, bound: Any, action_axis: int) -> Any:
    is_one_row = not sp.issparse(bound) and np.isscalar(next(iter(np.atleast_1d(bound)[:1]), 0.0))
    rows = (
        checks.finite(name, bound).reshape(1, -1)
        if is_one_row
        else pair_rows(name, bound, action_axis)
    )
    rows = compressed(name, rows).copy()
    for bad in np.flatnonzero(~((rows.data >= 0) & (rows.data <= 1)))[:1]:
        place = (
            f"row {np.searchsorted(rows.indptr, bad, 'right') - 1}, successor {rows.indices[bad]}"
        )
        raise ValueError(
            f"{name} is {rows.data[bad]} at {place}. It must be a probability, from 0 to 1."
        )
    return rows


@implements(bounds, IntervalParameters)
def _bounds(ball: IntervalParameters, row: Row, radius: float, j: int) -> Any:
    lower, upper = maximum(load(row.p, j) - radius, 0.0), minimum(load(row.p, j) + radius, 1.0)
    if ball.lower.size:
        lower, upper = load(ball.lower, row.first + j), load(ball.upper, row.first + j)
    live = load(row.p, j) > 0.0
    return where(live, lower, 0.0), where(live, upper - lower, 0.0)
