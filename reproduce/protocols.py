"""The settings of the two tasks, under each of three protocols.

- `stated` follows the paper's text.
- `published` follows the authors' notebooks, which differ from the text by `CHANGES`.
- `tuned` is the text's method on the nominal support, with the radii that `tuning` finds.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import revi

GAME_LENGTH = 500  # A test game that is not won in this many steps is lost.
CURVE_SAMPLES = 5000  # The N of the curve against k.
BALL_NAMES = {"tv": "TV", "chi2": "chi-square", "kl": "KL"}  # Each key is a `kind` of ball.


class Task(NamedTuple):
    """What all protocols share for one environment."""

    title: str
    discount: float
    sample_sizes: tuple[int, ...]
    test_label: str  # What varies from one test to the next.
    tests: tuple[float, ...]
    shifted: tuple[float, ...]  # The tests on which robustness is claimed to pay.

    @property
    def tested_sample_sizes(self) -> tuple[int, ...]:
        """The sample sizes whose learned policies play the test games."""
        return self.sample_sizes[:3]

    @property
    def shifted_indices(self) -> list[int]:
        """Where each of the shifted tests is in `tests`."""
        return [self.tests.index(test) for test in self.shifted]


TASKS = {
    "gambler": Task(
        title="Gambler's problem",
        discount=1.0,
        sample_sizes=(100, 500, 3000, 5000, 7000),
        test_label="probability of heads",
        tests=(0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.55, 0.6, 0.65, 0.7),
        shifted=(0.2, 0.25, 0.3, 0.35, 0.4, 0.45),
    ),
    "frozenlake": Task(
        title="FrozenLake8x8",
        discount=0.998,
        sample_sizes=(50, 1000, 3000, 5000),
        test_label="probability of a random action",
        tests=(0.0, 0.1, 0.2, 0.3, 0.4, 0.5),
        shifted=(0.1, 0.2, 0.3, 0.4, 0.5),
    ),
}


class Stop(NamedTuple):
    """Stop after `sweeps`, or sooner if a sweep changes no value by more than `change`."""

    sweeps: int
    change: float | None = None


@dataclass(frozen=True)
class Settings:
    """One protocol on one environment. The defaults are Algorithm 1 against an exact V*.

    Attributes
    ----------
    radii : dict
        The radius of each kind of ball.
    support : str
        Where a TV ball may move mass.
    training_chance : float
        The chance of heads, or of the intended move, in the model that is learned on.
    test_chance : float or None
        The test lake's chance of the intended move. The gambler's tests each have their own coin.
    stop, curve_stop : Stop
        When REVI stops: in the runs for each N, and in the curve against k.
    reference_stop : Stop or None
        When the runs that stand for V* and the non-robust policy stop. With None, they are exact.
    in_place : bool
        A sweep uses each new value at once (Gauss-Seidel).
    random_start : bool
        The first values are random, not 0.
    fresh_samples : bool
        Every sweep draws its own samples.
    """

    protocol: str
    environment: str
    radii: dict[str, float] = field(hash=False)
    support: str
    training_chance: float
    test_chance: float | None
    stop: Stop
    curve_stop: Stop
    reference_stop: Stop | None = None
    in_place: bool = False
    random_start: bool = False
    fresh_samples: bool = False

    @property
    def task(self) -> Task:
        """What this protocol shares with the others."""
        return TASKS[self.environment]

    @property
    def stops_early(self) -> bool:
        """Whether runs stop as the notebooks' do, so that even V* is not exact."""
        return self.reference_stop is not None

    @property
    def is_scattered(self) -> bool:
        """Whether runs stop before they forget a random start, and so differ widely."""
        return self.random_start and self.stops_early

    @property
    def seeds(self) -> int:
        """How many runs. The paper has 10, which is too few where they scatter."""
        return 40 if self.is_scattered else 10

    def ball(self, kind: str, radius: float | None = None) -> revi.Ball:
        """Return the ball `tv`, `chi2` or `kl`, by default at this protocol's radius."""
        if radius is None:
            radius = self.radii[kind]
        if kind == "tv":
            return revi.TV(radius, support=self.support)
        ball_type = {"chi2": revi.Chi2, "kl": revi.KL}[kind]
        return ball_type(radius)


# The text gives no K. These are enough for the values to settle.
_GAMBLER_STOP = Stop(sweeps=200)
_LAKE_STOP = Stop(sweeps=3000)

STATED = {
    "gambler": Settings(
        protocol="stated",
        environment="gambler",
        radii={"tv": 0.4, "chi2": 0.2},
        support="all",
        training_chance=0.6,
        test_chance=None,
        stop=_GAMBLER_STOP,
        curve_stop=_GAMBLER_STOP,
    ),
    "frozenlake": Settings(
        protocol="stated",
        environment="frozenlake",
        radii={"tv": 0.7, "chi2": 0.35},
        support="all",
        training_chance=0.4,
        test_chance=0.2,
        stop=_LAKE_STOP,
        curve_stop=_LAKE_STOP,
    ),
}

Change = dict[str, Any]  # New values for some fields of `Settings`.

# What the authors' notebooks do otherwise, one difference at a time.
CHANGES: dict[str, dict[str, Change]] = {
    "gambler": {
        "TV on the nominal support": {"support": "nominal"},
        "TV radius 0.1, not 0.4": {"radii": {"tv": 0.1, "chi2": 0.2}},
        "sweeps in place": {"in_place": True},
        "fresh samples each sweep": {"fresh_samples": True},
        "stopping early": {
            "stop": Stop(sweeps=200, change=1e-2),
            "curve_stop": Stop(sweeps=200, change=1e-2),
            "reference_stop": Stop(sweeps=200, change=1e-4),
        },
    },
    "frozenlake": {
        "TV on the nominal support": {"support": "nominal"},
        "TV radius 0.175, not 0.7": {"radii": {"tv": 0.175, "chi2": 0.35}},
        "success rates 0.3 and 0.1": {"training_chance": 0.3, "test_chance": 0.1},
        "sweeps in place": {"in_place": True},
        "random start values": {"random_start": True},
        "stopping early": {
            "stop": Stop(sweeps=300, change=1e-4),
            "curve_stop": Stop(sweeps=1000, change=1e-3),
            "reference_stop": Stop(sweeps=1000, change=1e-3),
        },
    },
}


def changed(environment: str, names: Iterable[str]) -> Settings:
    """Return the stated protocol with these of the notebooks' changes."""
    settings = replace(STATED[environment], protocol="published")
    for name in names:
        settings = replace(settings, **CHANGES[environment][name])
    return settings


PUBLISHED = {environment: changed(environment, CHANGES[environment]) for environment in TASKS}

# The tuned protocol, before it has radii.
UNTUNED = {
    environment: replace(stated, protocol="tuned", radii={}, support="nominal")
    for environment, stated in STATED.items()
}

# It takes them from a search over these, which are the same for every ball.
SEARCH_RADII = (
    0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.05, 0.075,
    0.1, 0.125, 0.15, 0.175, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7,
)  # fmt: skip
