"""What the draws behind an estimated model cover, and how large a ball they call for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from revi import checks
from revi.array_types import Bools, Floats, Ints
from revi.model.mdp import MDP, checked_model
from revi.outcomes.names import Name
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
    untried: list[tuple[Name, Name]]
    unexplored: list[Name]
    unseen_mass: Floats
    _summary: str

    def __str__(self) -> str:
        return self._summary


def coverage(mdp: MDP, level: float = 0.95) -> Coverage:
    """Report how well the draws behind a model from a log, a simulator or `estimate` cover it."""
    counts = draws_of(mdp)
    level = checks.fraction("level", level)
    states, actions = mdp.outcomes.names
    tried = mdp.available & (counts > 0)
    goes_on = ~mdp.outcomes.terminal
    unseen = np.where(tried, _unseen_mass(mdp, level), 0.0)
    lines = _describe_draws(mdp, tried, unseen, level)

    untried = []
    if mdp.outcomes.origin == "log":
        pairs = np.argwhere(~tried & goes_on[:, None])
        untried = [(states[state], actions[action]) for state, action in pairs]
    if untried:
        state, action = untried[0]
        lines.append(
            f"Never tried, and so not available: {len(untried):,} pairs, such as state "
            f"{state!r}, action {action!r}."
        )
    never_left = np.flatnonzero(~tried.any(axis=1) & goes_on)
    unexplored = [states[state] for state in never_left.tolist()]
    if unexplored:
        lines.append(
            f"Never left, and so given the lowest value that the rewards allow: "
            f"{len(unexplored):,} of the states, such as {unexplored[0]!r}."
        )
    return Coverage(counts, untried, unexplored, unseen, "\n".join(lines))


def _unseen_mass(mdp: MDP, level: float) -> Floats:
    """Return Poisson's upper limit on the outcomes drawn just once, as a share of the draws."""
    from scipy.special import gammaincinv  # Late, since it is slow to import.

    counts = draws_of(mdp)
    is_single = np.rint(outcome_counts(mdp)) == 1
    singles = mdp.outcomes.listing.by_pair(np.add, is_single).reshape(counts.shape)
    return np.minimum(gammaincinv(singles + 1, level) / np.maximum(counts, 1), 1.0)


def _describe_draws(mdp: MDP, tried: Bools, unseen: Floats, level: float) -> list[str]:
    counts = draws_of(mdp)
    names = mdp.outcomes.names
    lines = [f"{int(counts.sum(dtype=float)):,} draws over {tried.sum():,} pairs."]
    if not tried.any():
        return lines
    if counts[tried].min() < counts.max():
        fewest = np.where(tried, counts, counts.max()).argmin()
        lines.append(f"The fewest are {counts.flat[fewest]:,}, for {names.of_pair(fewest)}.")
    lines.append(
        f"Outcomes never drawn could hide a probability of {unseen.max():.2g} ({level:.0%} "
        f"confidence), for {names.of_pair(unseen.argmax())}."
    )
    return lines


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
    counts = draws_of(mdp)
    delta = checks.fraction("delta", delta)
    k = _possible_outcomes(mdp, n_outcomes).reshape(counts.shape)
    n = np.maximum(counts, 1.0)
    # A log gives each n the part 1 / (n * (n + 1)) of its pair's share. Those parts sum to 1.
    n_shares = counts.size * n * (n + 1) if mdp.outcomes.origin == "log" else counts.size
    # This is log(2**k - 2), which would overflow as it is written.
    log_subsets = k * np.log(2) + np.log1p(-(2.0 ** (1 - np.maximum(k, 2))))
    radius = np.sqrt((log_subsets - np.log(delta / n_shares)) / (2 * n))
    return np.where(mdp.available & (k > 1), np.minimum(radius, 1.0), 0.0)


def _possible_outcomes(mdp: MDP, n_outcomes: int | None) -> Ints:
    """Return the most outcomes that each pair can have."""
    drawn = mdp.outcomes
    if isinstance(drawn.origin, Outcomes):
        listed = np.diff(drawn.origin.table.start)
        possible = 0
    else:
        listed = np.diff(drawn.table.start)
        possible = 2 * mdp.n_states if drawn.table.has_end else mdp.n_states
    if n_outcomes is not None:
        possible = checks.whole("n_outcomes", n_outcomes, drawn.widest)
    return np.maximum(listed, possible)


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
