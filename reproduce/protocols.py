"""Every setting of the reproduction, and the paper's own numbers."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import revi

GAME_LENGTH = 500
CURVE_SAMPLES = 5000  # The N of the curve against k.
BALL_NAMES = {"tv": "TV", "chi2": "chi-square", "kl": "KL"}


class Task(NamedTuple):
    """What all protocols share for one environment."""

    title: str
    discount: float
    sample_sizes: tuple[int, ...]  # The first three give the policies that are tested.
    test_label: str
    tests: tuple[float, ...]
    shifted: tuple[float, ...]  # The tests on which robustness is claimed to pay.


TASKS = {
    "gambler": Task(
        "Gambler's problem", 1.0, (100, 500, 3000, 5000, 7000), "probability of heads",
        tests=(0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.55, 0.6, 0.65, 0.7),
        shifted=(0.2, 0.25, 0.3, 0.35, 0.4, 0.45),
    ),
    "frozenlake": Task(
        "FrozenLake8x8", 0.998, (50, 1000, 3000, 5000), "probability of a random action",
        tests=(0.0, 0.1, 0.2, 0.3, 0.4, 0.5),
        shifted=(0.1, 0.2, 0.3, 0.4, 0.5),
    ),
}  # fmt: skip


class Stop(NamedTuple):
    """Stop once no value changes by more than `change` in a sweep, or after `sweeps`."""

    change: float
    sweeps: int


@dataclass(frozen=True)
class Settings:
    """One protocol on one environment. The defaults are Algorithm 1 against an exact V*."""

    protocol: str
    environment: str
    radii: dict[str, float] = field(hash=False)
    support: str
    training: float  # The chance of heads, or of the intended move.
    testing: float  # The test lake's chance of the intended move.
    stop: Stop  # Of the runs for each N,
    curve_stop: Stop  # of the curve against k,
    reference_stop: Stop | None = (
        None  # and of V* and the non-robust policy, unless those are exact.
    )
    in_place: bool = False
    random_start: bool = False
    redraw: bool = False  # Fresh samples at every sweep.

    @property
    def seeds(self) -> int:
        """How many runs. The paper has 10, but a random start scatters them widely."""
        return 40 if self.random_start and self.reference_stop else 10

    def ball(self, kind: str, radius: float | None = None) -> revi.Ball:
        """Return the ball `tv`, `chi2` or `kl`, by default at this protocol's radius."""
        options = {"support": self.support} if kind == "tv" else {}
        return {"tv": revi.TV, "chi2": revi.Chi2, "kl": revi.KL}[kind](
            self.radii[kind] if radius is None else radius, **options
        )


# The text gives no K. These are enough for the values to settle.
_GAMBLER_K, _LAKE_K = Stop(-1.0, 200), Stop(-1.0, 3000)
STATED = {
    "gambler": Settings(
        "stated", "gambler", {"tv": 0.4, "chi2": 0.2}, "all", 0.6, 0.0, _GAMBLER_K, _GAMBLER_K
    ),
    "frozenlake": Settings(
        "stated", "frozenlake", {"tv": 0.7, "chi2": 0.35}, "all", 0.4, 0.2, _LAKE_K, _LAKE_K
    ),
}

# What the authors' notebooks do otherwise, one difference at a time.
CHANGES: dict[str, dict[str, dict[str, object]]] = {
    "gambler": {
        "TV on the nominal support": {"support": "nominal"},
        "TV radius 0.1, not 0.4": {"radii": {"tv": 0.1, "chi2": 0.2}},
        "sweeps in place": {"in_place": True},
        "fresh samples each sweep": {"redraw": True},
        "stopping early": {
            "stop": Stop(1e-2, 200),
            "curve_stop": Stop(1e-2, 200),
            "reference_stop": Stop(1e-4, 200),
        },
    },
    "frozenlake": {
        "TV on the nominal support": {"support": "nominal"},
        "TV radius 0.175, not 0.7": {"radii": {"tv": 0.175, "chi2": 0.35}},
        "success rates 0.3 and 0.1": {"training": 0.3, "testing": 0.1},
        "sweeps in place": {"in_place": True},
        "random start values": {"random_start": True},
        "stopping early": {
            "stop": Stop(1e-4, 300),
            "curve_stop": Stop(1e-3, 1000),
            "reference_stop": Stop(1e-3, 1000),
        },
    },
}


def changed(environment: str, names: list[str]) -> Settings:
    """Return the stated protocol with these of the notebooks' changes."""
    fields = {key: value for name in names for key, value in CHANGES[environment][name].items()}
    return replace(STATED[environment], protocol="published", **fields)  # type: ignore[arg-type]


PUBLISHED = {
    environment: changed(environment, list(changes)) for environment, changes in CHANGES.items()
}

# `tuned` takes its radii from a search over these, which are the same for every ball.
UNTUNED = {
    name: replace(stated, protocol="tuned", radii={}, support="nominal")
    for name, stated in STATED.items()
}
SEARCH_RADII = (
    0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.05, 0.075, 0.1, 0.125, 0.15,
    0.175,
    0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7,
)  # fmt: skip

# The paper's own search on the lake. Its notebook's TV radius is a quarter of the text's.
PAPER_RADII = tuple(round(0.1 * step, 1) for step in range(1, 17))
PAPER_BEST_RADIUS = 1.2
TEXT_RADIUS_UNIT = {"stated": 1.0, "published": 0.25, "tuned": 0.25}

GAP_DISCOUNTS = (0.5, 0.8, 0.9, 0.95, 0.99, 0.995, 0.999)
COMPARISON_SAMPLES = (10, 100, 1000, 10_000, 100_000)

# For TV, from the saved output of the authors' notebooks (github.com/kishanpb/RobustRL, commit
# 26f849f). The curves against N are read from their plots.
THEIRS: dict[tuple[str, str], tuple[float, ...]] = {
    ("frozenlake", "non-robust"): (0.9565, 0.5359, 0.2908, 0.1486, 0.0747, 0.0399),
    ("frozenlake", "robust"): (0.9994, 0.6825, 0.3975, 0.2141, 0.1121, 0.0543),
    ("frozenlake", "error"): (0.159, 0.139, 0.141, 0.108),
    ("frozenlake", "robust start value"): (0.33299,),
    ("frozenlake", "robust sweeps"): (165,),
    ("frozenlake", "non-robust start value"): (0.77830,),
    ("gambler", "error"): (0.54, 0.17, 0.045, 0.034, 0.028),
    ("gambler", "deviation of the error"): (0.0317, 0.0101, 0.0021, 0.00084, 0.0009),
}
