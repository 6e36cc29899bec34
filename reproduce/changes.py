"""What each difference between the text and the notebooks does to the results."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reproduce.bands import summarise
from reproduce.experiments import final_errors, learned_runs, references, start_values, wins_by_seed
from reproduce.games import count_never_winning
from reproduce.protocols import CHANGES, Settings, changed
from revi.studies import Rows


class Variant(NamedTuple):
    """A protocol between the text's and the notebooks'."""

    mode: str  # Whether the change was "added" to those before it, or "undone" alone.
    change: str
    settings: Settings


def effects(environment: str, kind: str, seed: int) -> Rows:
    """Return what each of the notebooks' changes does: added in turn, and undone alone."""
    rows = []
    for variant in _variants(environment):
        rows += _measure(variant, kind, seed)
    return rows


def _variants(environment: str) -> list[Variant]:
    names = list(CHANGES[environment])
    variants = [Variant("added", "the text", changed(environment, []))]
    for count, name in enumerate(names, start=1):
        variants.append(Variant("added", name, changed(environment, names[:count])))
    for name in names:
        others = [other for other in names if other != name]
        variants.append(Variant("undone", name, changed(environment, others)))
    return variants


def _measure(variant: Variant, kind: str, seed: int) -> Rows:
    settings = variant.settings
    robust = references(settings, kind, seed)
    non_robust = references(settings, None, seed)
    robust_wins = wins_by_seed(settings, robust)
    leads = robust_wins - wins_by_seed(settings, non_robust)
    fewest_samples = min(settings.task.sample_sizes)
    learned = learned_runs(settings, kind, fewest_samples, settings.stop, seed)

    measures = {
        "lead": leads[:, settings.task.shifted_indices].mean(axis=1),
        "start value": start_values(settings, robust),
        "error": final_errors(learned, robust),
    }
    rows = []
    for measure, by_seed in measures.items():
        labels = {
            "environment": settings.environment,
            "set": kind,
            "mode": variant.mode,
            "never_win": count_never_winning(robust_wins),
            "seeds": settings.seeds,
            "measure": measure,
        }
        band = summarise(settings, by_seed[:, np.newaxis])
        rows += band.to_rows(labels, [variant.change])
    return rows
