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


def _figure_names(chosen: tuple[str, ...]) -> list[str]:
    """Return the name of each chosen figure once, or all names if none was chosen."""
    if not chosen:
        return FIGURES
    names = [_NUMBERED.get(choice, choice) for choice in chosen]
    return list(dict.fromkeys(names))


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
    from reproduce import report, tables  # Late, so that `--help` answers at once.

    names = _figure_names(chosen)
    with plain_errors():
        if not redraw:
            output.mkdir(parents=True, exist_ok=True)
            tables.compute(output, names, seed)
        report.draw(output, names)
    click.echo(f"The figures are in {output}.")


if __name__ == "__main__":
    main()
