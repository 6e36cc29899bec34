"""Slow, obvious references. They share no code with `revi`."""

import cvxpy as cp
import mpmath
import numpy as np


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
    inside = [] if kind == "tv-all" or p.all() else [q[p == 0] == 0]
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


def exact_worst_case(kind, p, v, radius, floor=None):
    """The worst case as an mpmath number, from the primal side, at the current precision."""
    lowest_anywhere = mpmath.mpf(min(v) if floor is None else floor)
    rows = sorted((mpmath.mpf(x), mpmath.mpf(w)) for x, w in zip(v, p) if w > 0)
    x, total = [row[0] for row in rows], mpmath.fsum(row[1] for row in rows)
    w, c = [row[1] / total for row in rows], mpmath.mpf(radius)
    mean, span = mpmath.fdot(w, x), x[-1] - x[0]
    if kind == "none":
        return mean
    if kind == "contamination":
        return (1 - c) * mean + c * lowest_anywhere
    if kind in ("tv", "tv-all"):
        for value, mass in zip(x[::-1], w[::-1]):
            moved = min(mass, c)
            mean = mean - moved * (value - (x[0] if kind == "tv" else lowest_anywhere))
            c = c - moved
        return mean
    if kind in ("cvar", "interval"):
        q = [0 if kind == "cvar" else max(mass - c, 0) for mass in w]
        for i, mass in enumerate(w):
            q[i] += min((mass / c if kind == "cvar" else mass + c) - q[i], 1 - mpmath.fsum(q))
        return mpmath.fdot(q, x)
    if span == 0 or c == 0:
        return mean

    def tilted(steepness):
        u = [steepness * (value - x[0]) / span for value in x]
        q = [mass * (mpmath.exp(-t) if kind == "kl" else max(1 - t, 0)) for mass, t in zip(w, u)]
        total = mpmath.fsum(q)
        return [mass / total for mass in q]

    def is_inside(q):
        if kind == "kl":
            return mpmath.fsum(a * mpmath.log(a / b) for a, b in zip(q, w) if a > 0) <= c
        return mpmath.fsum((a - b) ** 2 / b for a, b in zip(q, w)) <= c

    low, high = mpmath.mpf(-120), mpmath.mpf(60)
    for _ in range(mpmath.mp.prec // 2):
        middle = (low + high) / 2
        low, high = (middle, high) if is_inside(tilted(mpmath.exp(middle))) else (low, middle)
    return mpmath.fdot(tilted(mpmath.exp(low)), x)


def backup(kind, radius, P, R, discount, values, terminal=()):
    """The (S, A) backup of dense arrays in mpmath numbers. R is on pairs or on transitions."""
    R = np.broadcast_to(R[..., None] if R.ndim == 2 else R, P.shape)
    ahead = [discount * mpmath.mpf(value) for value in values]
    Q = np.zeros(P.shape[:2], object)
    for state, action in np.ndindex(Q.shape):
        if state not in terminal:
            p, rewards = P[state, action], R[state, action]
            worth = [reward + value for reward, value in zip(rewards, ahead)]
            Q[state, action] = exact_worst_case(
                kind, p, worth, radius, rewards[p > 0].min() + min(ahead)
            )
    return Q
