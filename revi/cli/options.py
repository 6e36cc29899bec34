"""The options that the commands share, and the model and the ball that they stand for."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import revi
from revi.balls import BUILT_IN

_BALLS = {name.lower(): name for name in BUILT_IN}
SETS = ["none", *_BALLS]
_FILE = click.Path(dir_okay=False)


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


def shared(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for the model, the ball and the output."""
    decorators = [
        click.argument("source", metavar="MODEL"),
        click.option("--discount", type=float, required=True, help="From 0 to 1."),
        click.option("--set", "kind", type=_choice(*SETS), default="none", help="The ball."),
        click.option("--radius", "--level", type=float, help="Its size. For cvar, its level."),
        click.option(
            "--support",
            type=_choice("all", "listed", "nominal"),
            help="Where tv may move mass.  [default: all]",
        ),
        click.option(
            "--rectangular",
            type=_choice("pair", "state"),
            help="Whether a state's actions share the radius.",
        ),
        click.option(
            "--distance",
            type=_FILE,
            help="For wasserstein: a table of state, next_state, distance.",
        ),
        click.option("--log", is_flag=True, help="MODEL is a log of steps."),
        click.option(
            "--rewards",
            type=_choice("mean", "distinct"),
            help="For a log or a simulator.  [default: mean]",
        ),
        click.option(
            "--unexplored",
            type=_choice("worst"),
            help="Give a state that a log never leaves the lowest value.",
        ),
        click.option(
            "--column",
            multiple=True,
            metavar="ROLE=NAME",
            help="Which column has a role. ROLE= means none, and state=x,y makes tuple names.",
        ),
        click.option(
            "--arrival",
            multiple=True,
            metavar="STATE=REWARD",
            help="A reward for entering a state, on top of the others. Repeat for more.",
        ),
        click.option(
            "--terminal",
            multiple=True,
            metavar="STATE",
            help="A state where episodes end. Repeat for more.",
        ),
        click.option(
            "--initial", metavar="STATE", help="Where episodes start.  [default: anywhere]"
        ),
        click.option(
            "--model", metavar="ID", help="Which model, where a column idoutcome numbers several."
        ),
        click.option("--encoding", default="utf-8", show_default=True, help="MODEL's encoding."),
        click.option(
            "--keep-case", is_flag=True, help="Allow names that differ only in letter case."
        ),
        click.option(
            "--format",
            "style",
            type=_choice("table", "csv", "json"),
            help="[default: by --output's suffix, or table]",
        ),
        click.option("--output", "-o", type=_FILE, help="Write here in place of standard output."),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


tol = click.option("--tol", type=float, help="The largest error bound to accept.")
seed = click.option("--seed", type=click.IntRange(min=0), help="Fixes the random draws.")
plot = click.option("--plot", type=_FILE, help="Save a plot here, as .png, .pdf or .svg.")
confidence = click.option(
    "--confidence",
    type=float,
    default=0.95,
    show_default=True,
    help="Of the intervals, for a sampled model.",
)


def check_outputs(given: dict[str, Any]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    taken = {
        Path(given[name]).resolve() for name in ("source", "policy", "distance") if given.get(name)
    }
    for name in ("output", "plot"):
        if given.get(name):
            path = Path(given[name]).resolve()
            if path in taken:
                raise ValueError(
                    f"--{name} {given[name]} would replace another file of this command. Name a "
                    "new one."
                )
            if not path.parent.is_dir():
                raise ValueError(
                    f"--{name} {given[name]} is in a folder that does not exist. Make it first."
                )
            taken.add(path)
    if given.get("plot") and Path(given["plot"]).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot {given['plot']} must end in .png, .pdf or .svg.")


def load_model(given: dict[str, Any], may_simulate: bool = False) -> Any:
    """Return the model, or a simulator for an environment that has no table."""
    source = given["source"]
    options = {"discount": given["discount"], "arrival": _arrival(given["arrival"])}
    if not Path(source).exists() and re.fullmatch(r"[\w/:.-]+-v\d+", source):
        from revi.io.gymnasium import make

        env = make(source, {})
        simulates = may_simulate and not hasattr(env.unwrapped, "P")
        _refuse(
            given,
            [
                "log",
                "unexplored",
                "column",
                "terminal",
                "initial",
                "model",
                *["rewards"] * (not simulates),
            ],
            "this Gymnasium environment",
        )
        if simulates:
            return revi.Simulator.from_gymnasium(env, rewards=given["rewards"] or "mean", **options)
        return revi.MDP.from_gymnasium(env, **options)
    if not Path(source).exists():
        raise ValueError(
            f"There is no file {source}, and it is no Gymnasium id such as FrozenLake8x8-v1."
        )
    options |= {name: given[name] for name in ("terminal", "initial", "encoding", "keep_case")}
    options["columns"] = _columns(given["column"])
    if given["log"]:
        _refuse(given, ["model"], "a log")
        return revi.MDP.from_transitions(
            source,
            rewards=given["rewards"] or "mean",
            unexplored=given["unexplored"],
            states="seen",  # The command speaks in names, so no label is taken for an index.
            actions="seen",
            **options,
        )
    _refuse(given, ["rewards", "unexplored"], "a table of probabilities")
    return revi.MDP.from_table(source, model=given["model"], **options)


def _columns(settings: tuple[str, ...]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for setting in settings:
        role, equals, names = setting.partition("=")
        if not equals:
            raise ValueError(
                f"--column is {setting!r}. It must be ROLE=NAME, such as state=before."
            )
        parts = names.split(",") if role in ("state", "action", "next_state") else [names]
        columns.setdefault(role, []).extend(filter(None, parts))
    return columns


def _arrival(settings: tuple[str, ...]) -> dict[str, float] | None:
    rewards = {}
    for setting in settings:
        state, _, reward = setting.rpartition("=")
        try:
            rewards[state] = float(reward)
        except ValueError:
            raise ValueError(
                f"--arrival is {setting!r}. It must be STATE=REWARD, such as goal=1."
            ) from None
    return rewards or None


def make_ball(given: dict[str, Any], model: Any) -> Any:
    """Return the ball. Its class's signature says which options apply."""
    kind, extras = given["kind"], ["support", "rectangular", "distance"]
    if kind == "none":
        _refuse(
            given,
            ["radius", *extras],
            f"the non-robust problem. Choose a ball with --set {'|'.join(SETS[1:])}",
        )
        return None
    ball = getattr(revi, _BALLS[kind])
    accepted = inspect.signature(ball).parameters
    _refuse(given, [name for name in extras if name not in accepted], f"--set {kind}")
    reading = {name: given[name] for name in ("encoding", "keep_case")}
    if given["radius"] is None and hasattr(ball, "from_table") and Path(given["source"]).exists():
        columns = _columns(given["column"])
        return ball.from_table(
            given["source"], model, model=given["model"], columns=columns, **reading
        )
    for name in ("radius", *["distance"] * ("distance" in accepted)):
        if given[name] is None:
            raise ValueError(f"--set {kind} needs --{name}.")
    options = {name: given[name] for name in extras if given[name]}
    if "distance" in options:
        from revi.io.companions import read_distance
        from revi.outcomes.names import Names

        options["distance"] = read_distance(
            given["distance"], Names(model.state_names, model.action_names), given["encoding"]
        )
    return ball(given["radius"], **options)


def _refuse(given: dict[str, Any], names: list[str], where: str) -> None:
    for name in names:
        if given[name] is not None and given[name] is not False and given[name] != ():
            raise ValueError(f"--{name} does not apply to {where}.")
