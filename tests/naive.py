"""Each ball by its definition, for CVXPY. It shares no code with `revi`."""

import cvxpy as cp


def constraints(kind, q, p, radius, distance=None):
    """The definition of each ball, for CVXPY."""
    if kind == "wasserstein":
        plan = cp.Variable((p.size, p.size), nonneg=True)
        return [
            cp.sum(plan, 1) == p,
            cp.sum(plan, 0) == q,
            cp.sum(cp.multiply(plan, distance)) <= radius,
        ]
    if kind == "contamination":
        return [q >= (1 - radius) * p]
    if kind == "cvar":
        return [q <= p / radius]
    inside = [] if kind in ("tv-all", "tv-listed") or p.all() else [q[p == 0] == 0]
    if kind == "none":
        return [q == p]
    if kind == "interval":
        return [*inside, cp.abs(q - p) <= radius]
    return [*inside, divergence(kind, q, p) <= radius]


def divergence(kind, q, p):
    on = p > 0
    if kind == "chi2":
        return cp.sum_squares(cp.multiply(q[on] - p[on], p[on] ** -0.5))
    if kind == "kl":
        return cp.sum(cp.rel_entr(q[on], p[on]))
    return cp.norm1(q - p) / 2


def convex_worst_case(kind, p, v, radius, distance=None):
    q = cp.Variable(p.size, nonneg=True)
    problem = cp.Problem(
        cp.Minimize(q @ v), [cp.sum(q) == 1, *constraints(kind, q, p, radius, distance)]
    )
    return problem.solve(solver=cp.CLARABEL)


def convex_shared(kind, P, R, v, radius, policy=None):
    """One state's backup under a shared budget: against `policy`, or against the best reply."""
    q = [cp.Variable(v.size, nonneg=True) for _ in P]
    q_values = cp.hstack([r + row @ v for r, row in zip(R, q)])
    rules = [cp.sum(row) == 1 for row in q]
    rules += [sum(divergence(kind, row, p) for row, p in zip(q, P)) <= radius]
    rules += [row[p == 0] == 0 for row, p in zip(q, P) if kind != "tv-all" and not p.all()]
    goal = cp.max(q_values) if policy is None else policy @ q_values
    return cp.Problem(cp.Minimize(goal), rules).solve(solver=cp.CLARABEL)
