"""Models as dense or sparse arrays."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, FloatRows, Floats, Ints
from revi.outcomes import arguments
from revi.outcomes.arguments import ByState, Start, States
from revi.outcomes.listing import Listing, check_size
from revi.outcomes.names import Names
from revi.outcomes.rewards import Rule
from revi.outcomes.validation import Outcomes, validate

# Dense, sparse, or a list of either. SciPy's sparse classes have no types to check against.
Matrix: TypeAlias = Any


class _Moves(NamedTuple):
    """The outcomes with their rewards, and the other moves that `R` gives a reward for."""

    listing: Listing
    unlisted: Listing | None = None


def read(
    P: Matrix,
    R: Matrix,
    *,
    discount: float,
    terminal: States | None,
    initial: Start | None,
    available: ArrayLike | None,
    arrival: ByState | None,
    action_axis: int,
) -> Outcomes:
    """Return the model of `MDP.from_arrays`."""
    action_axis = checks.whole("action_axis", action_axis, 0, 1)
    rows = compressed("P", pair_rows("P", P, action_axis))
    n_pairs, n_states = rows.shape
    n_actions = n_pairs // n_states
    names = Names.numbered(n_states, n_actions)
    check_size(names)
    listing = Listing(rows.indptr, rows.indices, rows.data, np.empty(0), on_transitions=True)
    offered = arguments.availability(available, names)
    is_terminal = arguments.terminal_mask(terminal, names)

    is_sparse = sp.issparse(R) or _is_sparse_list(R)
    reward = R if is_sparse else checks.numeric("R", R)
    shape = reward.shape if hasattr(reward, "shape") else (len(reward), *reward[0].shape)
    like_P = (n_states, n_actions, n_states) if action_axis else (n_actions, n_states, n_states)
    if shape in (offered.shape, (n_states,)):
        arguments.check_order("R", arguments.labels_of(R), names)
        by_pair = _pair_rewards(reward, is_terminal, n_actions)
        # An empty row with the reward -inf is how `write` marks a pair that is not available.
        is_left_out = (by_pair == -np.inf) & (np.diff(rows.indptr) == 0)
        offered &= ~is_left_out.reshape(offered.shape)
        moves = _Moves(listing._replace(reward=by_pair, on_transitions=False))
    elif shape in (rows.shape, like_P):
        if shape != rows.shape:
            reward = pair_rows("R", reward, action_axis)
        if is_sparse:
            moves = _with_sparse_rewards(listing, compressed("R", reward), names)
        else:
            active = (offered & ~is_terminal[:, None]).ravel()
            moves = _with_dense_rewards(listing, reward, active, names)
    else:
        raise ValueError(
            f"R has shape {shape}. With {n_states} states and {n_actions} actions it must be "
            f"{offered.shape}, {(n_states,)}, or shaped like P for rewards on transitions."
        )
    return validate(
        moves.listing,
        names,
        discount=discount,
        terminal=is_terminal,
        initial=initial,
        available=offered,
        arrival=arrival,
        unlisted=moves.unlisted,
    )


def _pair_rewards(R: Matrix, is_terminal: Bools, n_actions: int) -> Floats:
    """Return the reward of each pair, from an `(S, A)` or an `(S,)` array."""
    reward = checks.numeric("R", R.toarray()) if sp.issparse(R) else R
    if reward.ndim == 2:
        return np.asarray(reward.flatten())
    _refuse_terminal_rewards(reward, is_terminal)
    return np.repeat(reward, n_actions)


def _refuse_terminal_rewards(reward: Floats, is_terminal: Bools) -> None:
    """Refuse rewards by state that would be lost, since no step is taken from a terminal state."""
    lost = np.flatnonzero(is_terminal & (reward != 0))
    if lost.size and (reward != reward[0]).any():
        raise ValueError(
            f"R[{lost[0]}] is {reward[lost[0]]}, but state {lost[0]} is terminal. R is earned on "
            "leaving a state, so that reward would be lost. Set it to 0 in R and, if it is earned "
            "on entering the state, give it in arrival=."
        )


def _with_sparse_rewards(listing: Listing, R: sp.csr_array, names: Names) -> _Moves:
    has_same_rows = np.array_equal(R.indptr, listing.start)
    if has_same_rows and np.array_equal(R.indices, listing.successor) and R.has_canonical_format:
        return _Moves(listing._replace(reward=R.data))
    listing = listing._replace(reward=_entries(R, listing.pairs(), listing.successor))
    stored = R.tocoo(copy=True)
    stored.sum_duplicates()
    listed = sp.csr_array((np.ones(listing.reward.size), listing.successor, listing.start), R.shape)
    is_other = _entries(listed, stored.row, stored.col) == 0
    is_given = is_other & np.isfinite(stored.data)
    if not stored.data[is_other].any() or not is_given.any():
        return _Moves(listing)
    unlisted = _unlisted(names, stored.row[is_given], stored.col[is_given], stored.data[is_given])
    return _Moves(listing, unlisted)


def _with_dense_rewards(listing: Listing, R: FloatRows, active: Bools, names: Names) -> _Moves:
    pair = listing.pairs()
    reward = R[pair, listing.successor]
    is_possible = listing.probability != 0
    is_impossible_move = np.repeat(active[:, None], R.shape[1], axis=1)
    is_impossible_move[pair[is_possible], listing.successor[is_possible]] = False
    # Zeros that only fill the array give nothing. Beside a NaN or any other number, they are meant.
    is_filled_with_zeros = not R.any(where=is_impossible_move)
    is_given = is_impossible_move & np.isfinite(R)
    if is_filled_with_zeros or not is_given.any():
        return _Moves(listing._replace(reward=np.where(is_possible, reward, np.nan)))
    reward[~is_possible & ~np.isfinite(reward)] = np.nan
    listing = listing._replace(reward=reward)

    # A reward for every move would make a backup cost S for each pair. Mostly a rule says it all.
    rule = Rule.of(listing.of_pairs(active), len(names.states))
    by_rule = rule.reward(np.arange(len(R))[:, None], np.arange(len(names.states)))
    if rule.covers_given and np.all(by_rule == R, where=is_given):
        return _Moves(listing)
    first = active.argmax()
    if np.isfinite(R[first]).all() and np.all(R[first] == R, where=active[:, None]):
        # One pair's rewards are enough to show rule 3.
        is_given[first + 1 :] = False
    is_given[pair, listing.successor] = False
    pair, successor = np.nonzero(is_given)
    return _Moves(listing, _unlisted(names, pair, successor, R[is_given]))


def _unlisted(names: Names, pair: Ints, successor: Ints, reward: Floats) -> Listing:
    return Listing.of_columns(names, pair, successor.astype(np.int32), np.zeros(pair.size), reward)


def _entries(matrix: sp.csr_array, rows: Ints, columns: Ints) -> Floats:
    return np.asarray(matrix[rows, columns]).ravel() if rows.size else np.empty(0)


def write(outcomes: Outcomes) -> tuple[sp.csr_array, Floats]:
    """Return the arrays of `MDP.to_arrays`."""
    table = outcomes.table
    listing = outcomes.listing
    n_actions = table.n_actions
    is_absorbing = outcomes.terminal
    if table.has_end:  # One more state stands for every end.
        is_absorbing = np.append(is_absorbing, True)
    n_states = is_absorbing.size
    absorbing = np.flatnonzero(np.repeat(is_absorbing, n_actions))

    pair = np.concatenate([listing.pairs(), absorbing])
    successor = np.concatenate(
        [np.minimum(listing.successor, n_states - 1), absorbing // n_actions]
    )
    probability = np.concatenate([listing.probability, np.ones(absorbing.size)])
    P = sp.csr_array((probability, (pair, successor)), shape=(n_states * n_actions, n_states))

    reward = np.zeros(n_states * n_actions)
    reward[: table.reward.size] = table.reward
    if listing.on_transitions:
        expected = listing.by_pair(np.add, listing.probability * listing.reward)
        reward[: expected.size] = np.where(table.reward > -np.inf, expected, -np.inf)
    return P, reward.reshape(n_states, n_actions)


def pair_rows(name: str, array: Matrix, action_axis: int = 1) -> Matrix:
    """Return an array over transitions as an `(S * A, S)` matrix, sparse if it came so."""
    advice = (
        f"{name} must have shape (S, A, S), or be sparse with shape (S * A, S). For (A, S, S), or "
        "a list of A matrices, pass action_axis=0."
    )
    if _is_sparse_list(array):
        shapes = {np.shape(matrix) for matrix in array}
        n_states = np.shape(array[0])[0]
        if action_axis != 0 or shapes != {(n_states, n_states)}:
            raise ValueError(f"{name} is a list of matrices of shape {sorted(shapes)}. {advice}")
        by_action = sp.vstack([compressed(name, matrix) for matrix in array], format="csr")
        row_of_pair = np.arange(by_action.shape[0]).reshape(len(array), n_states).T.ravel()
        return by_action[row_of_pair]
    if sp.issparse(array):
        is_matrix = array.ndim == 2 and 0 not in array.shape
        if not is_matrix or array.shape[0] % array.shape[1] != 0 or action_axis == 0:
            raise ValueError(f"{name} is one sparse matrix of shape {array.shape}. {advice}")
        return array
    dense = checks.numeric(name, array)
    state_axis = 1 - action_axis
    if dense.ndim != 3 or not dense.size or dense.shape[state_axis] != dense.shape[2]:
        raise ValueError(
            f"{name} has shape {dense.shape}, with action_axis={action_axis}. {advice}"
        )
    return np.moveaxis(dense, action_axis, 1).reshape(-1, dense.shape[2])


def _is_sparse_list(array: Matrix) -> bool:
    is_list = isinstance(array, list | tuple) or getattr(array, "dtype", None) == np.dtype(object)
    return is_list and any(map(sp.issparse, array))


def compressed(name: str, matrix: Matrix) -> sp.csr_array:
    """Return a CSR matrix of doubles whose indices are in range, which SciPy does not ensure."""
    try:
        rows = sp.csr_array(matrix)
        rows.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}.") from None
    rows.data = checks.numeric(name, rows.data)
    return rows
