"""Theorem 4's example, on which the non-robust policy loses the order of 1 / (1 - discount).

Left leads to state 0, and right to state 1. In the paper's second model, right in state 1 leads
to 0 instead. A TV radius of 1 on that pair alone has the same worst case as the two models.
"""

from __future__ import annotations

import revi
from revi.studies import Rows

DISCOUNTS = (0.5, 0.8, 0.9, 0.95, 0.99, 0.995, 0.999)
TOLERANCE = 1e-9  # Far below the least gap, 0.007.


def robustness_gap() -> Rows:
    """Return what the non-robust policy loses from state 0 in the worst case, at each discount."""
    ball = revi.TV([[0, 0], [0, 1]])
    rows = []
    for discount in DISCOUNTS:
        mdp = _example(discount)
        robust = revi.solve(mdp, ball, tol=TOLERANCE)
        non_robust_policy = revi.solve(mdp).policy
        non_robust = revi.evaluate(mdp, non_robust_policy, ball, tol=TOLERANCE)
        error_bound = robust.error_bound + non_robust.error_bound
        rows.append(
            {
                "discount": discount,
                "gap": float(robust.values[0] - non_robust.values[0]),
                "error_bound": float(f"{error_bound:.0e}"),  # Only its size means anything.
                "closed_form": discount / (99 * (1 - discount**2)),
                "theorem": discount / (198 * (1 - discount)),
            }
        )
    return rows


def _example(discount: float) -> revi.MDP:
    left = [1.0, 0.0]
    right = [0.0, 1.0]
    P = [[left, right], [left, right]]
    R = [[0, -100 * discount / 99], [0, 1]]
    return revi.MDP.from_arrays(P, R, discount=discount)
