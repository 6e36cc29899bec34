"""`python -m reproduce`."""

from __future__ import annotations

from pathlib import Path

import click

from revi.console import plain_errors

FIGURES = [
    "gambler",
    "frozenlake",
    "search",
    "paper-search",
    "theirs",
    "changes",
    "gap",
    "policies",
    "baselines",
]
_NUMBERED = {"1": "gambler", "2": "frozenlake"}


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option(
    "--figure",
    "chosen",
    type=click.Choice([*_NUMBERED, *FIGURES]),
    multiple=True,
    help="Only this one. 1 and 2 are the paper's.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same numbers."
)
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    default="figures/paper",
    help="The folder.",
)
@click.option("--redraw", is_flag=True, help="Compute nothing: draw from the folder's CSV files.")
def main(chosen: tuple[str, ...], seed: int, output: Path, redraw: bool) -> None:
    """Regenerate the paper's figures, and the report on which of its claims hold."""
    from reproduce import report

    names = list(dict.fromkeys(_NUMBERED.get(name, name) for name in chosen)) or FIGURES
    with plain_errors():
        if not redraw:
            output.mkdir(parents=True, exist_ok=True)
            report.compute(output, names, seed)
        report.draw(output, names)
    click.echo(f"The figures are in {output}.")


if __name__ == "__main__":
    main()
