"""How many samples are enough, found by running REVI on the model or on a pilot estimate."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from revi import checks
from revi.model.estimates import MOST_SAMPLES
from revi.objectives.base import Effort
from revi.problem import Problem
from revi.statistics.trials import Runner

LEAST_DELTA = 1e-4
_NUMBERS_AT_ONCE = 20_000_000
_FIRST_SAMPLES = 10**9  # From above: with few draws, a rare outcome can look harmless.
_SCOUTING_ROUNDS = 3
_SCOUTING_TRIALS = 60
_LEAST_TRIALS = 1000
_EXPECTED_FAILURES = 60  # Enough trials to see this many.
_CLOSE_ENOUGH = 1.1  # The answer is at most this many times a size that is too few.
_FIRST_STEP = 1.09  # Under that, so a good guess needs no bisection.


def plan_samples(
    problem: Problem, epsilon: float, delta: float, root: np.random.SeedSequence
) -> int:
    """Return the size of `revi.plan_samples`."""
    mdp = problem.mdp
    effort = Effort(threads=checks.threads(None))
    if epsilon < 1e-4:  # The default tolerance would be over a hundredth of it.
        effort = Effort(tol=epsilon / 100, threads=effort.threads)
    runner = Runner(mdp, problem.ball, problem.objective, None, effort)
    seeds = (checks.child_seed(root, key) for key in itertools.count(1))
    at_once = max(1, _NUMBERS_AT_ONCE // (mdp.n_states * mdp.n_actions))

    def error_at(n_samples: int, trials: int, share: float) -> float:
        """Return the error that this share of the trials exceeds."""
        errors = []
        for done in range(0, trials, at_once):
            run = runner.run(n_samples, min(at_once, trials - done), next(seeds), judges=False)
            assert run.value_error is not None
            errors.append(run.value_error)
        return float(np.quantile(np.concatenate(errors), 1 - share, method="higher"))

    n_samples = _FIRST_SAMPLES
    for _ in range(_SCOUTING_ROUNDS):
        error = error_at(n_samples, _SCOUTING_TRIALS, max(delta, 0.1))
        n_samples = _rescaled(n_samples, error / epsilon, least_factor=1e-3)

    trials = max(_LEAST_TRIALS, math.ceil(_EXPECTED_FAILURES / min(delta, 1 - delta + 0.01)))
    allowed = delta - 2 * math.sqrt(delta * (1 - delta) / trials)  # Two standard errors under.

    @functools.cache
    def error_of(n_samples: int) -> float:
        return error_at(n_samples, trials, allowed)

    def is_enough(n_samples: int) -> bool:
        if n_samples == MOST_SAMPLES and error_of(n_samples) > epsilon:
            raise ValueError(
                f"Even {n_samples:.0e} samples leave an error of {error_of(n_samples):.2g}. Ask "
                "for a larger epsilon."
            )
        return error_of(n_samples) <= epsilon

    guess = _rescaled(n_samples, error_of(n_samples) / epsilon, least_factor=0.25)
    too_few, enough = _bracket(is_enough, guess)
    if enough <= too_few + 1:
        return enough
    low = math.log(too_few)
    high = math.log(enough)
    halvings = math.ceil(math.log2((high - low) / math.log(_CLOSE_ENOUGH)))
    _, high = bisect_log_samples(is_enough, low, high, halvings)
    return min(round(math.exp(high)), enough)


def bisect_log_samples(
    is_enough: Callable[[int], bool], low: float, high: float, halvings: int
) -> tuple[float, float]:
    """Return a narrower range of ln N that holds the least N that is enough."""
    for _ in range(halvings):
        middle = (low + high) / 2
        if is_enough(round(math.exp(middle))):
            high = middle
        else:
            low = middle
    return low, high


def _bracket(is_enough: Callable[[int], bool], guess: int) -> tuple[int, int]:
    """Return a size that is too few and one that is enough, by ever longer steps from a guess."""
    too_few = enough = guess
    factor = _FIRST_STEP
    while not is_enough(enough):
        too_few = enough
        enough = min(math.ceil(enough * factor), MOST_SAMPLES)
        factor *= factor
    while too_few > 0 and is_enough(too_few):
        enough = too_few
        too_few = min(math.ceil(too_few / factor), too_few - 1)
        factor *= factor
    return too_few, enough


def _rescaled(n_samples: int, error_ratio: float, least_factor: float) -> int:
    """Return the size that would meet epsilon, if errors fall as 1 / sqrt(N)."""
    factor = max(min(error_ratio, 1e8) ** 2, least_factor)
    return max(1, min(math.ceil(n_samples * factor), MOST_SAMPLES))
