"""Checks of the theorems at their own N and K, and of the steps in their proofs."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.stats import binom

import revi
from revi import checks
from revi.studies import Rows
from theory import bounds, catalogue, families, measuring
from theory.catalogue import BALLS

ROBUST = {kind: ball for kind, ball in BALLS.items() if ball}
EPSILON = 0.1


def row(
    check: str,
    instance: str,
    kind: str,
    measured: float,
    least: float = -math.inf,
    most: float = math.inf,
) -> dict[str, Any]:
    """Return a row of `checks.csv`, which passes if the measured number is in its range."""
    passed = "yes" if least <= measured <= most else "no"
    return {
        "check": check,
        "instance": instance,
        "set": kind,
        "measured": float(measured),
        "least": float(least),
        "most": float(most),
        "passed": passed,
    }


def _log_stated(mdp: revi.MDP, ball: revi.Ball) -> float:
    return bounds.samples_for_model(mdp, ball, epsilon=EPSILON, delta=measuring.FAILURE_RATE)[0]


def failure_rates(seed: int, trials: int = 1000) -> Rows:
    """Count Algorithm 1's failures at the stated N and K. A millionth of that N must fail."""
    limit, rows = float(binom.ppf(0.999, trials, measuring.FAILURE_RATE)), []

    def failures(mdp: revi.MDP, ball: revi.Ball, shrink: float) -> int:
        n = math.ceil(
            math.exp(min(_log_stated(mdp, ball), math.log(measuring.MOST_SAMPLES))) / shrink
        )
        sweeps = bounds.iterations(discount=mdp.discount, epsilon=EPSILON)
        return int(
            (
                revi.replicate(
                    mdp, ball, n_samples=n, trials=trials, iterations=sweeps, seed=seed
                ).policy_loss
                > EPSILON
            ).sum()
        )

    for kind, ball in ROBUST.items():
        for name, mdp in (("gate", families.gate(ball)), ("star, S = 64", families.star(ball, 64))):
            rows.append(
                row(
                    f"failures in {trials} at the stated N and K",
                    name,
                    kind,
                    failures(mdp, ball, 1),
                    most=limit,
                )
            )
        if kind != "kl":  # Its stated N is capped, so a millionth of it means nothing.
            rows.append(
                row(
                    f"control: failures in {trials} at a millionth of N",
                    "gate",
                    kind,
                    failures(families.gate(ball), ball, 1e6),
                    least=limit + 1,
                )
            )
    return rows


def slack(seed: int, searches: int = 16) -> Rows:
    """Measure how many powers of ten too large each stated N is, and the propositions' bounds."""
    root, rows = checks.seed_sequence(seed), []
    for kind, ball in ROBUST.items():
        instances = {
            "gate": families.gate(ball),
            "star, S = 64": families.star(ball, 64),
            "gate, H = 1600": families.gate(ball, horizon=1600),
        }
        for name, mdp in instances.items():
            found = _least_samples(measuring.policy_losses, mdp, ball, root, searches)
            rows.append(
                row(
                    "log10 of the stated N over the policy's N*",
                    name,
                    kind,
                    (_log_stated(mdp, ball) - found) / math.log(10),
                    least=0,
                )
            )
        for size in (128, 2048) if kind != "kl" else ():
            mdp = families.dense(size)
            seen = np.quantile(
                measuring.deviations(mdp, ball, 10**6, 100, root), 1 - measuring.FAILURE_RATE
            )
            stated = bounds.uniform_deviation(
                ball,
                n_states=size,
                n_actions=1,
                discount=mdp.discount,
                n_samples=1e6,
                delta=measuring.FAILURE_RATE,
            )
            rows.append(
                row(
                    "the proposition's bound over the deviation, N = 1e6",
                    f"dense, S = {size}",
                    kind,
                    stated / seen,
                    least=1,
                )
            )
    return rows


def _least_samples(
    estimator: measuring.Estimator, mdp: revi.MDP, ball: revi.Ball | None, root: Any, searches: int
) -> float:
    seeds = (checks.child_seed(root, i) for i in range(searches))
    return float(
        np.mean(
            [
                measuring.search(estimator, mdp, ball, EPSILON, 200, seed, measuring.MOST_SAMPLES)
                for seed in seeds
            ]
        )
    )


def sweeps_needed() -> Rows:
    """Count the sweeps after which the gate's values are within epsilon, against the stated K."""
    rows, stated = [], bounds.iterations(discount=0.9, epsilon=EPSILON)
    for kind, ball in ROBUST.items():
        mdp = families.gate(ball)
        trace: Any = revi.value_iteration(mdp, ball, iterations=10 * stated, trace=True).trace
        errors = np.abs(trace - revi.solve(mdp, ball).values)
        rows.append(
            row(
                "sweeps until the values are within epsilon",
                "gate",
                kind,
                (errors.max(axis=1) > EPSILON).sum(),
                most=stated,
            )
        )
    return rows


def split(seed: int, n_models: int = 200) -> Rows:
    """Check the proof's bound on each term of its split, on random models with N = 100.

    The loss is at most T1 + T2 + T3 by the triangle inequality, so that needs no check. Nor does
    the sum of the three bounds, which holds whenever each of them does.
    """
    rows = []
    for kind, ball in ROBUST.items():
        rng, largest = np.random.default_rng(seed), defaultdict[str, float](float)
        for _ in range(n_models):
            mdp = revi.MDP.from_arrays(
                rng.dirichlet(np.ones(5), (5, 2)), rng.random((5, 2)), discount=0.9
            )
            for sweeps_ratios in _ratios(mdp, revi.estimate(mdp, 100, seed=rng), ball):
                largest.update(
                    {name: max(largest[name], ratio) for name, ratio in sweeps_ratios.items()}
                )
        rows += [
            row(f"largest {name}", f"{n_models} random models", kind, ratio, most=1 + 1e-9)
            for name, ratio in largest.items()
        ]
    return rows


def _ratios(mdp: revi.MDP, drawn: revi.MDP, ball: revi.Ball) -> list[dict[str, float]]:
    g, horizon, ratios = mdp.discount, 1 / (1 - mdp.discount), []
    best, drawn_best = (revi.solve(model, ball, tol=1e-11).values for model in (mdp, drawn))

    def apart(a: Any, b: Any) -> float:
        return float(np.abs(a - b).max())

    def deviation(values: Any) -> float:
        return apart(revi.bellman(mdp, ball, values), revi.bellman(drawn, ball, values)) / g

    for k in (1, 2, 5, 10, 20, 50):
        run = revi.value_iteration(drawn, ball, iterations=k)
        true, seen = (
            revi.evaluate(model, run.policy, ball, tol=1e-11).values for model in (mdp, drawn)
        )
        first, second, third = apart(best, drawn_best), apart(drawn_best, seen), apart(seen, true)
        ratios.append(
            {
                "T1 / (g H D(V*))": first / (g * horizon * deviation(best)),
                "T2 / (2 g^(K+1) H^2)": second / (2 * g ** (k + 1) * horizon**2),
                "T3 / (g H D(estimated value of the policy))": third
                / (g * horizon * deviation(seen)),
                "error of V_K / (g^K H)": apart(run.values, drawn_best) / (g**k * horizon),
            }
        )
    return ratios


def standard_errors(mdp: revi.MDP, ball: revi.Ball | None) -> Any:
    """Return each value's standard error times sqrt(N), by the delta method, for pair rewards."""
    best, states = revi.solve(mdp, ball), np.arange(mdp.n_states)
    rows, worst = (
        model.to_arrays()[0][states * mdp.n_actions + best.policy].toarray()
        for model in (mdp, best.worst_case_model())
    )
    variances = np.zeros(mdp.n_states)
    for state, p in enumerate(rows):
        for j in np.flatnonzero(p) if p.max() < 1 else ():
            step = 1e-3 * min(p[j], 1 - p[j])
            up, down = (p + sign * step * ((states == j) - p) for sign in (1, -1))
            change = (
                (up - down) @ best.values
                if ball is None
                else ball.worst_case(up, best.values)[0] - ball.worst_case(down, best.values)[0]
            )
            variances[state] += (
                p[j] * (change / (2 * step)) ** 2 if step > 1e-9 or p[j] < 0.5 else 0.0
            )
    return mdp.discount * np.sqrt(
        np.linalg.inv(np.eye(mdp.n_states) - mdp.discount * worst) ** 2 @ variances
    )


def delta_method(seed: int, searches: int = 16) -> Rows:
    """Compare the value's N* with the delta method's, which is behind the predicted slopes."""
    root, rows = checks.seed_sequence(seed), []
    cases: list[Any] = [
        (f"gate, H = {h}", kind, families.gate(ball, horizon=h), ball)
        for kind, ball in BALLS.items()
        for h in (100, 1600)
    ]
    cases += [(f"trap, H = {h}", "kl", *catalogue.kl_trap().at(h)[:2]) for h in (20, 40)]
    for name, kind, mdp, ball in cases:
        predicted = (1.645 * standard_errors(mdp, ball).max() / EPSILON) ** 2
        found = math.exp(_least_samples(measuring.value_errors, mdp, ball, root, searches))
        rows.append(row("N* over the delta method's", name, kind, found / predicted, 0.8, 1.2))
    return rows
