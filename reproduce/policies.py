"""What robustness does to the value and the action in each state."""

from __future__ import annotations

import numpy as np

from reproduce.environments import training_model
from reproduce.runs import exact
from reproduce.tuning import tuned
from revi.studies import Rows


def values_and_actions(environment: str) -> Rows:
    """Return the exact values and actions, with no ball and with the tuned TV ball."""
    settings = tuned(environment)
    mdp = training_model(settings)
    states_with_actions = np.flatnonzero(mdp.available.any(axis=1)).tolist()
    balls = {
        "non-robust": None,
        f"robust, TV radius {settings.radii['tv']}": settings.ball("tv"),
    }
    rows = []
    for series, ball in balls.items():
        best = exact(mdp, ball)
        for state in states_with_actions:
            rows.append(
                {
                    "environment": environment,
                    "series": series,
                    "state": state,
                    "value": float(best.values[state]),
                    "action": int(best.policy[state]),
                }
            )
    return rows
