"""Models as dense or sparse arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, Floats, Ints
from revi.outcomes.listing import Listing, check_size
from revi.outcomes.names import Names
from revi.outcomes.rewards import Rule
from revi.outcomes.validation import Outcomes, availability, terminal_mask, validate

_SHAPES = (
    "P must have shape (S, A, S), or be sparse with shape (S * A, S). For (A, S, S), or a list of "
    "A matrices, pass action_axis=0."
)


def read(
    P: Any, R: Any, *, available: ArrayLike | None, action_axis: int, terminal: Any, **options: Any
) -> Outcomes:
    """Return the model of `MDP.from_arrays`. `options` are those of `validate`."""
    action_axis = checks.whole("action_axis", action_axis, 0, 1)
    rows = compressed("P", pair_rows("P", P, action_axis))
    n_states = rows.shape[1]
    shape = (n_states, rows.shape[0] // n_states)
    names = Names.numbered(*shape)
    check_size(names)
    listing = Listing(rows.indptr, rows.indices, rows.data, np.empty(0), True)
    offered = np.ones(shape, bool) if available is None else availability(available, shape)
    is_terminal = terminal_mask(terminal, n_states)

    is_sparse = sp.issparse(R) or _is_sparse_list(R)
    reward: Any = R if is_sparse else checks.numeric("R", R)
    given = reward.shape if hasattr(reward, "shape") else (len(reward), *reward[0].shape)
    like_P = (*(shape if action_axis else shape[::-1]), n_states)
    unlisted = None
    if given in (shape, shape[:1]):
        reward = reward.toarray() if is_sparse else reward
        if reward.ndim == 1:
            _refuse_terminal_rewards(reward, is_terminal)
        reward = np.broadcast_to(reward.T, shape[::-1]).T
        # An empty row with the reward -inf is how `write` marks a pair that is not available.
        offered &= (reward != -np.inf) | (np.diff(rows.indptr) > 0).reshape(shape)
        listing = listing._replace(reward=reward.astype(np.float64).ravel(), on_transitions=False)
    elif given in (rows.shape, like_P):
        by_pair = reward if given == rows.shape else pair_rows("R", reward, action_axis)
        if is_sparse:
            listing, unlisted = _with_sparse_rewards(listing, compressed("R", by_pair), names)
        else:
            active = (offered & ~is_terminal[:, None]).ravel()
            listing, unlisted = _with_dense_rewards(listing, by_pair, active, names)
    else:
        raise ValueError(
            f"R has shape {given}. With {n_states} states and {shape[1]} actions it must be "
            f"{shape}, {shape[:1]}, or shaped like P for rewards on transitions."
        )
    return validate(
        listing, names, terminal=is_terminal, available=offered, unlisted=unlisted, **options
    )


def _refuse_terminal_rewards(reward: Floats, is_terminal: Bools) -> None:
    """Refuse rewards by state that would be lost, since no step is taken from a terminal state."""
    lost = np.flatnonzero(is_terminal & (reward != 0))
    if lost.size and (reward != reward[0]).any():
        raise ValueError(
            f"R[{lost[0]}] is {reward[lost[0]]}, but state {lost[0]} is terminal. R is earned on "
            "leaving a state, so that reward would be lost. Set it to 0 in R and, if it is earned "
            "on entering the state, give it in arrival=."
        )


def _with_sparse_rewards(listing: Listing, R: Any, names: Names) -> tuple[Listing, Listing | None]:
    """Return the outcomes with their rewards, and the other moves that `R` has entries for."""
    is_aligned = np.array_equal(R.indptr, listing.start)
    if is_aligned and np.array_equal(R.indices, listing.successor) and R.has_canonical_format:
        return listing._replace(reward=R.data), None
    listing = listing._replace(reward=_entries(R, listing.pairs(), listing.successor))
    R = R.tocoo(copy=True)
    R.sum_duplicates()
    listed = sp.csr_array((np.ones(listing.reward.size), listing.successor, listing.start), R.shape)
    is_other = (_entries(listed, R.row, R.col) == 0) & np.isfinite(R.data)
    if not R.data[is_other].any():
        return listing, None
    return listing, _unlisted(names, R.row[is_other], R.col[is_other], R.data[is_other])


def _with_dense_rewards(
    listing: Listing, R: Floats, active: Bools, names: Names
) -> tuple[Listing, Listing | None]:
    """Return the outcomes with their rewards, and the other moves that `R` gives one for."""
    pair = listing.pairs()
    reward = R[pair, listing.successor]
    is_possible = listing.probability != 0
    is_given = np.isfinite(R) & active[:, None]
    is_given[pair[is_possible], listing.successor[is_possible]] = False
    if not R.any(where=is_given):  # Zeros that only fill the array give nothing.
        return listing._replace(reward=np.where(is_possible, reward, np.nan)), None
    reward[~is_possible & ~np.isfinite(reward)] = np.nan
    listing = listing._replace(reward=reward)

    # A reward for every move would make a backup cost S for each pair. Mostly a rule says it all.
    rule = Rule.of(listing.of_pairs(active), len(names.states))
    by_rule = rule.reward(np.arange(len(R))[:, None], np.arange(len(names.states)))
    if rule.covers_given and np.all(by_rule == R, where=is_given):
        return listing, None
    first = active.argmax()
    if np.isfinite(R[first]).all() and np.all(R[first] == R, where=active[:, None]):
        # One pair's rewards are enough to show rule 3.
        is_given[first + 1 :] = False
    is_given[pair, listing.successor] = False
    pair, successor = np.nonzero(is_given)
    return listing, _unlisted(names, pair, successor, R[is_given])


def _unlisted(names: Names, pair: Ints, successor: Ints, reward: Floats) -> Listing:
    return Listing.of_columns(names, pair, successor.astype(np.int32), np.zeros(pair.size), reward)


def _entries(matrix: Any, rows: Ints, columns: Ints) -> Floats:
    return np.asarray(matrix[rows, columns]).ravel() if rows.size else np.empty(0)


def write(outcomes: Outcomes) -> tuple[Any, Floats]:
    """Return the arrays of `MDP.to_arrays`."""
    table, listing = outcomes.table, outcomes.listing
    size, n_actions = table.n_states + table.has_end, table.n_actions
    absorbing = np.flatnonzero(np.repeat(np.append(outcomes.terminal, True)[:size], n_actions))
    pair = np.concatenate([listing.pairs(), absorbing])
    successor = np.concatenate([np.minimum(listing.successor, size - 1), absorbing // n_actions])
    probability = np.concatenate([listing.probability, np.ones(absorbing.size)])
    reward = np.zeros(size * n_actions)
    reward[: table.reward.size] = table.reward
    if listing.on_transitions:
        expected = listing.by_pair(np.add, listing.probability * listing.reward)
        reward[: expected.size] = np.where(table.reward > -np.inf, expected, -np.inf)
    P = sp.csr_array((probability, (pair, successor)), shape=(size * n_actions, size))
    return P, reward.reshape(size, n_actions)


def pair_rows(name: str, array: Any, action_axis: int = 1) -> Any:
    """Return an array over transitions as an `(S * A, S)` matrix, sparse if it came so."""
    shapes = _SHAPES.replace("P", name, 1)
    if _is_sparse_list(array):
        sizes = {np.shape(matrix) for matrix in array}
        size = np.shape(array[0])[0]
        if action_axis != 0 or sizes != {(size, size)}:
            raise ValueError(f"{name} is a list of matrices of shape {sorted(sizes)}. {shapes}")
        stacked = sp.vstack([compressed(name, matrix) for matrix in array], format="csr")
        return stacked[np.arange(stacked.shape[0]).reshape(len(array), size).T.ravel()]
    if sp.issparse(array):
        if (
            array.ndim != 2
            or 0 in array.shape
            or array.shape[0] % array.shape[1]
            or not action_axis
        ):
            raise ValueError(f"{name} is one sparse matrix of shape {array.shape}. {shapes}")
        return array
    dense = checks.numeric(name, array)
    if dense.ndim != 3 or not dense.size or dense.shape[1 - action_axis] != dense.shape[2]:
        raise ValueError(
            f"{name} has shape {dense.shape}, with action_axis={action_axis}. {shapes}"
        )
    return np.moveaxis(dense, action_axis, 1).reshape(-1, dense.shape[2])


def _is_sparse_list(array: Any) -> bool:
    is_list = isinstance(array, list | tuple) or getattr(array, "dtype", None) == np.dtype(object)
    return is_list and any(map(sp.issparse, array))


def compressed(name: str, matrix: Any) -> Any:
    """Return a CSR matrix of doubles whose indices are in range, which SciPy does not ensure."""
    try:
        rows = sp.csr_array(matrix)
        rows.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}.") from None
    rows.data = checks.numeric(name, rows.data)
    return rows
