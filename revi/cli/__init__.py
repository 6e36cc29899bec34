"""The `revi` command. It imports what is slow only once a command runs."""

from __future__ import annotations

import math
from typing import Any

import click

import revi
from revi.cli import options
from revi.console import plain_errors


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        with plain_errors():
            return super().invoke(context)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(revi.__version__, prog_name="revi")
def main() -> None:
    """Find and judge robust policies.

    MODEL is a Gymnasium id, or a CSV or TSV file with the columns state, action, next_state,
    probability and reward. With --log it has a row for each step, and no probabilities.
    """


def _load(given: dict[str, Any], may_simulate: bool = False) -> tuple[Any, Any]:
    options.check_outputs(given)
    model = options.load_model(given, may_simulate)
    return model, options.make_ball(given, model)


@main.command()
@options.shared
@options.tol
@options.confidence
@options.plot
def solve(tol: float | None, **given: Any) -> None:
    """Find the best policy against the worst model in the ball."""
    _show(revi.solve(*_load(given), tol=tol), given)


@main.command()
@options.shared
@click.option(
    "--samples", type=float, metavar="N", required=True, help="Draws for each state and action."
)
@click.option("--iterations", type=int, help="Take this many sweeps, in place of a full solve.")
@options.seed
@options.tol
@options.confidence
@options.plot
def learn(
    samples: Any, iterations: int | None, seed: int | None, tol: float | None, **given: Any
) -> None:
    """Run REVI: sample MODEL, and solve the estimate."""
    model, ball = _load(given, may_simulate=True)
    _show(
        revi.learn(model, ball, n_samples=samples, iterations=iterations, tol=tol, seed=seed), given
    )


@main.command()
@options.shared
@click.option(
    "--policy",
    type=click.Path(exists=True, dir_okay=False),
    required=True,
    help="A result of solve or learn, or a table of state, action.",
)
@options.tol
@options.confidence
@options.plot
def evaluate(tol: float | None, **given: Any) -> None:
    """Find a policy's worst case over the ball."""
    from revi.io.companions import read_policy

    mdp, ball = _load(given)
    _show(revi.evaluate(mdp, read_policy(given["policy"], mdp.outcomes), ball, tol=tol), given)


@main.command()
@options.shared
@click.option(
    "--radii", metavar="C,C,...", help="[default: 11 even steps up to --radius, or to 0.5]"
)
@options.tol
@options.plot
def tradeoff(radii: str | None, tol: float | None, **given: Any) -> None:
    """Show what robustness gives up on MODEL and gains in the worst case, over a range of radii."""
    from revi.cli.reports import Report, emit

    if given["kind"] == "none":
        raise ValueError("A trade-off needs a ball. Choose one with --set.")
    given["radius"] = largest = 0.5 if given["radius"] is None else given["radius"]
    mdp, ball = _load(given)
    try:
        sizes = [float(size) for size in radii.split(",")] if radii else None
    except ValueError:
        raise ValueError(
            f"--radii is {radii!r}. It must be numbers between commas, such as 0,0.1,0.2."
        ) from None
    steps = [round(ball.point + (largest - ball.point) * step / 10, 12) for step in range(11)]
    columns = revi.tradeoff(mdp, ball, sizes or steps, tol=tol)
    name = str(ball).replace(f"({ball.radius:.12g}", "(radius", 1)
    if given["plot"]:
        figure, (ax,) = _figure(1)
        revi.plots.tradeoff(columns, ax).set_title(revi.plots.plain(name))
        revi.plots.save(figure, given["plot"])
    heading = [
        f"{mdp}, with {name}",
        "Start values of each radius's robust policy and of the plain one, on the model and in "
        "the worst case",
    ]
    emit(Report(heading, columns, {"ball": name, **columns}), given["style"], given["output"])


@main.command()
@options.shared
@click.option("--epsilon", type=float, required=True, help="The largest error in any value.")
@click.option(
    "--delta", type=float, default=0.05, show_default=True, help="The chance of a larger one."
)
@click.option(
    "--pilot", type=int, default=2000, show_default=True, help="Draws for each pair of a simulator."
)
@options.seed
def plan(epsilon: float, delta: float, pilot: int, seed: int | None, **given: Any) -> None:
    """Find how many samples for each state and action are enough."""
    from revi.cli.reports import Report, emit
    from theory.bounds import samples_for_model

    model, ball = _load(given, may_simulate=True)
    mdp = revi.estimate(model, pilot, seed=seed) if isinstance(model, revi.Simulator) else model
    enough = revi.plan_samples(mdp, ball, epsilon=epsilon, delta=delta, seed=seed)
    name = str(ball or "no ball")
    heading = [
        f"{mdp}, with {name}",
        f"Samples for each pair, for an error of at most {epsilon:g} with probability "
        f"{1 - delta:g}",
    ]
    heading += (
        []
        if mdp.counts is None
        else [f"The plan takes this estimate as true. {revi.coverage(mdp)}"]
    )
    try:
        log_n, note = samples_for_model(mdp, ball, epsilon=epsilon, delta=delta)
        exponent = log_n / math.log(10)
        theorem = f"{10 ** (exponent % 1):.2f}e+{math.floor(exponent):02}"
    except ValueError as error:
        exponent, theorem, note = None, "none", f"No theorem applies. {error}"
    fields = {
        "ball": name,
        "epsilon": epsilon,
        "delta": delta,
        "samples": enough,
        "log10_theorem_samples": exponent,
    }
    emit(
        Report([*heading, note], {"samples": [enough], "theorem_samples": [theorem]}, fields),
        given["style"],
        given["output"],
    )


def _show(solution: Any, given: dict[str, Any]) -> None:
    from revi.cli.reports import describe, emit

    interval, notes, more = None, [], {}
    if solution.model.counts is not None:
        level, coverage = given["confidence"], revi.coverage(solution.model, given["confidence"])
        interval = solution.interval(level)
        more = {"confidence": level, "unseen_mass": coverage.unseen_mass.max()}
        notes = [
            f"low and high are a {100 * level:g}% interval for each true value.",
            str(coverage),
        ]
    if given["plot"]:
        figure, (top, bottom) = _figure(2)
        revi.plots.values(solution, top, interval=interval)
        revi.plots.policy(solution, bottom).set_title("")
        revi.plots.save(figure, given["plot"])
    emit(describe(solution, interval, notes, **more), given["style"], given["output"])


def _figure(rows: int) -> tuple[Any, Any]:
    figure = revi.plots.new_figure(7, 2 + 2.5 * rows)
    return figure, figure.subplots(rows, squeeze=False)[:, 0]
