"""The `revi` command. It imports what is slow only once a command runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import revi
from revi.cli import options
from revi.cli.options import Settings
from revi.console import plain_errors

if TYPE_CHECKING:
    from revi.solution import Solution

_LARGEST_RADIUS = 0.5  # Of a trade-off, by default.
_RADIUS_STEPS = 10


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


@main.command()
@options.shared
@options.tol
@options.confidence
@options.plot
def solve(tol: float | None, confidence: float, plot: str | None, **shared: Any) -> None:
    """Find the best policy against the worst model in the ball."""
    from revi.cli import inputs, output

    settings = Settings(**shared)
    output.check_paths(settings, plot)
    mdp = inputs.load_mdp(settings)
    ball = inputs.make_ball(settings, mdp)
    _show(revi.solve(mdp, ball, tol=tol), settings, confidence, plot)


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
    samples: int,  # Click reads it as a float, so that 1e6 works.
    iterations: int | None,
    seed: int | None,
    tol: float | None,
    confidence: float,
    plot: str | None,
    **shared: Any,
) -> None:
    """Run REVI: sample MODEL, and solve the estimate."""
    from revi.cli import inputs, output

    settings = Settings(**shared)
    output.check_paths(settings, plot)
    model = inputs.load_mdp_or_simulator(settings)
    ball = inputs.make_ball(settings, model)
    solution = revi.learn(model, ball, n_samples=samples, iterations=iterations, tol=tol, seed=seed)
    _show(solution, settings, confidence, plot)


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
def evaluate(
    policy: str, tol: float | None, confidence: float, plot: str | None, **shared: Any
) -> None:
    """Find a policy's worst case over the ball."""
    from revi.cli import inputs, output
    from revi.io.companions import read_policy

    settings = Settings(**shared)
    output.check_paths(settings, plot, policy)
    mdp = inputs.load_mdp(settings)
    ball = inputs.make_ball(settings, mdp)
    solution = revi.evaluate(mdp, read_policy(policy, mdp.outcomes), ball, tol=tol)
    _show(solution, settings, confidence, plot)


@main.command()
@options.shared
@click.option(
    "--radii", metavar="C,C,...", help="[default: 11 even steps up to --radius, or to 0.5]"
)
@options.tol
@options.plot
def tradeoff(radii: str | None, tol: float | None, plot: str | None, **shared: Any) -> None:
    """Show what robustness gives up on MODEL and gains in the worst case, over a range of radii."""
    from revi.cli import inputs, output, reports

    settings = Settings(**shared)
    if settings.kind == "none":
        raise ValueError("A trade-off needs a ball. Choose one with --set.")
    largest = _LARGEST_RADIUS if settings.radius is None else settings.radius
    output.check_paths(settings, plot)
    mdp = inputs.load_mdp(settings)
    ball = inputs.make_ball(settings._replace(radius=largest), mdp)
    assert ball is not None
    sizes = _typed_radii(radii) if radii else _even_radii(ball.nominal_radius, largest)
    report = reports.of_tradeoff(mdp, ball, revi.tradeoff(mdp, ball, sizes, tol=tol))
    if plot:
        output.plot_tradeoff(report, plot)
    output.emit(report, settings)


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
def plan(epsilon: float, delta: float, pilot: int, seed: int | None, **shared: Any) -> None:
    """Find how many samples for each state and action are enough."""
    from revi.cli import inputs, output, reports

    settings = Settings(**shared)
    output.check_paths(settings)
    model = inputs.load_mdp_or_simulator(settings)
    ball = inputs.make_ball(settings, model)
    mdp = revi.estimate(model, pilot, seed=seed) if isinstance(model, revi.Simulator) else model
    samples = revi.plan_samples(mdp, ball, epsilon=epsilon, delta=delta, seed=seed)
    output.emit(reports.of_plan(mdp, ball, epsilon, delta, samples), settings)


def _show(solution: Solution, settings: Settings, confidence: float, plot: str | None) -> None:
    from revi.cli import output, reports

    is_sampled = solution.model.counts is not None
    interval = solution.interval(confidence) if is_sampled else None
    if plot:
        output.plot_solution(solution, interval, plot)
    output.emit(reports.of_solution(solution, interval, confidence), settings)


def _typed_radii(radii: str) -> list[float]:
    try:
        return [float(radius) for radius in radii.split(",")]
    except ValueError:
        raise ValueError(
            f"--radii is {radii!r}. It must be numbers between commas, such as 0,0.1,0.2."
        ) from None


def _even_radii(first: float, last: float) -> list[float]:
    radii = [first + (last - first) * step / _RADIUS_STEPS for step in range(_RADIUS_STEPS + 1)]
    return [round(radius, 12) for radius in radii]  # So that 0.3 is not 0.30000000000000004.
