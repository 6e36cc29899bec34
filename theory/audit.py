"""Slips in the paper and its talk, each as a counterexample. None changes a bound's order."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.stats import binom

import revi
from revi.studies import Rows
from theory import bounds, families

BALL = revi.Chi2(0.01)  # A fork's rows are certain, so neither this ball nor the samples move them.


def _loss(mdp: revi.MDP, sweeps: int) -> float:
    policy = revi.learn(mdp, BALL, n_samples=10**14, iterations=sweeps, seed=0).policy
    return float(
        (
            revi.solve(mdp, BALL, tol=1e-12).values
            - revi.evaluate(mdp, policy, BALL, tol=1e-12).values
        ).max()
    )


def _row(
    statement: str, instance: str, quantity: str, found: float, allowed: float
) -> dict[str, Any]:
    refuted = "yes" if found > allowed else "no"
    return {
        "statement": statement,
        "instance": instance,
        "quantity": quantity,
        "found": found,
        "allowed": allowed,
        "refuted": refuted,
    }


def loss_shrinks_each_step(discount: float = 0.9, stay_reward: float = 0.5) -> dict[str, Any]:
    """The talk and Section 5: the greedy policy's loss shrinks by the discount at each step."""
    mdp = families.fork(discount, stay_reward)
    return _row(
        "the policy's loss contracts",
        f"fork({discount}, {stay_reward})",
        "loss at K = 2",
        _loss(mdp, 2),
        discount * _loss(mdp, 1),
    )


def lemma_10(discount: float = 0.3, stay_reward: float = 0.001) -> dict[str, Any]:
    """Policy k loses at most 2 discount H times the error of V_k. But it is greedy for V_(k-1)."""
    mdp = families.fork(discount, stay_reward)
    error = np.abs(
        revi.value_iteration(mdp, BALL, iterations=1).values
        - revi.solve(mdp, BALL, tol=1e-12).values
    ).max()
    return _row(
        "Lemma 10",
        f"fork({discount}, {stay_reward})",
        "loss at k = 1",
        _loss(mdp, 1),
        float(2 * discount * error / (1 - discount)),
    )


def theorems(
    discount: float = 0.05, stay_reward: float = 0.001, epsilon: float = 0.03, extra_sweeps: int = 0
) -> dict[str, Any]:
    """Theorems 1 to 3 inherit that slip, so at a small discount their K is one too few."""
    sweeps = bounds.iterations(discount=discount, epsilon=epsilon) + extra_sweeps
    loss = _loss(families.fork(discount, stay_reward), sweeps)
    return _row(
        "Theorems 1 to 3",
        f"fork({discount}, {stay_reward})",
        f"loss at K = {sweeps}",
        loss,
        epsilon,
    )


def lemma_9(
    values: tuple[float, float] = (1, -1), n_samples: int = 1000, delta: float = 0.05
) -> dict[str, Any]:
    """Hoeffding's bound with the norm of V in place of its range, which signed values double."""
    limit = max(map(abs, values)) * math.sqrt(math.log(2 * 2 / delta) / (2 * n_samples))
    heads = np.arange(n_samples + 1)
    exceeds = np.abs((heads / n_samples - 0.5) * (values[0] - values[1])) > limit
    either = 1 - (1 - float(binom.pmf(heads[exceeds], n_samples, 0.5).sum())) ** 2
    return _row(
        "Lemma 9",
        f"two fair rows, V = {values}, N = {n_samples}",
        "failure probability",
        either,
        delta,
    )


def all_slips() -> Rows:
    """Return each counterexample."""
    return [loss_shrinks_each_step(), lemma_10(), theorems(), lemma_9()]
