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
from typing import Literal, NamedTuple, overload

import numpy as np

import revi
from revi import checks

# The propositions hold for every eta in (0, 1), so we try these and keep the best bound.
ETA_GRID = np.geomspace(1e-30, 0.999, 3000)

RADIUS_STEP = 1e-4  # Of a central difference in the radius, as a share of it.
ROUNDING_ERROR = 1e-13  # Of a backup, as a share of the largest value.


class StatedSamples(NamedTuple):
    """A theorem's ln N for one model, with a sentence on what it assumes."""

    log_n: float
    note: str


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
) -> float:
    """Return the theorem's N, rounded up to an int, or with ``log=True`` its natural logarithm.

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
    _check_ball(ball, n_states, n_actions)
    radius = _least_favourable_radius(ball)
    horizon = _horizon(discount)
    n_pairs = n_states * n_actions
    checks.fraction("delta", delta)
    _check_epsilon(epsilon, ball, discount)

    # Each theorem's N is factor * B * ln(inside_log). KL's can overflow, so we add logarithms.
    log_b = math.log(discount**2 * n_states * horizon**4) - 2 * math.log(epsilon)
    if isinstance(ball, revi.TV):
        log_factor = math.log(72)
        inside_log = 144 * discount * n_pairs * horizon**2 / (delta * epsilon)
    elif isinstance(ball, revi.Chi2):
        log_factor = math.log(64 * (2 * radius + 1))
        inside_log = 192 * discount * n_pairs * horizon**2 / (delta * epsilon)
    else:
        if multiplier is None:
            raise ValueError(
                "The KL bound needs multiplier=, the paper's lambda. See surrogate_multiplier."
            )
        checks.positive("multiplier", multiplier)
        log_factor = math.log(8) - 2 * math.log(radius) + (2 + 4 / multiplier) * horizon
        inside_log = 9 * n_pairs * horizon / (delta * float(multiplier))
        if inside_log <= 1:  # N would not be positive.
            limit = inside_log * multiplier
            raise ValueError(
                f"The KL bound needs a multiplier below {limit:.6g}, not {multiplier}."
            )
    log_n = log_factor + log_b + math.log(math.log(inside_log))

    if log:
        return log_n
    if log_n >= math.log(sys.float_info.max):
        raise ValueError(f"The bound is e**{log_n:.1f}, which no double holds. Pass log=True.")
    return math.ceil(math.exp(log_n))


@overload
def iterations(*, discount: float, epsilon: float, rounded: Literal[True] = True) -> int: ...
@overload
def iterations(*, discount: float, epsilon: float, rounded: Literal[False]) -> float: ...
def iterations(*, discount: float, epsilon: float, rounded: bool = True) -> float:
    """Return the theorems' K: ``ln(8 discount H**2 / epsilon) / ln(1 / discount)``.

    That can be below 1, so `rounded` makes it the least whole number of sweeps that reaches it.

    Examples
    --------
    >>> iterations(discount=0.9, epsilon=0.1)
    85
    """
    horizon = _horizon(discount)
    epsilon = checks.positive("epsilon", epsilon)
    sweeps = math.log(8 * discount * horizon**2 / epsilon) / -math.log(discount)
    if rounded:
        return max(1, math.ceil(sweeps))
    return sweeps


def non_robust_rate(*, discount: float, epsilon: float) -> float:
    """Return ``H**3 / epsilon**2``, the order that the paper quotes. It gives no constant."""
    horizon = _horizon(discount)
    epsilon = checks.positive("epsilon", epsilon)
    return horizon**3 / epsilon**2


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
    _check_ball(ball, n_states, n_actions)
    radius = _least_favourable_radius(ball)
    horizon = _horizon(discount)
    if isinstance(ball, revi.KL):
        raise ValueError(
            "The paper's propositions are for TV and Chi2. For KL it has only a lemma."
        )
    etas = ETA_GRID if eta is None else np.array([checks.fraction("eta", eta)])
    n_samples = checks.positive("n_samples", n_samples)
    delta = checks.fraction("delta", delta)

    # Values are rounded to a net of spacing eta, and a union bound covers the net's points.
    states_per_sample = n_states / n_samples
    inside_log = n_states * n_actions * horizon / (delta * etas)
    if isinstance(ball, revi.TV):
        net_error = 4 * etas
        sampling_error = 2 * horizon * np.sqrt(states_per_sample * np.log(6 * inside_log) / 2)
    else:
        net_error = np.sqrt(32 * etas * radius * horizon) + 2 * etas
        under_root = (2 * radius + 1) * states_per_sample * np.log(12 * inside_log)
        sampling_error = horizon * np.sqrt(under_root)
    return float(np.min(net_error + sampling_error))


def surrogate_multiplier(mdp: revi.MDP, ball: revi.Ball) -> float:
    """Return our stand-in for the KL theorem's lambda: half the least positive multiplier at V*.

    A row's optimal multiplier is how fast its worst case falls as the radius grows.
    """
    if not isinstance(ball, revi.KL):
        raise ValueError(f"Only the KL theorem has a lambda, so the ball must be KL, not {ball}.")
    _check_ball(ball, mdp.n_states, mdp.n_actions)
    _check_discount(mdp.discount)
    values = revi.solve(mdp, ball).values

    step = RADIUS_STEP * np.broadcast_to(ball.radius, mdp.available.shape)
    smaller_ball = ball.with_radius(ball.radius - step)
    larger_ball = ball.with_radius(ball.radius + step)
    in_smaller = revi.bellman(mdp, smaller_ball, values)[mdp.available]
    in_larger = revi.bellman(mdp, larger_ball, values)[mdp.available]
    falls = in_smaller - in_larger
    # A backup has the worst case times the discount.
    multipliers = falls / (2 * step[mdp.available] * mdp.discount)

    is_positive = falls > ROUNDING_ERROR * np.abs(values).max()
    if not is_positive.any():
        raise ValueError("No row has a positive KL multiplier at V*, so the bound has no lambda.")
    return float(multipliers[is_positive].min() / 2)


def samples_for_model(
    mdp: revi.MDP, ball: revi.Ball | None, *, epsilon: float, delta: float
) -> StatedSamples:
    """Return the theorem's ln N for this model to fail with probability `delta`, and a note."""
    _check_ball(ball, mdp.n_states, mdp.n_actions)
    assert ball is not None
    checks.fraction("delta", delta)
    scale = _reward_scale(mdp)
    multiplier = None
    if isinstance(ball, revi.KL):
        multiplier = surrogate_multiplier(mdp, ball) / scale
    log_n = samples_per_pair(
        ball,
        n_states=mdp.n_states,
        n_actions=mdp.n_actions,
        discount=mdp.discount,
        epsilon=epsilon / scale,
        delta=delta / 2,  # The theorems fail with probability twice their delta.
        multiplier=multiplier,
        log=True,
    )
    note = "The theorem's N bounds the policy's loss"
    if scale != 1:
        note += ", with rewards scaled to [0, 1]"
    if multiplier is not None:
        note += f", and uses the surrogate lambda {multiplier:.3g}"
    return StatedSamples(log_n, f"{note}.")


def _reward_scale(mdp: revi.MDP) -> float:
    """Return what to divide the rewards by, to fit them in the theorems' range of [0, 1]."""
    rewards = np.append(mdp.to_table()["reward"], 0.0)  # An episode that has ended pays 0.
    if rewards.min() >= 0 and rewards.max() <= 1:
        return 1.0
    return float(rewards.max() - rewards.min())


def _horizon(discount: float) -> float:
    """Return H, for a discount that the theorems cover."""
    _check_discount(discount)
    return 1 / (1 - discount)


def _least_favourable_radius(ball: revi.Ball) -> float:
    """Return the radius that asks for most samples. Only KL's bound falls as its radius grows."""
    if isinstance(ball, revi.KL):
        return float(np.min(ball.radius))
    return float(np.max(ball.radius))


def _check_discount(discount: float) -> None:
    if not 0 < checks.real("discount", discount) < 1:
        raise ValueError(f"The theorems need a discount between 0 and 1, not {discount!r}.")


def _check_epsilon(epsilon: float, ball: revi.Ball, discount: float) -> None:
    horizon = _horizon(discount)
    if isinstance(ball, revi.TV):
        limit = 24 * discount * horizon
    elif isinstance(ball, revi.Chi2):
        limit = 16 * discount * horizon
    else:
        limit = horizon
    if checks.positive("epsilon", epsilon) >= limit:
        raise ValueError(
            f"The theorem for {ball} needs an epsilon below {limit:.6g}, not {epsilon}."
        )


def _check_ball(ball: revi.Ball | None, n_states: int, n_actions: int) -> None:
    """Refuse a ball that no theorem covers."""
    # Not `isinstance`: a subclass may have another worst case.
    has_theorem = type(ball) in (revi.TV, revi.Chi2, revi.KL)
    if ball is None or not has_theorem or ball.rectangular != "pair":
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
    if isinstance(ball, revi.KL) and np.min(ball.radius) == 0:
        raise ValueError(
            f"The KL theorem divides by the radius, so it needs every radius above 0, not {ball}."
        )
