"""The empirical model: the frequencies of some draws for each pair."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from revi.kernels import sampling
from revi.kernels.runtime.stream import new_stream
from revi.kernels.runtime.team import new_meter
from revi.model.mdp import MDP
from revi.model.simulator import Simulator

MOST_SAMPLES = 10**15  # Doubles count exactly up to 9e15.


def estimate(model: MDP | Simulator, n_samples: int, seed: np.random.SeedSequence) -> MDP:
    """Return the model of `n_samples` draws for each pair. A known one keeps all but its odds."""
    if isinstance(model, Simulator):
        return model.estimate(n_samples, np.random.default_rng(seed))
    known = model.outcomes
    table = sampling.blank(known.table)
    sampling.draw(known.table, table, float(n_samples), new_stream(seed), new_meter())
    counts = model.available * n_samples
    return MDP(replace(known, table=table, counts=counts, origin=known, reward_variance=None))
