"""N*: the least sample size that keeps the error small in most trials."""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.random import SeedSequence

import revi
from revi import checks, studies
from theory.estimators import Estimator

FAILURE_RATE = 0.1  # The theorems' 2 * delta.
MOST_SAMPLES = 1e14  # Where a search gives up. The KL trap, at its hardest, needs 3e12.
HALVINGS = 12  # They narrow ln N from a range of 32 to one of 0.008, so N to within 1%.
TRIALS = 200  # At each halving, unless a study says otherwise. About 20 of them fail at N*.
SEARCHES = 16  # One search is noisy, so N* is the geometric mean of this many.


def search(
    estimator: Estimator,
    mdp: revi.MDP,
    ball: revi.Ball | None,
    epsilon: float,
    trials: int,
    seed: SeedSequence,
    most_samples: float,
) -> float:
    """Return ln N*: the least N at which at most a tenth of the trials err by over epsilon.

    It halves the range of ln N, with fresh trials each time. It returns `inf` if no N was enough,
    and 0 if one sample is.
    """
    steps = itertools.count()

    def is_enough(n_samples: int) -> bool:
        errors = estimator(mdp, ball, n_samples, trials, checks.child_seed(seed, next(steps)))
        succeeded = errors <= epsilon  # An error of NaN is no success.
        return bool(np.sum(~succeeded) <= FAILURE_RATE * trials)

    log_most_samples = math.log(most_samples)
    low, high = studies.bisect_log_samples(is_enough, 0.0, log_most_samples, HALVINGS)
    if high == log_most_samples:  # Every N that was tried failed.
        return math.inf
    if low == 0:  # None did.
        return 0.0
    return (low + high) / 2


def repeat_search(
    estimator: Estimator,
    mdp: revi.MDP,
    ball: revi.Ball | None,
    epsilon: float,
    *,
    searches: int,
    seed: SeedSequence,
    trials: int = TRIALS,
    most_samples: float = MOST_SAMPLES,
) -> list[float]:
    """Return the ln N* of each of several independent searches."""
    seeds = [checks.child_seed(seed, index) for index in range(searches)]
    return [search(estimator, mdp, ball, epsilon, trials, own, most_samples) for own in seeds]
