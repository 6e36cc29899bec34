"""What a study measures: the error of each of many independent trials, at one sample size."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from numpy.random import SeedSequence
from numpy.typing import NDArray

import revi
from revi import checks, studies

# From (mdp, ball, n_samples, trials, seed) to the error of each trial.
Estimator = Callable[[revi.MDP, revi.Ball | None, int, int, SeedSequence], NDArray]


def value_errors(
    mdp: revi.MDP, ball: revi.Ball | None, n_samples: int, trials: int, seed: SeedSequence
) -> NDArray:
    """Return ``max abs(V_hat - V*)`` of each of REVI's trials."""
    runs = revi.replicate(mdp, ball, n_samples=n_samples, trials=trials, seed=seed)
    assert runs.value_error is not None  # Only a simulator has none.
    return runs.value_error


def policy_losses(
    mdp: revi.MDP,
    ball: revi.Ball | None,
    n_samples: int,
    trials: int,
    seed: SeedSequence | int,
    *,
    sweeps: int | None = None,
) -> NDArray:
    """Return ``max (V* - V^policy)`` of each of REVI's trials: the theorems' own quantity.

    REVI makes K = `sweeps` sweeps or, by default, solves its estimated model.
    """
    runs = revi.replicate(
        mdp, ball, n_samples=n_samples, trials=trials, iterations=sweeps, seed=seed
    )
    assert runs.policy_loss is not None
    return runs.policy_loss


def learner_losses(
    learner: studies.Learner,
    mdp: revi.MDP,
    ball: revi.Ball | None,
    n_samples: int,
    trials: int,
    seed: SeedSequence,
) -> NDArray:
    """Return the policy's loss in each trial of a learner, given `n_samples` for each pair."""
    best = revi.solve(mdp, ball)
    budget = n_samples * int(mdp.available.sum())
    losses = []
    for trial in range(trials):
        loss, _draws = studies.policy_loss(learner, best, budget, checks.child_seed(seed, trial))
        losses.append(loss)
    return np.array(losses)


def deviations(
    mdp: revi.MDP, ball: revi.Ball | None, n_samples: int, trials: int, seed: SeedSequence
) -> NDArray:
    """Return a lower bound on each trial's largest error in a worst case, over all values up to H.

    It tries the values that are H on a row's overdrawn outcomes and 0 elsewhere, and the reverse.
    """
    P, _ = mdp.to_arrays()
    rows = P[np.flatnonzero(mdp.available)]
    rows_of_all_trials = sp.vstack([rows] * trials)
    true = rows_of_all_trials.toarray()
    drawn = _estimate_rows(rows_of_all_trials, n_samples, seed)

    # With two levels of value, a row's worst case depends only on the mass at each.
    is_overdrawn = drawn > true
    true_mass = (true * is_overdrawn).sum(axis=1)
    drawn_mass = (drawn * is_overdrawn).sum(axis=1)
    true_worst = _two_level_worst_cases(true_mass, ball)
    drawn_worst = _two_level_worst_cases(drawn_mass, ball)

    error_by_row = np.abs(true_worst - drawn_worst).max(axis=0)
    error_by_trial = error_by_row.reshape(trials, -1).max(axis=1)
    return error_by_trial / (1 - mdp.discount)  # From values of 1 to values of H.


def _estimate_rows(rows: sp.csr_array, n_samples: int, seed: SeedSequence) -> NDArray:
    """Return an independent estimate of each row, from `n_samples` draws.

    The rows become the first pairs of one model, so that one call draws them all.
    """
    n_rows, n_states = rows.shape
    n_actions = math.ceil(n_rows / n_states)
    n_pairs = n_states * n_actions
    empty_rows = sp.csr_array((n_pairs - n_rows, n_states))
    has_row = (np.arange(n_pairs) < n_rows).reshape(n_states, n_actions)
    model = revi.MDP.from_arrays(
        sp.vstack([rows, empty_rows]),
        np.zeros(n_states),
        discount=0,
        available=has_row,
        terminal=~has_row.any(axis=1),
    )
    estimated, _ = revi.estimate(model, n_samples, seed=seed).to_arrays()
    return estimated[:n_rows].toarray()


def _two_level_worst_cases(masses: NDArray, ball: revi.Ball | None) -> NDArray:
    """Return the worst case of each row (mass, 1 - mass), for the values (1, 0) and (0, 1).

    The rows become the actions of a two-state model, so that one backup does them all. The result
    has shape (2, rows).
    """
    masses = masses.clip(0, 1)  # Rounding can take a sum past 1.
    rows = np.column_stack([masses, 1 - masses])
    model = revi.MDP.from_arrays([rows, rows], [0, 0], discount=1)
    worst_cases = []
    for values in ([1, 0], [0, 1]):
        q_values = revi.bellman(model, ball, values)
        worst_cases.append(q_values[0])  # Both states have the same rows.
    return np.array(worst_cases)
