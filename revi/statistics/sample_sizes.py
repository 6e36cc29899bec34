"""How many samples are enough, found by running REVI on the model or on a pilot estimate."""

from __future__ import annotations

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
_CLOSE_ENOUGH = 1.1
_AIMED_ATTEMPTS = 4  # After these, the errors are not falling as 1 / sqrt(N).

ErrorAt = Callable[[int, int, float], float]  # (samples, trials, share) -> what that share exceeds.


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
    return _close_bracket(error_at, n_samples, epsilon, delta)


def _close_bracket(error_at: ErrorAt, n_samples: int, epsilon: float, delta: float) -> int:
    """Return a size that is enough by two standard errors, where a tenth fewer is not."""
    trials = max(_LEAST_TRIALS, math.ceil(_EXPECTED_FAILURES / min(delta, 1 - delta + 0.01)))
    allowed = delta - 2 * math.sqrt(delta * (1 - delta) / trials)
    too_few, enough = 0, math.inf
    for attempt in itertools.count():
        error = error_at(n_samples, trials, allowed)
        if error <= epsilon:
            enough = n_samples
        else:
            too_few = n_samples
        if too_few == MOST_SAMPLES:
            raise ValueError(
                f"Even {too_few:.0e} samples leave an error of {error:.2g}. Ask for a larger "
                "epsilon."
            )
        if enough <= max(_CLOSE_ENOUGH * too_few, too_few + 1):
            break
        # Aim just past the crossing. Where that fails, halve the bracket, or double to find one.
        past = 0.98 if error <= epsilon else 1.02
        n_samples = _rescaled(n_samples, error / epsilon * past, least_factor=0.25)
        is_lost = attempt >= _AIMED_ATTEMPTS
        if enough < math.inf and (is_lost or not too_few < n_samples < enough):
            n_samples = round(math.sqrt(max(too_few, enough / 16) * enough))
        elif is_lost:
            n_samples = max(n_samples, 2 * too_few)
        n_samples = int(min(max(n_samples, too_few + 1), enough - 1, MOST_SAMPLES))
    return int(enough)


def _rescaled(n_samples: int, error_ratio: float, least_factor: float) -> int:
    """Return the size that would meet epsilon, if errors fall as 1 / sqrt(N)."""
    factor = max(min(error_ratio, 1e8) ** 2, least_factor)
    return max(1, min(math.ceil(n_samples * factor), MOST_SAMPLES))
