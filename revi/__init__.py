"""Robust reinforcement learning on tabular problems.

>>> import revi
>>> lake = revi.MDP.from_gymnasium("FrozenLake8x8-v1", discount=0.99)
>>> learned = revi.learn(lake, revi.Chi2(0.03), n_samples=3000, seed=0)
>>> learned.policy.shape
(64,)
"""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from revi import plots as plots
    from revi import studies as studies
    from revi.balls.base import Ball as Ball
    from revi.balls.chi2 import Chi2 as Chi2
    from revi.balls.contamination import Contamination as Contamination
    from revi.balls.cvar import CVaR as CVaR
    from revi.balls.interval import Interval as Interval
    from revi.balls.kl import KL as KL
    from revi.balls.tv import TV as TV
    from revi.balls.wasserstein import Wasserstein as Wasserstein
    from revi.learning import estimate as estimate
    from revi.learning import learn as learn
    from revi.model import MDP as MDP
    from revi.planner import plan_samples as plan_samples
    from revi.planning import evaluate as evaluate
    from revi.planning import solve as solve
    from revi.planning import tradeoff as tradeoff
    from revi.replication import Trials as Trials
    from revi.replication import replicate as replicate
    from revi.sampled import confidence_radius as confidence_radius
    from revi.sampled import coverage as coverage
    from revi.simulator import Simulator as Simulator
    from revi.solution import Solution as Solution
    from revi.sweeping import bellman as bellman
    from revi.sweeping import value_iteration as value_iteration

__version__ = "1.0.0"

# Each name is imported when first used, so that `revi --help` need not wait for Numba.
_HOMES = {
    "balls.base": ["Ball"],
    "balls.chi2": ["Chi2"],
    "balls.contamination": ["Contamination"],
    "balls.cvar": ["CVaR"],
    "balls.interval": ["Interval"],
    "balls.kl": ["KL"],
    "balls.tv": ["TV"],
    "balls.wasserstein": ["Wasserstein"],
    "learning": ["estimate", "learn"],
    "model": ["MDP"],
    "planner": ["plan_samples"],
    "planning": ["evaluate", "solve", "tradeoff"],
    "replication": ["Trials", "replicate"],
    "sampled": ["confidence_radius", "coverage"],
    "simulator": ["Simulator"],
    "solution": ["Solution"],
    "sweeping": ["bellman", "value_iteration"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def ball_named(name: str) -> Any:
    """Return the class of the ball in the file `revi/balls/<name>.py`."""
    module = vars(importlib.import_module(f"revi.balls.{name}"))
    return next(thing for key, thing in module.items() if key.lower() == name and key[0].isupper())


def __getattr__(name: str) -> Any:
    if name in ("plots", "studies"):
        return importlib.import_module(f"revi.{name}")
    if name not in _HOME_OF:
        if name[0].isupper() and os.path.exists(f"{__path__[0]}/balls/{name.lower()}.py"):
            return getattr(importlib.import_module(f"revi.balls.{name.lower()}"), name)
        raise AttributeError(f"module 'revi' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"revi.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "plots", "studies"]
