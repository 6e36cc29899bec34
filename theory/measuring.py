"""The errors of many trials, and the least sample size that keeps them small."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

import revi
from revi import checks, studies

FAILURE_RATE = 0.1  # The theorems' 2 * delta.
MOST_SAMPLES = 1e14
HALVINGS = 12

Estimator = Callable[..., Any]  # (mdp, ball, n_samples, trials, seed) -> the error of each trial.


def value_errors(
    mdp: revi.MDP, ball: revi.Ball | None, n_samples: int, trials: int, seed: Any
) -> Any:
    """Return ``max abs(V_hat - V*)`` of each of REVI's trials."""
    return revi.replicate(mdp, ball, n_samples=n_samples, trials=trials, seed=seed).value_error


def policy_losses(
    mdp: revi.MDP, ball: revi.Ball | None, n_samples: int, trials: int, seed: Any
) -> Any:
    """Return ``max (V* - V^policy)`` of each of REVI's trials: the theorems' own quantity."""
    return revi.replicate(mdp, ball, n_samples=n_samples, trials=trials, seed=seed).policy_loss


def learner_losses(
    learner: studies.Learner,
    mdp: revi.MDP,
    ball: revi.Ball | None,
    n_samples: int,
    trials: int,
    seed: Any,
) -> Any:
    """Return the policy's loss in each trial of a learner, given `n_samples` for each pair."""
    best, budget = revi.solve(mdp, ball), n_samples * int(mdp.available.sum())
    return np.array(
        [
            studies.policy_loss(learner, best, budget, checks.child_seed(seed, trial))[0]
            for trial in range(trials)
        ]
    )


def deviations(mdp: revi.MDP, ball: revi.Ball, n_samples: int, trials: int, seed: Any) -> Any:
    """Return a lower bound on each trial's largest error in a worst case, over all values up to H.

    It tries the values that are H on a row's overdrawn outcomes and 0 elsewhere, and the reverse.
    """
    rows, size = mdp.to_arrays()[0][np.flatnonzero(mdp.available)], mdp.n_states
    count = trials * rows.shape[0]  # Every trial's rows go in one model, and so in one draw.
    pairs = -(-count // size) * size
    used = (np.arange(pairs) < count).reshape(size, -1)
    P = sp.vstack([*[rows] * trials, sp.csr_array((pairs - count, size))])
    copies = revi.MDP.from_arrays(
        P, np.zeros(size), discount=0, available=used, terminal=~used.any(axis=1)
    )
    true = np.tile(rows.toarray(), (trials, 1))
    drawn = revi.estimate(copies, n_samples, seed=seed).to_arrays()[0][:count].toarray()
    # With two levels of value, a row's worst case depends only on the mass at each.
    masses = np.array([(p * (drawn > true)).sum(axis=1) for p in (true, drawn)]).clip(0, 1)
    splits = np.stack([masses, 1 - masses], axis=-1).reshape(-1, 2)
    two_levels = revi.MDP.from_arrays([splits, splits], [0, 0], discount=1)
    worst = np.array(
        [
            revi.bellman(two_levels, ball, values)[0].reshape(2, trials, -1)
            for values in ([1, 0], [0, 1])
        ]
    )
    return np.abs(worst[:, 0] - worst[:, 1]).max(axis=(0, 2)) / (1 - mdp.discount)


def search(
    estimator: Estimator,
    mdp: revi.MDP,
    ball: revi.Ball | None,
    epsilon: float,
    trials: int,
    seed: Any,
    most: float,
) -> float:
    """Return ln N*: the least N at which at most a tenth of the trials err by over epsilon.

    It halves the range of ln N, with fresh trials each time. It returns `inf` if no N was enough,
    and 0 if one sample is.
    """
    low, high = 0.0, math.log(most)
    for step in range(HALVINGS):
        middle = (low + high) / 2
        errors = estimator(
            mdp, ball, round(math.exp(middle)), trials, checks.child_seed(seed, step)
        )
        low, high = (
            (low, middle)
            if np.sum(~(errors <= epsilon)) <= FAILURE_RATE * trials
            else (middle, high)
        )
    return math.inf if high == math.log(most) else 0.0 if low == 0 else (low + high) / 2
