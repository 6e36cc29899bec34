"""The model and the ball that a command's options stand for."""

from __future__ import annotations

import inspect
import re
from pathlib import Path

import revi
from revi.balls.base import Ball
from revi.cli.options import BALLS, Settings
from revi.io import gymnasium
from revi.io.headers import NAMING
from revi.io.options import TableOptions
from revi.model.mdp import MDP
from revi.model.simulator import Simulator
from revi.outcomes.names import Names

_GYMNASIUM_ID = re.compile(r"[\w/:.-]+-v\d+")
_BALL_OPTIONS = ["support", "rectangular", "distance"]  # Beside the radius.
_FILE_OPTIONS = ["log", "unexplored", "column", "terminal", "model"]
_ENVIRONMENT = "this Gymnasium environment"


def load_mdp(settings: Settings) -> MDP:
    """Return the model in a file, or in an environment's table."""
    if not _is_environment(settings.source):
        return _read_file(settings)
    settings.refuse([*_FILE_OPTIONS, "rewards"], _ENVIRONMENT)
    return MDP.from_gymnasium(
        settings.source,
        discount=settings.discount,
        initial=_initial(settings),
        arrival=_arrival(settings),
    )


def load_mdp_or_simulator(settings: Settings) -> MDP | Simulator:
    """Return the model, or a simulator for an environment that has no table."""
    if not _is_environment(settings.source):
        return load_mdp(settings)
    env = gymnasium.make(settings.source, {})
    if hasattr(env.unwrapped, "P"):
        return load_mdp(settings)
    settings.refuse(_FILE_OPTIONS, _ENVIRONMENT)
    return Simulator.from_gymnasium(
        env,
        discount=settings.discount,
        initial=_initial(settings),
        arrival=_arrival(settings),
        rewards=settings.rewards or "mean",
    )


def make_ball(settings: Settings, model: MDP | Simulator) -> Ball | None:
    """Return the ball. Its class's signature says which options apply."""
    if settings.kind == "none":
        where = f"the non-robust problem. Choose a ball with --set {'|'.join(BALLS)}"
        settings.refuse(["radius", *_BALL_OPTIONS], where)
        return None
    ball_class = getattr(revi, BALLS[settings.kind])
    accepted = inspect.signature(ball_class).parameters
    unaccepted = [option for option in _BALL_OPTIONS if option not in accepted]
    settings.refuse(unaccepted, f"--set {settings.kind}")
    if settings.radius is None:
        if not hasattr(ball_class, "from_table") or _is_environment(settings.source):
            raise ValueError(f"--set {settings.kind} needs --radius.")
        return ball_class.from_table(
            settings.source,
            model,
            model=settings.model,
            columns=_columns(settings),
            encoding=settings.encoding,
            keep_case=settings.keep_case,
        )
    options = {name: getattr(settings, name) for name in _BALL_OPTIONS if getattr(settings, name)}
    if "distance" in accepted:
        from revi.io.companions import read_distance  # Late, since Arrow is slow to import.

        if settings.distance is None:
            raise ValueError(f"--set {settings.kind} needs --distance.")
        names = Names(model.state_names, model.action_names)
        options["distance"] = read_distance(settings.distance, names, settings.encoding)
    return ball_class(settings.radius, **options)


def _is_environment(source: str) -> bool:
    return not Path(source).exists() and bool(_GYMNASIUM_ID.fullmatch(source))


def _read_file(settings: Settings) -> MDP:
    source = settings.source
    if not Path(source).exists():
        raise ValueError(
            f"There is no file {source}, and it is no Gymnasium id such as FrozenLake8x8-v1."
        )
    options = TableOptions(
        discount=settings.discount,
        terminal=list(settings.terminal),
        initial=_initial(settings),
        arrival=_arrival(settings),
        columns=_columns(settings),
        states="seen",  # The command speaks in names, so no label is taken for an index.
        actions="seen",
        encoding=settings.encoding,
        keep_case=settings.keep_case,
    )
    if not settings.log:
        settings.refuse(["rewards", "unexplored"], "a table of probabilities")
        return MDP.from_table(source, model=settings.model, **options._asdict())
    settings.refuse(["model"], "a log")
    rewards = settings.rewards or "mean"
    return MDP.from_transitions(
        source, rewards=rewards, unexplored=settings.unexplored, **options._asdict()
    )


def _initial(settings: Settings) -> str | None:
    if len(settings.initial) > 1:
        raise ValueError(
            f"--initial is given {len(settings.initial)} times: {list(settings.initial)}. Give one "
            "state or, for several, give a model's table a column initial."
        )
    return settings.initial[0] if settings.initial else None


def _columns(settings: Settings) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for setting in settings.column:
        role, equals, headers = setting.partition("=")
        if not equals:
            raise ValueError(
                f"--column is {setting!r}. It must be ROLE=NAME, such as state=before."
            )
        parts = headers.split(",") if role in NAMING else [headers]
        columns.setdefault(role, []).extend(part for part in parts if part)
    return columns


def _arrival(settings: Settings) -> dict[str, float] | None:
    rewards: dict[str, float] = {}
    for setting in settings.arrival:
        state, _, reward = setting.rpartition("=")
        if state in rewards:
            raise ValueError(f"--arrival names the state {state!r} twice. Give it once.")
        try:
            rewards[state] = float(reward)
        except ValueError:
            raise ValueError(
                f"--arrival is {setting!r}. It must be STATE=REWARD, such as goal=1."
            ) from None
    return rewards or None
