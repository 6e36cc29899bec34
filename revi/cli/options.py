"""The options that the commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import click

from revi.balls import BUILT_IN

BALLS = {name.lower(): name for name in BUILT_IN}  # Each class's name, by what --set calls it.
_FILE = click.Path(dir_okay=False)


class Settings(NamedTuple):
    """The values of the `shared` options. One that was not given is None, False or empty."""

    source: str
    discount: float
    kind: str
    radius: float | None
    support: str | None
    rectangular: str | None
    distance: str | None
    log: bool
    rewards: str | None
    unexplored: str | None
    column: tuple[str, ...]
    arrival: tuple[str, ...]
    terminal: tuple[str, ...]
    initial: tuple[str, ...]
    model: str | None
    encoding: str
    keep_case: bool
    style: str | None
    output: str | None

    def refuse(self, options: list[str], where: str) -> None:
        """Raise an error if any of these options was given."""
        for option in options:
            value = getattr(self, option)
            if value is not None and value is not False and value != ():  # A radius may be 0.
                raise ValueError(f"--{option} does not apply to {where}.")


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


def shared(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for the model, the ball and the output."""
    decorators = [
        click.argument("source", metavar="MODEL"),
        click.option("--discount", type=float, required=True, help="From 0 to 1."),
        click.option(
            "--set", "kind", type=_choice("none", *BALLS), default="none", help="The ball."
        ),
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
            "--initial",
            multiple=True,  # To refuse a second. Otherwise Click would keep only the last.
            metavar="STATE",
            help="Where episodes start.  [default: anywhere]",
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
