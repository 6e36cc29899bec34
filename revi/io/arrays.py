"""Models as dense or sparse arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from revi import checks
from revi.kernels.compiling import Floats
from revi.outcomes import Listing, Names, Outcomes, availability, check_size, validate

_SHAPES = (
    "P must have shape (S, A, S), or be sparse with shape (S * A, S). For (A, S, S), or a list of "
    "A matrices, pass action_axis=0."
)


def read(
    P: Any,
    R: Any,
    discount: float,
    terminal: ArrayLike | None,
    initial: ArrayLike | None,
    available: ArrayLike | None,
    action_axis: int,
) -> Outcomes:
    """Return the model of `MDP.from_arrays`."""
    action_axis = checks.whole("action_axis", action_axis, 0, 1)
    rows = compressed("P", pair_rows("P", P, action_axis))
    shape = (rows.shape[1], rows.shape[0] // rows.shape[1])
    names = Names.numbered(*shape)
    check_size(names)
    listing = Listing(rows.indptr, rows.indices, rows.data, np.empty(0), True)
    offered = np.ones(shape, bool) if available is None else availability(available, shape)

    is_sparse = sp.issparse(R) or _is_sparse_list(R)
    reward: Any = R if is_sparse else checks.numeric("R", R)
    given = reward.shape if hasattr(reward, "shape") else (len(reward), *reward[0].shape)
    if given in (shape, shape[:1]):
        reward = np.broadcast_to((reward.toarray() if is_sparse else reward).T, shape[::-1]).T
        # An empty row with the reward -inf is how `write` marks a pair that is not available.
        offered &= (reward != -np.inf) | (np.diff(rows.indptr) > 0).reshape(shape)
        listing = listing._replace(reward=reward.astype(np.float64).ravel(), on_transitions=False)
    else:
        wanted = (*(shape if action_axis else shape[::-1]), shape[0])
        if given not in (rows.shape, wanted):
            raise ValueError(
                f"R has shape {given}. With {shape[0]} states and {shape[1]} actions it must be "
                f"{shape}, {shape[:1]}, or shaped like P for rewards on transitions."
            )
        by_pair = reward if given == rows.shape else pair_rows("R", reward, action_axis)
        by_pair = compressed("R", by_pair) if sp.issparse(by_pair) else by_pair
        on_outcomes = by_pair[listing.pairs(), rows.indices] if rows.nnz else np.empty(0)
        listing = listing._replace(reward=np.asarray(on_outcomes).ravel())
    return validate(
        listing, names, discount=discount, terminal=terminal, initial=initial, available=offered
    )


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
