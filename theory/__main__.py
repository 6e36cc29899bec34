"""`python -m theory`."""

from __future__ import annotations

from pathlib import Path

import click

from revi.console import plain_errors

PARTS = [
    "epsilon",
    "horizon",
    "states",
    "radius",
    "uniform-deviation",
    "kl-trap",
    "controls",
    "checks",
    "audit",
]
SEARCHES = 16  # As in `measuring`, which `--help` must not wait to import.


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option("--study", "chosen", type=click.Choice(PARTS), multiple=True, help="Only this one.")
@click.option(
    "--effort",
    type=click.FloatRange(0.125, 100),
    default=1.0,
    help=f"Scales the {SEARCHES} searches at each grid point.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same numbers."
)
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    default="figures/theory",
    help="The folder.",
)
@click.option("--jobs", type=int, default=-1, help="Processes, with -1 for one on each core.")
@click.option("--redraw", is_flag=True, help="Compute nothing: draw from the folder's CSV files.")
def main(
    chosen: tuple[str, ...], effort: float, seed: int, output: Path, jobs: int, redraw: bool
) -> None:
    """Measure how many samples REVI needs, and set that against the paper's theorems."""
    from theory import figures, report  # Late, so that `--help` answers at once.

    with plain_errors():
        if redraw:
            figures.draw(output)
            return
        parts = list(chosen) if chosen else PARTS
        searches = round(SEARCHES * effort)
        faults = report.run(output, parts, searches, seed, jobs)
    click.echo(f"The results are in {output}.")
    if faults:
        raise click.ClickException("\n".join(faults))


if __name__ == "__main__":
    main()
