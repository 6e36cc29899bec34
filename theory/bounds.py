"""The paper's bounds, with their constants, as the proceedings version states them.

Rewards are in [0, 1], `H = 1 / (1 - discount)`, and `c` is the radius. Theorems 1 to 3 say that
REVI's policy loses at most `epsilon`, with probability `1 - 2 * delta`, given
`samples_per_pair` and `iterations`.

They cover a discount between 0 and 1, and a ball for each pair: TV over all states, chi-square, or
KL with a radius above 0. Anything else is refused. Of an array of radii, the least favourable
counts.
"""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

import revi
from revi import checks


def samples_per_pair(
    ball: revi.Ball,
    *,
    n_states: int,
    n_actions: int,
    discount: float,
    epsilon: float,
    delta: float,
    multiplier: float | None = None,
    log: bool = False,
) -> Any:
    """Return the theorem's N, rounded up, or with ``log=True`` its natural logarithm.

    With ``B = discount**2 * S * H**4 / epsilon**2``:

    - TV: ``72 B ln(144 discount S A H**2 / (delta epsilon))``, for epsilon below 24 discount H.
    - Chi2: ``64 (2c + 1) B ln(192 discount S A H**2 / (delta epsilon))``, below 16 discount H.
    - KL: ``(8 B / c**2) exp((2 m + 4) H / m) ln(9 S A H / (delta m))``, below H. The `multiplier`
      m is the paper's lambda, which depends on the unknown model: see `surrogate_multiplier`.

    Examples
    --------
    >>> sizes = {"n_states": 2, "n_actions": 2, "discount": 0.9}
    >>> samples_per_pair(revi.TV(0.2), **sizes, epsilon=0.1, delta=0.05)
    1884229936
    """
    radius = _covered_radius(ball, n_states, n_actions)
    horizon = _horizon(discount)
    pairs = n_states * n_actions
    checks.fraction("delta", delta)
    limit = {revi.TV: 24 * discount, revi.Chi2: 16 * discount, revi.KL: 1}[type(ball)] * horizon
    if checks.positive("epsilon", epsilon) >= limit:
        raise ValueError(
            f"The theorem for {ball} needs an epsilon below {limit:.6g}, not {epsilon}."
        )
    log_b = math.log(discount**2 * n_states * horizon**4) - 2 * math.log(epsilon)
    if isinstance(ball, revi.KL):
        if multiplier is None:
            raise ValueError(
                "The KL bound needs multiplier=, the paper's lambda. See surrogate_multiplier."
            )
        inner = 9 * pairs * horizon / (delta * checks.positive("multiplier", multiplier))
        if inner <= 1:
            raise ValueError(
                f"The KL bound needs a multiplier below {inner * multiplier:.6g}, not {multiplier}."
            )
        log_factor = math.log(8) - 2 * math.log(radius) + (2 + 4 / multiplier) * horizon
    else:
        factor, scale = (72, 144) if isinstance(ball, revi.TV) else (64 * (2 * radius + 1), 192)
        log_factor = math.log(factor)
        inner = scale * discount * pairs * horizon**2 / (delta * epsilon)
    log_n = log_factor + log_b + math.log(math.log(inner))
    if log:
        return log_n
    if log_n >= math.log(sys.float_info.max):
        raise ValueError(f"The bound is e**{log_n:.1f}, which no double holds. Pass log=True.")
    return math.ceil(math.exp(log_n))


def iterations(*, discount: float, epsilon: float, rounded: bool = True) -> Any:
    """Return the theorems' K: ``ln(8 discount H**2 / epsilon) / ln(1 / discount)``.

    That can be below 1, so `rounded` makes it the least whole number of sweeps that reaches it.

    Examples
    --------
    >>> iterations(discount=0.9, epsilon=0.1)
    85
    """
    horizon = _horizon(discount)
    exact = math.log(8 * discount * horizon**2 / checks.positive("epsilon", epsilon)) / -math.log(
        discount
    )
    return max(1, math.ceil(exact)) if rounded else exact


def non_robust_rate(*, discount: float, epsilon: float) -> float:
    """Return ``H**3 / epsilon**2``, the order that the paper quotes. It gives no constant."""
    return _horizon(discount) ** 3 / checks.positive("epsilon", epsilon) ** 2


def uniform_deviation(
    ball: revi.Ball,
    *,
    n_states: int,
    n_actions: int,
    discount: float,
    n_samples: float,
    delta: float,
    eta: float | None = None,
) -> float:
    """Return Proposition 1 or 2's bound on the error of any worst case, over all values up to H.

    It holds with probability ``1 - delta``, for any `eta` in (0, 1). By default the best is found.

    - TV: ``4 eta + 2 H sqrt(S ln(6 S A H / (delta eta)) / (2 N))``
    - Chi2: ``sqrt(32 eta c H) + 2 eta + H sqrt((2c + 1) S ln(12 S A H / (delta eta)) / N)``
    """
    radius = _covered_radius(ball, n_states, n_actions)
    horizon = _horizon(discount)
    if isinstance(ball, revi.KL):
        raise ValueError(
            "The paper's propositions are for TV and Chi2. For KL it has only a lemma."
        )
    cover = np.geomspace(1e-30, 0.999, 3000) if eta is None else checks.fraction("eta", eta)
    spread = n_states / checks.positive("n_samples", n_samples)
    union = n_states * n_actions * horizon / (checks.fraction("delta", delta) * cover)
    if isinstance(ball, revi.TV):
        return float(np.min(4 * cover + 2 * horizon * np.sqrt(spread * np.log(6 * union) / 2)))
    sampling = horizon * np.sqrt((2 * radius + 1) * spread * np.log(12 * union))
    return float(np.min(np.sqrt(32 * cover * radius * horizon) + 2 * cover + sampling))


def surrogate_multiplier(mdp: revi.MDP, ball: revi.Ball) -> float:
    """Return our stand-in for the KL theorem's lambda: half the least positive multiplier at V*.

    A row's optimal multiplier is how fast its worst case falls as the radius grows.
    """
    if not isinstance(ball, revi.KL):
        raise ValueError(f"Only the KL theorem has a lambda, so the ball must be KL, not {ball}.")
    _covered_radius(ball, mdp.n_states, mdp.n_actions)
    _horizon(mdp.discount)
    values = revi.solve(mdp, ball).values
    step = 1e-4 * np.broadcast_to(ball.radius, mdp.available.shape)
    inner = revi.bellman(mdp, ball.with_radius(ball.radius - step), values)[mdp.available]
    outer = revi.bellman(mdp, ball.with_radius(ball.radius + step), values)[mdp.available]
    falls = inner - outer
    multipliers = falls / (2 * step[mdp.available] * mdp.discount)
    is_positive = falls > 1e-13 * np.abs(values).max()  # A smaller fall is rounding.
    if not is_positive.any():
        raise ValueError("No row has a positive KL multiplier at V*, so the bound has no lambda.")
    return float(multipliers[is_positive].min() / 2)


def samples_for_model(
    mdp: revi.MDP, ball: revi.Ball | None, *, epsilon: float, delta: float
) -> tuple[float, str]:
    """Return the theorem's ln N for this model to fail with probability `delta`, and a note."""
    _covered_radius(ball, mdp.n_states, mdp.n_actions)
    assert ball is not None
    checks.fraction("delta", delta)
    rewards = np.append(mdp.to_table()["reward"], 0.0)
    scale = 1.0 if rewards.min() >= 0 and rewards.max() <= 1 else float(np.ptp(rewards))
    multiplier = surrogate_multiplier(mdp, ball) / scale if isinstance(ball, revi.KL) else None
    log_n = samples_per_pair(
        ball,
        n_states=mdp.n_states,
        n_actions=mdp.n_actions,
        discount=mdp.discount,
        epsilon=epsilon / scale,
        delta=delta / 2,
        multiplier=multiplier,
        log=True,
    )
    note = "The theorem's N bounds the policy's loss"
    if scale != 1:
        note += ", with rewards scaled to [0, 1]"
    if multiplier is not None:
        note += f", and uses the surrogate lambda {multiplier:.3g}"
    return log_n, f"{note}."


def _horizon(discount: float) -> float:
    """Return H, for a discount that the theorems cover."""
    if not 0 < checks.real("discount", discount) < 1:
        raise ValueError(f"The theorems need a discount between 0 and 1, not {discount!r}.")
    return 1 / (1 - discount)


def _covered_radius(ball: revi.Ball | None, n_states: int, n_actions: int) -> float:
    """Return the ball's least favourable radius, or refuse a ball that no theorem covers."""
    if (
        ball is None
        or type(ball) not in (revi.TV, revi.Chi2, revi.KL)
        or ball.rectangular != "pair"
    ):
        raise ValueError(
            "The theorems cover TV, Chi2 and KL for each pair, not "
            f"{ball or 'the non-robust problem'}."
        )
    if isinstance(ball, revi.TV) and ball.support != "all":
        raise ValueError(
            f'The TV theorem is for support="all", not {ball}. On a smaller support, an outcome '
            "too rare to be drawn can still take the whole radius: with one of probability 1e-12 "
            "on the nominal support, 998 of 1000 trials fail at the theorem's N."
        )
    shape = (checks.whole("n_states", n_states, 1), checks.whole("n_actions", n_actions, 1))
    if np.shape(ball.radius) not in ((), shape):
        raise ValueError(
            f"The radius has shape {np.shape(ball.radius)}. Give one number, or one for each "
            f"pair: shape {shape}."
        )
    if not isinstance(ball, revi.KL):
        return float(np.max(ball.radius))
    if np.min(ball.radius) == 0:
        raise ValueError(
            f"The KL theorem divides by the radius, so it needs every radius above 0, not {ball}."
        )
    return float(np.min(ball.radius))
