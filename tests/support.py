"""Balls and random models that many tests use."""

import numpy as np
import pytest

import revi

DIVERGENCES = ["tv", "tv-all", "chi2", "kl"]
PAIRWISE = ["none", *DIVERGENCES, "tv-listed", "contamination", "interval", "cvar", "wasserstein"]
SHARED = [f"shared-{kind}" for kind in DIVERGENCES]


def each(kinds):
    """Run a test for each kind of ball. One worker takes all of a kind, and so compiles it once."""
    groups = [
        pytest.mark.xdist_group(kind.removesuffix("-all").removesuffix("-listed")) for kind in kinds
    ]
    return pytest.mark.parametrize(
        "kind", [pytest.param(k, marks=g) for k, g in zip(kinds, groups)]
    )


def line_distance(n):
    return np.abs(np.arange(n)[:, None] - np.arange(n)) / max(n - 1, 1)


def make_ball(kind, radius=0.1, n_states=None):
    """Return a ball that grows with `radius`, and is a point at 0."""
    options = {"rectangular": "state"} if kind.startswith("shared-") else {}
    return {
        "none": lambda: None,
        "tv": lambda: revi.TV(radius, support="nominal", **options),
        "tv-all": lambda: revi.TV(radius, **options),
        "tv-listed": lambda: revi.TV(radius, support="listed", **options),
        "chi2": lambda: revi.Chi2(radius, **options),
        "kl": lambda: revi.KL(radius, **options),
        "contamination": lambda: revi.Contamination(parameter(kind, radius)),
        "interval": lambda: revi.Interval(radius),
        "cvar": lambda: revi.CVaR(parameter(kind, radius)),
        "wasserstein": lambda: revi.Wasserstein(radius, line_distance(n_states)),
    }[kind.removeprefix("shared-")]()


def parameter(kind, radius):
    """Return the number that `make_ball` passes on."""
    return (
        1 / (1 + radius)
        if kind == "cvar"
        else np.minimum(radius, 1)
        if kind == "contamination"
        else radius
    )


def random_arrays(seed, n_states=6, n_actions=3, density=0.6, on_transitions=False):
    rng = np.random.default_rng(seed)
    shape = (n_states, n_actions, n_states)
    P = rng.exponential(size=shape) * (rng.random(shape) < density)
    P[
        np.arange(n_states)[:, None], np.arange(n_actions), rng.integers(n_states, size=shape[:2])
    ] += 0.5
    return P / P.sum(2, keepdims=True), rng.random(shape if on_transitions else shape[:2])


def random_model(seed, n_states=6, n_actions=3, discount=0.9, **options):
    return revi.MDP.from_arrays(
        *random_arrays(seed, n_states, n_actions, **options), discount=discount
    )
