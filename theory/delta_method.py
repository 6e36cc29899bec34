"""The delta method, which is behind the predicted slopes, and a check of it against N*."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import revi
from revi import checks
from revi.studies import Rows
from theory import catalogue, estimators, families, measuring
from theory.checking import EPSILON, check_row

NORMAL_QUANTILE = 1.645  # A normal error is over this many standard errors in a tenth of trials.
AGREEMENT = 0.2  # How far N* may be from the prediction, as a share of it.

RELATIVE_STEP = 1e-3  # Of a central difference, as a share of the way to probability 0 or 1.
SMALLEST_STEP_NEAR_ONE = 1e-9  # Added to a probability near 1, a smaller one loses its digits.


class Case(NamedTuple):
    """An instance on which the prediction is checked."""

    name: str
    kind: str
    mdp: revi.MDP
    ball: revi.Ball | None


def check_predictions(seed: int, searches: int = measuring.SEARCHES) -> Rows:
    """Compare the value's N* with the delta method's."""
    root = checks.seed_sequence(seed)
    rows = []
    for case in _cases():
        largest_standard_error = standard_errors(case.mdp, case.ball).max()
        predicted = (NORMAL_QUANTILE * largest_standard_error / EPSILON) ** 2
        found_log_n = measuring.repeat_search(
            estimators.value_errors, case.mdp, case.ball, EPSILON, searches=searches, seed=root
        )
        found = math.exp(np.mean(found_log_n))
        rows.append(
            check_row(
                "N* over the delta method's",
                instance=case.name,
                kind=case.kind,
                measured=found / predicted,
                least=1 - AGREEMENT,
                most=1 + AGREEMENT,
            )
        )
    return rows


def standard_errors(mdp: revi.MDP, ball: revi.Ball | None) -> NDArray:
    """Return each value's standard error times sqrt(N), by the delta method, for pair rewards.

    Errors `e` in the worst cases of the policy's rows move the values by
    ``discount * inv(I - discount * Q) @ e``, where `Q` has the worst distributions. Each row is
    sampled on its own, so their variances add.
    """
    best = revi.solve(mdp, ball)
    nominal_rows = _rows_of_policy(mdp, best.policy)
    worst_rows = _rows_of_policy(best.worst_case_model(), best.policy)
    variances = np.array([_worst_case_variance(p, best.values, ball) for p in nominal_rows])
    visits = np.linalg.inv(np.eye(mdp.n_states) - mdp.discount * worst_rows)
    return mdp.discount * np.sqrt(visits**2 @ variances)


def _cases() -> list[Case]:
    """Return the ends of the grids of the two studies of the horizon."""
    cases = []
    for kind, ball in catalogue.BALLS.items():
        for horizon in (100, 1600):
            gate = families.gate(ball, horizon=horizon)
            cases.append(Case(f"gate, H = {horizon}", kind, gate, ball))
    trap_study = catalogue.kl_trap()
    for horizon in (20, 40):
        trap = trap_study.at(horizon)
        cases.append(Case(f"trap, H = {horizon}", "kl", trap.mdp, trap.ball))
    return cases


def _rows_of_policy(mdp: revi.MDP, policy: NDArray) -> NDArray:
    P, _ = mdp.to_arrays()
    pairs = np.arange(mdp.n_states) * mdp.n_actions + policy
    return P[pairs].toarray()


def _worst_case_variance(p: NDArray, values: NDArray, ball: revi.Ball | None) -> float:
    """Return N times the variance of the worst case, when the row `p` is estimated from N draws.

    That is the mean square of a draw's influence: the slope of the worst case as the row moves
    toward the successor that was drawn.
    """
    if p.max() >= 1:  # Every draw is the same.
        return 0.0
    variance = 0.0
    for successor in np.flatnonzero(p):
        chance = p[successor]
        step = RELATIVE_STEP * min(chance, 1 - chance)
        if chance >= 0.5 and step <= SMALLEST_STEP_NEAR_ONE:
            continue  # A successor that is all but certain has next to no influence.
        certain = np.zeros(p.size)
        certain[successor] = 1.0
        shift = step * (certain - p)
        influence = _change_in_worst_case(p - shift, p + shift, values, ball) / (2 * step)
        variance += chance * influence**2
    return variance


def _change_in_worst_case(
    before: NDArray, after: NDArray, values: NDArray, ball: revi.Ball | None
) -> float:
    if ball is None:
        return float((after - before) @ values)
    worst_before, _ = ball.worst_case(before, values)
    worst_after, _ = ball.worst_case(after, values)
    return worst_after - worst_before
