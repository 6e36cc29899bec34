"""Your own learner beside REVI, on the same budget of draws."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

import revi
from reproduce.environments import training_model
from reproduce.protocols import STATED
from revi import checks, plots, studies

DEFAULT_SAMPLES = (10, 100, 1000, 10_000, 100_000)  # For each pair.

# Limits that only a mistake would reach.
LARGEST_BUDGET = 10**24
MOST_RUNS = 10**6


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. Print it for a table.

    Attributes
    ----------
    rows : list of dict
        For each learner and budget: the mean `loss` with its 95% bootstrap band `low` to `high`,
        the mean `draws` made, and how many `runs` finished and `failed`.
    failures : list of str
        What went wrong in each run that failed.
    """

    rows: studies.Rows
    failures: list[str]

    def __str__(self) -> str:
        return "\n".join([studies.markdown_table(self.rows), *self.failures])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the loss against the budget, and return the axes."""
        ax = plots.axes(ax)
        lines = studies.grouped(self.rows, "learner")
        for style, ((name,), line) in enumerate(lines.items()):
            plots.curve(
                ax, line["budget"], line["loss"], line["low"], line["high"], label=name, style=style
            )
        ax.set(
            xscale="log",
            xlabel="draws in all",
            ylabel="worst-case loss of the policy",
            ylim=(0, None),
        )
        ax.set_title(plots.plain(self.rows[0]["ball"]))
        ax.legend()
        return ax

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the table and the figure, as `path` with the suffixes .csv, .png and .pdf."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        studies.write_rows(f"{path}.csv", self.rows)
        figure = plots.new_figure(6, 4)
        self.plot(figure.subplots())
        plots.save_both(figure, path)


class _Entry(NamedTuple):
    """One learner on one budget: a row of the table."""

    name: str
    learner: studies.Learner
    budget: int


class _Score(NamedTuple):
    """What one finished run gives."""

    loss: float
    draws: int


def compare(
    learners: Mapping[str, studies.Learner],
    task: str | revi.MDP,
    ball: revi.Ball | None,
    *,
    budgets: Sequence[int] | None = None,
    runs: int = 20,
    seed: int = 0,
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Run learners beside REVI, and measure the exact worst-case loss of their policies.

    The loss is ``max (V* - V^policy)``, over the ball around the true model.

    Parameters
    ----------
    learners : dict
        By name, functions ``learner(simulator, ball, budget)`` that return a policy.
    task : {"gambler", "frozenlake"} or MDP
    budgets : list of int, optional
        Draws in all. By default, from 10 to 100,000 for each pair.
    runs : int
        Independent runs for each learner and budget. All learners get the same seeds.
    n_jobs, cache
        As in `revi.studies.run_cells`.
    """
    if not isinstance(learners, Mapping) or not all(map(callable, learners.values())):
        raise TypeError(f"learners must be a dict of functions by name, not {learners!r}.")
    mdp = _checked_model(task)
    budgets = _checked_budgets(budgets, mdp)
    runs = checks.whole("runs", runs, 1, MOST_RUNS)
    if not budgets:
        raise ValueError("budgets is empty. Give at least one.")
    best = revi.solve(mdp, ball)
    root = checks.seed_sequence(seed)

    everyone = {"REVI": studies.revi_learner, **learners}
    entries = [
        _Entry(name, learner, budget) for name, learner in everyone.items() for budget in budgets
    ]
    cells = []
    for entry in entries:
        for run in range(runs):
            run_seed = checks.child_seed(root, entry.budget, run)
            cells.append(partial(studies.policy_loss, entry.learner, best, entry.budget, run_seed))
    outcomes = iter(studies.run_cells(cells, cache=cache, n_jobs=n_jobs))

    rows = []
    failures = []
    for entry in entries:
        scores = []
        for run in range(runs):
            outcome = next(outcomes)
            if isinstance(outcome, studies.Failure):
                where = f"{entry.name}, budget {entry.budget}, run {run}"
                failures.append(f"{where}: {outcome.message}")
            else:
                scores.append(_Score(*outcome))
        rows.append(_row(entry, ball, scores, runs, root))
    if failures:
        warnings.warn(
            f"{len(failures)} runs failed, and are left out of the means. {failures[0]}",
            stacklevel=2,
        )
    return Comparison(rows, failures)


def _checked_model(task: str | revi.MDP) -> revi.MDP:
    if isinstance(task, revi.MDP):
        return task
    environment = checks.one_of("task", task, list(STATED))
    return training_model(STATED[environment])


def _checked_budgets(budgets: Sequence[int] | None, mdp: revi.MDP) -> list[int]:
    """Return each budget once, in rising order."""
    if budgets is None:
        n_pairs = int(mdp.available.sum())
        budgets = [n_samples * n_pairs for n_samples in DEFAULT_SAMPLES]
    distinct = {checks.whole("A budget", budget, 1, LARGEST_BUDGET) for budget in budgets}
    return sorted(distinct)


def _row(
    entry: _Entry,
    ball: revi.Ball | None,
    scores: list[_Score],
    runs: int,
    seed: np.random.SeedSequence,
) -> dict[str, object]:
    if scores:
        losses = np.array([score.loss for score in scores], dtype=float)
        draws = np.array([score.draws for score in scores], dtype=float)
    else:  # Every run failed, so there are no means.
        losses = np.array([np.nan])
        draws = np.array([np.nan])
    resampled = studies.resampled_means(losses, seed)
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return {
        "learner": entry.name,
        "ball": "no ball" if ball is None else str(ball),
        "budget": entry.budget,
        "draws": float(draws.mean()),
        "loss": float(losses.mean()),
        "low": low,
        "high": high,
        "runs": len(scores),
        "failed": runs - len(scores),
    }
