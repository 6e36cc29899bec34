"""How many samples are enough, found by running REVI on the model or on a pilot estimate."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from revi import checks
from revi.balls.base import Ball
from revi.learning import check_learning, estimate
from revi.model import MDP
from revi.replication import Runner
from revi.simulator import Simulator

_MOST_SAMPLES = 10**15
_LEAST_DELTA = 1e-4
_CELLS_AT_ONCE = 20_000_000


def plan_samples(
    model: MDP | Simulator,
    ball: Ball | None = None,
    *,
    epsilon: float,
    delta: float,
    seed: Any = None,
    pilot: int = 2000,
) -> int:
    """Return the samples for each pair at which ``max abs(V_hat - V*) <= epsilon``.

    That holds with probability ``1 - delta``, and is measured: trials of `learn` at that size fail
    less often than `delta`, by two standard errors, and at a tenth fewer samples they do not.

    Parameters
    ----------
    model : MDP or Simulator
        An estimate, such as a log's, is taken as true.
    delta : float
        At least 1e-4.
    pilot : int
        Draws for each pair of a simulator. The plan cannot allow for an outcome that they miss.
    """
    epsilon = checks.positive("epsilon", epsilon)
    delta = checks.fraction("delta", delta)
    root = checks.seed_sequence(seed)
    if delta < _LEAST_DELTA:
        raise ValueError(
            f"delta is {delta:g}, and trials can check one down to {_LEAST_DELTA:g}. Ask for that."
        )
    if getattr(model, "counts", None) is None:
        check_learning(model, ball, None, None)
    mdp = (
        estimate(model, pilot, seed=checks.child_seed(root, 0))
        if isinstance(model, Simulator)
        else model
    )
    runner, streams = Runner(mdp, ball, None, None, checks.threads(None)), itertools.count(1)
    if mdp.discount < 1 and epsilon < 1e-4:
        runner.tol = epsilon / 100
    chunk = max(1, _CELLS_AT_ONCE // (mdp.n_states * mdp.n_actions))

    def error_at(n_samples: int, trials: int, share: float) -> float:
        """Return the error that this share of the trials exceed."""
        sizes = [min(chunk, trials - done) for done in range(0, trials, chunk)]
        runs = (
            runner.run(n_samples, size, checks.child_seed(root, next(streams)), judge=False)
            for size in sizes
        )
        return float(
            np.quantile(
                np.concatenate([run.value_error for run in runs]), 1 - share, method="higher"
            )
        )

    # A few trials find the scale, from above: with few draws, a rare outcome can look harmless.
    n = _MOST_SAMPLES // 10**6
    for _ in range(3):
        n = _rescaled(n, error_at(n, 60, max(delta, 0.1)) / epsilon, 1e-3)
    trials = max(1000, math.ceil(60 / min(delta, 1 - delta + 0.01)))
    allowed = delta - 2 * math.sqrt(delta * (1 - delta) / trials)
    too_few, enough = 0, math.inf
    for attempt in itertools.count():
        error = error_at(n, trials, allowed)
        too_few, enough = (too_few, n) if error <= epsilon else (n, enough)
        if too_few == _MOST_SAMPLES:
            raise ValueError(
                f"Even {too_few:.0e} samples leave an error of {error:.2g}. Ask for a larger "
                "epsilon."
            )
        if enough <= max(1.1 * too_few, too_few + 1):
            break
        # Errors mostly fall as 1 / sqrt(N). Aim just past the crossing, or else halve the bracket.
        n = _rescaled(n, error / epsilon * (0.98 if error <= epsilon else 1.02), 0.25)
        if enough < math.inf and (attempt > 3 or not too_few < n < enough):
            n = round(math.sqrt(max(too_few, enough / 16) * enough))
        n = int(
            min(
                max(n, too_few + 1, 2 * too_few * (attempt > 3 and enough == math.inf)),
                enough - 1,
                _MOST_SAMPLES,
            )
        )
    return int(enough)


def _rescaled(n: int, error_ratio: float, least_factor: float) -> int:
    return max(1, min(math.ceil(n * max(min(error_ratio, 1e8) ** 2, least_factor)), _MOST_SAMPLES))
