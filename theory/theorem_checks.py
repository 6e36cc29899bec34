"""Checks of the theorems at their own N and K, constants included."""

from __future__ import annotations

import math

import numpy as np
from numpy.random import SeedSequence
from scipy.stats import binom

import revi
from revi import checks
from revi.studies import Rows
from theory import bounds, estimators, families, measuring
from theory.catalogue import ROBUST_BALLS
from theory.checking import EPSILON, check_row

# A theorem that fails exactly as often as it may still passes with this probability.
CONFIDENCE = 0.999

# The propositions are tried on the ends of the grid of their study.
DENSE_SIZES = (128, 2048)
DEVIATION_SAMPLES = 10**6
DEVIATION_TRIALS = 100


def failure_rates(seed: int, trials: int = 1000) -> Rows:
    """Count Algorithm 1's failures at the stated N and K. A millionth of that N must fail."""
    most_failures = float(binom.ppf(CONFIDENCE, trials, measuring.FAILURE_RATE))
    rows = []
    for kind, ball in ROBUST_BALLS.items():
        for name, mdp in _instances(ball).items():
            rows.append(
                check_row(
                    f"failures in {trials} at the stated N and K",
                    instance=name,
                    kind=kind,
                    measured=_count_failures(mdp, ball, trials, seed),
                    most=most_failures,
                )
            )
        if kind != "kl":  # Its stated N is capped, so a millionth of it means nothing.
            gate = families.gate(ball)
            rows.append(
                check_row(
                    f"control: failures in {trials} at a millionth of N",
                    instance="gate",
                    kind=kind,
                    measured=_count_failures(gate, ball, trials, seed, divide_n_by=1e6),
                    least=most_failures + 1,
                )
            )
    return rows


def slack(seed: int, searches: int = measuring.SEARCHES) -> Rows:
    """Measure how many powers of ten too large each stated N is, and the propositions' bounds."""
    root = checks.seed_sequence(seed)
    rows = []
    for kind, ball in ROBUST_BALLS.items():
        rows += _slack_of_theorem(kind, ball, searches, root)
        if kind != "kl":  # It has no proposition.
            rows += _slack_of_proposition(kind, ball, root)
    return rows


def sweeps_needed() -> Rows:
    """Count the sweeps after which the gate's values are within epsilon, against the stated K."""
    rows = []
    for kind, ball in ROBUST_BALLS.items():
        mdp = families.gate(ball)
        stated = bounds.iterations(discount=mdp.discount, epsilon=EPSILON)
        # Far more sweeps than stated, so that the count could exceed it.
        run = revi.value_iteration(mdp, ball, iterations=10 * stated, trace=True)
        assert run.trace is not None
        errors = np.abs(run.trace - revi.solve(mdp, ball).values).max(axis=1)
        rows.append(
            check_row(
                "sweeps until the values are within epsilon",
                instance="gate",
                kind=kind,
                measured=np.sum(errors > EPSILON),  # The errors fall, and the first is at k = 0.
                most=stated,
            )
        )
    return rows


def _instances(ball: revi.Ball) -> dict[str, revi.MDP]:
    return {"gate": families.gate(ball), "star, S = 64": families.star(ball, 64)}


def _stated_log_n(mdp: revi.MDP, ball: revi.Ball) -> float:
    return bounds.samples_for_model(mdp, ball, epsilon=EPSILON, delta=measuring.FAILURE_RATE).log_n


def _count_failures(
    mdp: revi.MDP, ball: revi.Ball, trials: int, seed: int, divide_n_by: float = 1
) -> int:
    """Count the trials whose policy loses over epsilon."""
    capped_log_n = min(_stated_log_n(mdp, ball), math.log(measuring.MOST_SAMPLES))
    n_samples = math.ceil(math.exp(capped_log_n) / divide_n_by)
    sweeps = bounds.iterations(discount=mdp.discount, epsilon=EPSILON)
    losses = estimators.policy_losses(mdp, ball, n_samples, trials, seed, sweeps=sweeps)
    return int(np.sum(losses > EPSILON))


def _slack_of_theorem(kind: str, ball: revi.Ball, searches: int, seed: SeedSequence) -> Rows:
    instances = {**_instances(ball), "gate, H = 1600": families.gate(ball, horizon=1600)}
    rows = []
    for name, mdp in instances.items():
        found_log_n = measuring.repeat_search(
            estimators.policy_losses, mdp, ball, EPSILON, searches=searches, seed=seed
        )
        log_ratio = _stated_log_n(mdp, ball) - float(np.mean(found_log_n))
        rows.append(
            check_row(
                "log10 of the stated N over the policy's N*",
                instance=name,
                kind=kind,
                measured=log_ratio / math.log(10),
                least=0,
            )
        )
    return rows


def _slack_of_proposition(kind: str, ball: revi.Ball, seed: SeedSequence) -> Rows:
    rows = []
    for n_states in DENSE_SIZES:
        mdp = families.dense(n_states)
        deviations = estimators.deviations(mdp, ball, DEVIATION_SAMPLES, DEVIATION_TRIALS, seed)
        seen = np.quantile(deviations, 1 - measuring.FAILURE_RATE)
        stated = bounds.uniform_deviation(
            ball,
            n_states=mdp.n_states,
            n_actions=mdp.n_actions,
            discount=mdp.discount,
            n_samples=DEVIATION_SAMPLES,
            delta=measuring.FAILURE_RATE,
        )
        rows.append(
            check_row(
                "the proposition's bound over the deviation, N = 1e6",
                instance=f"dense, S = {n_states}",
                kind=kind,
                measured=stated / seen,
                least=1,
            )
        )
    return rows
