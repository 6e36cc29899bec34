"""Checks of the steps in the theorems' proof, which splits the policy's loss in three.

- T1 is the distance from V* to the estimated model's optimal values.
- T2 is from those to the value of REVI's policy in the estimated model.
- T3 is from that to the policy's value in the true model.

In the names of the checks, `g` is the discount, and `D(V)` is the largest error of any pair's
estimated worst case at the values `V`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import revi
from revi.studies import Rows
from theory.catalogue import ROBUST_BALLS
from theory.checking import check_row

# Small random models, with few enough samples for every term to be well above rounding.
N_STATES = 5
N_ACTIONS = 2
DISCOUNT = 0.9
N_SAMPLES = 100
SWEEPS = (1, 2, 5, 10, 20, 50)

TOLERANCE = 1e-11  # Of each solve.
LARGEST_RATIO = 1 + 1e-9  # Of a term to its bound: 1, but for the error of the solves.


def split(seed: int, n_models: int = 200) -> Rows:
    """Check the proof's bound on each term of its split, on random models.

    The loss is at most T1 + T2 + T3 by the triangle inequality, so that needs no check. Nor does
    the sum of the three bounds, which holds whenever each of them does.
    """
    rows = []
    for kind, ball in ROBUST_BALLS.items():
        for name, ratio in _largest_ratios(ball, seed, n_models).items():
            rows.append(
                check_row(
                    f"largest {name}",
                    instance=f"{n_models} random models",
                    kind=kind,
                    measured=ratio,
                    most=LARGEST_RATIO,
                )
            )
    return rows


def _largest_ratios(ball: revi.Ball, seed: int, n_models: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    largest: dict[str, float] = defaultdict(float)
    for _ in range(n_models):
        truth = _random_model(rng)
        estimate = revi.estimate(truth, N_SAMPLES, seed=rng)
        for name, ratio in _ratios(truth, estimate, ball):
            largest[name] = max(largest[name], ratio)
    return largest


def _random_model(rng: np.random.Generator) -> revi.MDP:
    P = rng.dirichlet(np.ones(N_STATES), size=(N_STATES, N_ACTIONS))
    R = rng.random((N_STATES, N_ACTIONS))
    return revi.MDP.from_arrays(P, R, discount=DISCOUNT)


def _ratios(truth: revi.MDP, estimate: revi.MDP, ball: revi.Ball) -> Iterator[tuple[str, float]]:
    """Yield each term over its bound, with the ratio's name, after each number of `SWEEPS`."""
    discount = truth.discount
    horizon = 1 / (1 - discount)

    def deviation(values: NDArray) -> float:
        true_backup = revi.bellman(truth, ball, values)
        estimated_backup = revi.bellman(estimate, ball, values)
        return _distance(true_backup, estimated_backup) / discount

    true_optimum = revi.solve(truth, ball, tol=TOLERANCE).values
    estimated_optimum = revi.solve(estimate, ball, tol=TOLERANCE).values
    t1 = _distance(true_optimum, estimated_optimum)
    t1_bound = discount * horizon * deviation(true_optimum)
    yield "T1 / (g H D(V*))", t1 / t1_bound

    for sweeps in SWEEPS:
        run = revi.value_iteration(estimate, ball, iterations=sweeps)
        true_value = revi.evaluate(truth, run.policy, ball, tol=TOLERANCE).values
        estimated_value = revi.evaluate(estimate, run.policy, ball, tol=TOLERANCE).values

        t2 = _distance(estimated_optimum, estimated_value)
        t2_bound = 2 * discount ** (sweeps + 1) * horizon**2
        yield "T2 / (2 g^(K+1) H^2)", t2 / t2_bound

        t3 = _distance(estimated_value, true_value)
        t3_bound = discount * horizon * deviation(estimated_value)
        yield "T3 / (g H D(estimated value of the policy))", t3 / t3_bound

        error = _distance(run.values, estimated_optimum)
        error_bound = discount**sweeps * horizon
        yield "error of V_K / (g^K H)", error / error_bound


def _distance(a: NDArray, b: NDArray) -> float:
    return float(np.abs(a - b).max())
