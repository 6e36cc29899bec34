"""Slips in the paper and its talk, each as a counterexample. None changes a bound's order."""

from __future__ import annotations

import math

import numpy as np
from scipy.stats import binom

import revi
from revi.studies import Rows
from theory import bounds, estimators, families

# A fork's rows are certain, so neither this ball nor the samples move them.
BALL = revi.Chi2(0.01)
N_SAMPLES = 10**14  # More than the theorems ask for, so that only their K is at fault.

Row = dict[str, object]


def all_slips() -> Rows:
    """Return each counterexample."""
    return [loss_shrinks_each_step(), lemma_10(), theorems(), lemma_9()]


def loss_shrinks_each_step(discount: float = 0.9, stay_reward: float = 0.5) -> Row:
    """The talk and Section 5: the greedy policy's loss shrinks by the discount at each step."""
    mdp = families.fork(discount, stay_reward)
    return _row(
        statement="the policy's loss contracts",
        instance=f"fork({discount}, {stay_reward})",
        quantity="loss at K = 2",
        found=_loss_after(mdp, sweeps=2),
        allowed=discount * _loss_after(mdp, sweeps=1),
    )


def lemma_10(discount: float = 0.3, stay_reward: float = 0.001) -> Row:
    """Policy k loses at most 2 discount H times the error of V_k. But it is greedy for V_(k-1)."""
    mdp = families.fork(discount, stay_reward)
    after_one_sweep = revi.value_iteration(mdp, BALL, iterations=1).values
    optimum = revi.solve(mdp, BALL, tol=1e-12).values
    error = float(np.abs(after_one_sweep - optimum).max())
    return _row(
        statement="Lemma 10",
        instance=f"fork({discount}, {stay_reward})",
        quantity="loss at k = 1",
        found=_loss_after(mdp, sweeps=1),
        allowed=2 * discount * error / (1 - discount),
    )


def theorems(
    discount: float = 0.05, stay_reward: float = 0.001, epsilon: float = 0.03, extra_sweeps: int = 0
) -> Row:
    """Theorems 1 to 3 inherit that slip, so at a small discount their K is one too few."""
    mdp = families.fork(discount, stay_reward)
    sweeps = bounds.iterations(discount=discount, epsilon=epsilon) + extra_sweeps
    return _row(
        statement="Theorems 1 to 3",
        instance=f"fork({discount}, {stay_reward})",
        quantity=f"loss at K = {sweeps}",
        found=_loss_after(mdp, sweeps),
        allowed=epsilon,
    )


def lemma_9(
    values: tuple[float, float] = (1, -1), n_samples: int = 1000, delta: float = 0.05
) -> Row:
    """Hoeffding's bound with the norm of V in place of its range, which signed values double."""
    n_rows = 2  # Each is a fair coin between the two values.
    heads_value, tails_value = values
    norm = max(abs(heads_value), abs(tails_value))
    stated_error = norm * math.sqrt(math.log(2 * n_rows / delta) / (2 * n_samples))

    heads = np.arange(n_samples + 1)
    errors = np.abs((heads / n_samples - 0.5) * (heads_value - tails_value))
    failing_heads = heads[errors > stated_error]
    one_row_fails = float(binom.pmf(failing_heads, n_samples, 0.5).sum())
    any_row_fails = 1 - (1 - one_row_fails) ** n_rows
    return _row(
        statement="Lemma 9",
        instance=f"two fair rows, V = {values}, N = {n_samples}",
        quantity="failure probability",
        found=any_row_fails,
        allowed=delta,
    )


def _loss_after(fork: revi.MDP, sweeps: int) -> float:
    """Return the loss of REVI's policy. On a fork, every trial has the same."""
    (loss,) = estimators.policy_losses(fork, BALL, N_SAMPLES, trials=1, seed=0, sweeps=sweeps)
    return float(loss)


def _row(*, statement: str, instance: str, quantity: str, found: float, allowed: float) -> Row:
    return {
        "statement": statement,
        "instance": instance,
        "quantity": quantity,
        "found": found,
        "allowed": allowed,
        "refuted": "yes" if found > allowed else "no",
    }
