"""REVI: robust empirical value iteration, Algorithm 1 of the paper."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from revi import checks
from revi.balls.base import Ball
from revi.balls.nominal import checked_ball
from revi.kernels import sampler, team
from revi.kernels.stream import new_stream
from revi.model import MDP, checked_model
from revi.planning import checked_tol, solve
from revi.simulator import Simulator
from revi.solution import Solution
from revi.sweeping import value_iteration


def learn(
    model: MDP | Simulator,
    ball: Ball | None = None,
    *,
    n_samples: int,
    iterations: int | None = None,
    tol: float | None = None,
    seed: Any = None,
) -> Solution:
    """Run REVI: draw from the model, centre the balls on what was drawn, and plan against them.

    Parameters
    ----------
    n_samples : int
        The paper's N: successors drawn for each pair.
    iterations : int, optional
        The paper's K. Without it, the estimated model is solved to `tol`.
    seed : int, SeedSequence or Generator, optional

    Returns
    -------
    Solution
        Its `model` is the estimate, and its `interval()` gives error bars.
    """
    iterations = check_learning(model, ball, iterations, tol)
    empirical = estimate(model, n_samples, seed=seed)
    if iterations is None:
        return solve(empirical, ball, tol=tol)
    return value_iteration(empirical, ball, iterations=iterations)


def estimate(model: MDP | Simulator, n_samples: int, *, seed: Any = None) -> MDP:
    """Return the empirical model, from `n_samples` draws for each pair.

    From a known model only the probabilities are estimated, at a cost that hardly grows with
    `n_samples`, up to 1e15. Its rewards, terminal states and ends are kept.
    """
    n_samples = checked_samples(n_samples)
    seed = checks.seed_sequence(seed)
    if isinstance(model, Simulator):
        return model._estimate(n_samples, np.random.default_rng(seed))
    known, table = checked_model(model)._outcomes, sampler.blank(model._table)
    sampler.draw(known.table, table, float(n_samples), new_stream(seed), team.new_meter())
    return MDP(
        replace(
            known,
            table=table,
            counts=model.available * n_samples,
            origin=known,
            reward_variance=None,
        )
    )


def checked_samples(n_samples: int) -> int:
    """Return a number of draws for each pair."""
    return checks.whole("n_samples", n_samples, 1, 10**15)


def check_learning(
    model: MDP | Simulator, ball: Ball | None, iterations: int | None, tol: float | None
) -> int | None:
    """Refuse what cannot be learned before anything is drawn, and return `iterations`."""
    if not isinstance(model, Simulator) and checked_model(model)._outcomes.origin == "log":
        raise ValueError(
            "This model comes from a log, so it is a sample already, and drawing from it would "
            "only add noise. Use revi.solve(mdp, ball), and that solution's interval() for error "
            "bars."
        )
    if not checked_ball(ball)._is_centred:
        raise ValueError(
            f"{ball} does not depend on the probabilities, so there is nothing to learn. Use "
            "revi.solve."
        )
    checked_ball(ball)._check_shape(model.n_states, model.n_actions)
    if checked_tol(tol) and iterations is not None:
        raise ValueError("Give iterations, for a fixed number of sweeps, or tol, but not both.")
    return None if iterations is None else checks.whole("iterations", iterations)
