"""Your own learner beside REVI, on the same budget of draws."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import revi
from reproduce.environments import training_model
from reproduce.protocols import COMPARISON_SAMPLES, STATED
from revi import checks, studies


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

    rows: list[dict[str, Any]]
    failures: list[str]

    def __str__(self) -> str:
        return "\n".join([studies.markdown_table(self.rows), *self.failures])

    def plot(self, ax: Any = None) -> Any:
        """Plot the loss against the budget, and return the axes."""
        ax = revi.plots.axes(ax)
        for style, ((name,), line) in enumerate(studies.grouped(self.rows, "learner").items()):
            revi.plots.curve(
                ax, line["budget"], line["loss"], line["low"], line["high"], label=name, style=style
            )
        ax.set(
            xscale="log",
            xlabel="draws in all",
            ylabel="worst-case loss of the policy",
            ylim=(0, None),
        )
        ax.set_title(revi.plots.plain(self.rows[0]["ball"]))
        ax.legend()
        return ax

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the table and the figure, as `path` with the suffixes .csv, .png and .pdf."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        studies.write_rows(f"{path}.csv", self.rows)
        figure = revi.plots.new_figure(6, 4)
        self.plot(figure.subplots())
        revi.plots.save_both(figure, path)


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
    mdp = (
        task
        if isinstance(task, revi.MDP)
        else training_model(STATED[checks.one_of("task", task, list(STATED))])
    )
    if budgets is None:
        budgets = [n * int(mdp.available.sum()) for n in COMPARISON_SAMPLES]
    budgets = sorted({checks.whole("A budget", b, 1, 10**24) for b in budgets})
    runs = checks.whole("runs", runs, 1, 10**6)
    if not budgets:
        raise ValueError("budgets is empty. Give at least one.")
    best = revi.solve(mdp, ball)
    root = checks.seed_sequence(seed)
    everyone = {"REVI": studies.revi_learner, **learners}
    groups = [(name, budget) for name in everyone for budget in budgets]
    cells = [
        partial(
            studies.policy_loss, everyone[name], best, budget, checks.child_seed(root, budget, run)
        )
        for name, budget in groups
        for run in range(runs)
    ]
    outcomes, rows, failures = studies.run_cells(cells, cache=cache, n_jobs=n_jobs), [], []
    for index, (name, budget) in enumerate(groups):
        own = outcomes[index * runs : (index + 1) * runs]
        failures += [
            f"{name}, budget {budget}, run {i}: {o.message}"
            for i, o in enumerate(own)
            if isinstance(o, studies.Failure)
        ]
        done = np.array([o for o in own if not isinstance(o, studies.Failure)], float)
        loss, draws = done.T if done.size else np.full((2, 1), np.nan)
        low, high = np.quantile(studies.resampled_means(loss, root), [0.025, 0.975]).tolist()
        rows.append(
            {
                "learner": name,
                "ball": str(ball or "no ball"),
                "budget": budget,
                "draws": float(draws.mean()),
                "loss": float(loss.mean()),
                "low": low,
                "high": high,
                "runs": len(done),
                "failed": runs - len(done),
            }
        )
    if failures:
        warnings.warn(
            f"{len(failures)} runs failed, and are left out of the means. {failures[0]}",
            stacklevel=2,
        )
    return Comparison(rows, failures)
