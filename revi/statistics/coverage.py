"""What the draws behind an estimated model cover, and how large a ball they call for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from revi import checks
from revi.array_types import Floats, Ints
from revi.model.mdp import MDP, checked_model
from revi.outcomes.validation import Outcomes


@dataclass(frozen=True, eq=False)
class Coverage:
    """The result of `coverage`. Print it for a summary.

    Attributes
    ----------
    counts : ndarray, shape (S, A)
        Draws for each pair.
    untried : list of (state, action)
        By name, the pairs of states that go on which have no draws, and so are not available.
    unexplored : list of states
        By name, those that a log never leaves. They have the lowest value that its rewards allow.
    unseen_mass : ndarray, shape (S, A)
        How much probability could lie in outcomes that no draw showed: an upper confidence limit
        on the Good-Turing estimate. It is about 3 / n where every outcome was drawn twice.
    """

    counts: Ints
    untried: list[tuple[Any, Any]]
    unexplored: list[Any]
    unseen_mass: Floats
    _summary: str

    def __str__(self) -> str:
        return self._summary


def coverage(mdp: MDP, level: float = 0.95) -> Coverage:
    """Report how well the draws behind a model from a log, a simulator or `estimate` cover it."""
    from scipy.special import gammaincinv

    counts = draws_of(mdp)
    drawn = mdp.outcomes
    tried = mdp.available & (counts > 0)
    singles = drawn.listing.by_pair(np.add, np.rint(outcome_counts(mdp)) == 1).reshape(counts.shape)
    limit = gammaincinv(singles + 1, checks.fraction("level", level)) / np.maximum(counts, 1)
    unseen = np.minimum(limit, 1.0) * tried
    missing: Any = np.argwhere(~tried & ~drawn.terminal[:, None]) if drawn.origin == "log" else []
    untried = [(mdp.state_names[state], mdp.action_names[action]) for state, action in missing]
    lines = [f"{int(counts.sum(dtype=float)):,} draws over {tried.sum():,} pairs."]
    if tried.any():
        fewest = np.where(tried, counts, counts.max()).argmin()
        lines += [
            f"The fewest are {counts.flat[fewest]:,}, for {drawn.names.of_pair(fewest)}."
            * bool(counts[tried].min() < counts.max()),
            f"Outcomes never drawn could hide a probability of {unseen.max():.2g} ({level:.0%} "
            f"confidence), for {drawn.names.of_pair(unseen.argmax())}.",
        ]
    if untried:
        lines.append(
            f"Never tried, and so not available: {len(untried):,} pairs, such as state "
            f"{untried[0][0]!r}, action {untried[0][1]!r}."
        )
    never_left = np.flatnonzero(~tried.any(axis=1) & ~drawn.terminal)
    unexplored = [mdp.state_names[state] for state in never_left.tolist()]
    if unexplored:
        lines.append(
            f"Never left, and so given the lowest value that the rewards allow: "
            f"{len(unexplored):,} of the states, such as {unexplored[0]!r}."
        )
    return Coverage(counts, untried, unexplored, unseen, "\n".join(filter(None, lines)))


def confidence_radius(mdp: MDP, delta: float = 0.05, *, n_outcomes: int | None = None) -> Floats:
    """Return `(S, A)` radii for `TV` that hold the true model with probability at least 1 - delta.

    A pair with `n` draws and `k` possible outcomes gets ``sqrt(log((2**k - 2) / d) / (2 * n))``
    (Weissman and others, 2003), where `d` is its share of `delta`. A log's counts depend on what
    happened, so there the bound is made to hold for every `n` at once. Use it with
    ``support="all"``: no other divergence ball can reach an outcome that was never drawn.

    The radii bound probabilities alone. They say nothing of rewards that were averaged or never
    drawn, so for a log or a simulator the robust value is no guarantee.

    Parameters
    ----------
    n_outcomes : int, optional
        The most outcomes that a pair can have, if you know it. By default a pair of a known model
        has those that it lists, and any other may go to each state, with or without ending.
    """
    counts, drawn = draws_of(mdp), mdp.outcomes
    listed = np.diff(
        drawn.origin.table.start if isinstance(drawn.origin, Outcomes) else drawn.table.start
    )
    if n_outcomes is not None:
        possible = checks.whole("n_outcomes", n_outcomes, drawn.widest)
    else:
        possible = (
            0 if isinstance(drawn.origin, Outcomes) else mdp.n_states * (1 + drawn.table.has_end)
        )
    k, n = np.maximum(listed, possible).reshape(counts.shape), np.maximum(counts, 1.0)
    share = checks.fraction("delta", delta) / (
        counts.size * n * (n + 1) if drawn.origin == "log" else counts.size
    )
    subsets = k * np.log(2) + np.log1p(-(2.0 ** (1 - np.maximum(k, 2))))
    return np.asarray(
        np.minimum(np.sqrt((subsets - np.log(share)) / (2 * n)), 1.0) * (k > 1) * mdp.available
    )


def draws_of(mdp: MDP) -> Ints:
    """Return the counts of an estimated model."""
    counts = checked_model(mdp).counts
    if counts is None:
        raise ValueError(
            "This model is known exactly, so it has no sampling error. Counts come with a model "
            "from learn, estimate or from_transitions."
        )
    return counts


def outcome_counts(mdp: MDP) -> Floats:
    """Return how often each outcome was drawn."""
    listing = mdp.outcomes.listing
    return np.asarray(
        listing.probability * np.repeat(draws_of(mdp).ravel(), np.diff(listing.start))
    )
