"""Error bars from one run, by resampling the estimated model.

The spread of the resampled values gives the usual half-width. Three things that are ordinary in
robust problems would still make it miss, and each has its own term:

- Tied actions bias the estimate up, and a kink in a ball biases it down. Resampling around the
  estimate shows only `sqrt(2) - 1` of that bias, since it adds a second error to the first.
- An outcome that was drawn a few times may be far more likely. Dirichlet draws with Jeffreys'
  half count are skewed as that doubt is, so the wider side of their spread counts.
- An outcome that the model lists and no sample drew gets as much mass as could have been missed.

Where an outcome's reward is a mean of draws, it is resampled too.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from revi import checks, episodic, planning, solver
from revi.balls.nominal import checked_ball
from revi.kernels import sampler
from revi.kernels.compiling import Floats, Ints
from revi.kernels.proof import FINEST_TOL
from revi.listing import Listing
from revi.model import MDP
from revi.outcomes import Outcomes, lay_out, padded
from revi.sampled import draws_of, outcome_counts
from revi.solution import Solution

_MIRRORED_DRAWS = 40
_BIAS_FACTOR = 1.3 / (math.sqrt(2) - 1)  # The runs that err most show least of their bias.
_MARGIN = 1.1  # Near a tie or a kink, the spread too is seen a little short.


def interval(solution: Solution, level: float, seed: Any) -> tuple[Floats, Floats]:
    """Return the bounds of `Solution.interval`."""
    from scipy.special import stdtrit

    tail = (1 - checks.fraction("level", level)) / 2
    rng = np.random.default_rng(checks.seed_sequence(seed))
    mdp = solution.model
    draws_of(mdp)
    exact = _solve_like(solution, mdp)
    centre, changes = _resample(exact, rng)
    bias = changes.mean(axis=0)
    changes -= bias
    sides = (np.mean(np.maximum(sign * changes, 0) ** 2, axis=0) for sign in (-1, 1))
    half = _MARGIN * stdtrit(_MIRRORED_DRAWS, 1 - tail) * np.sqrt(2 * np.maximum(*sides))
    low = np.minimum(exact.values, centre) - _BIAS_FACTOR * np.maximum(bias, 0) - half
    high = np.maximum(exact.values, centre) + _BIAS_FACTOR * np.maximum(-bias, 0) + half
    missed = [
        _solve_like(exact, model).values - exact.values for model in _with_undrawn(exact, tail)
    ]
    slack = exact.error_bound if exact.error_bound < math.inf else 1e-9 * np.abs(exact.values).max()
    slack *= ~mdp._outcomes.terminal
    return low + np.min([0 * low, *missed], axis=0) - slack, high + np.max(
        [0 * high, *missed], axis=0
    ) + slack


def _solve_like(solution: Solution, mdp: MDP) -> Solution:
    """Solve another model, or evaluate the same policy on it."""
    if solution._given is None:
        return planning.solve(mdp, solution.ball, horizon=solution.horizon)
    return planning.evaluate(mdp, solution.policy, solution.ball, horizon=solution.horizon)


def _resample(exact: Solution, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return the values at the centre of the draws, and each draw's change from them."""
    mdp, ball, pairs = exact.model, checked_ball(exact.ball), _contenders(exact)
    widths = np.diff(mdp._table.start)
    counts = outcome_counts(mdp)[np.repeat(np.isin(np.arange(widths.size), pairs), widths)] + 0.5
    table = mdp._table._replace(probability=mdp._table.probability.copy())
    errors = _reward_errors(mdp)
    means = mdp._outcomes.given.listed.rewards() if errors.size else np.empty(0)
    drawn, is_episodic = replace(mdp._outcomes, table=table), mdp.discount == 1
    goal = solver.make_goal(
        mdp, ball, optimise=exact._given is None, tol=FINEST_TOL, anchored=is_episodic
    )

    def values(normals: Floats, sign: float, tol: float) -> Floats:
        sampler.perturb(table, pairs, counts, normals, sign)
        model = MDP(drawn)
        if errors.size:
            model = _with_rewards(drawn, means + sign * errors * normals[counts.size :])
        if exact.horizon is not None:
            return _solve_like(exact, model).values
        nearby = model.with_discount(episodic.NEARLY_ONE) if is_episodic else model
        return solver.run(
            nearby, ball, goal._replace(tol=tol), threads, exact._given, exact.values
        )[0]

    changes: list[Floats] = []
    tol, threads = FINEST_TOL, checks.threads(None)
    centre = values(np.zeros(counts.size + errors.size), 0.0, tol)
    for _ in range(_MIRRORED_DRAWS):
        normals = rng.standard_normal(counts.size + errors.size)
        changes += [values(normals, sign, tol) - centre for sign in (1.0, -1.0)]
        if len(changes) == 4:  # Solve no further than the narrowest interval needs.
            spread = np.abs(changes).max(axis=0)
            tol = 1e-2 * spread.min(initial=math.inf, where=spread > 0) if spread.any() else tol
    return centre, np.array(changes)


def _with_rewards(drawn: Outcomes, rewards: Floats) -> MDP:
    """Return a log's or a simulator's model with other rewards, which `arrival` adds to."""
    listed = drawn.listing._replace(reward=rewards, on_transitions=True)
    given = replace(drawn.given, listed=listed)
    table = lay_out(given.earned(listed), drawn.terminal, drawn.table.discount, drawn.table.has_end)
    return MDP(replace(drawn, table=table, given=given))


def _reward_errors(mdp: MDP) -> Floats:
    """Return the standard error of each outcome's mean reward, or nothing if all are exact."""
    variance, listing = mdp._outcomes.reward_variance, mdp._outcomes.listing
    if variance is None:
        return np.empty(0)
    counts = np.maximum(outcome_counts(mdp), 1)
    # A few draws show little of their own variance, so they borrow their pair's.
    pooled = listing.by_pair(np.add, counts * variance) / np.maximum(
        listing.by_pair(np.add, counts - 1), 1
    )
    return np.asarray(
        np.sqrt(np.maximum(variance, (counts < 10) * pooled[listing.pairs()]) / counts)
    )


def _contenders(exact: Solution) -> Ints:
    """Return the pairs whose noise can matter: all but those many standard errors from the best."""
    mdp, listing = exact.model, exact.model._outcomes.listing
    is_random, is_noisy = np.diff(listing.start) > 1, mdp._outcomes.reward_variance is not None
    if exact.horizon is not None or exact._given is not None or is_noisy:
        return np.flatnonzero(is_random)
    # No row's worth spreads further than the values and its rewards do.
    span: Any = np.ptp(mdp._padded(exact.values))
    if listing.on_transitions:
        span = (
            span
            + listing.by_pair(np.maximum, listing.reward)
            - listing.by_pair(np.minimum, listing.reward)
        )
    noise = (span / np.sqrt(np.maximum(draws_of(mdp).ravel(), 1))).reshape(mdp.n_states, -1)
    reach = 1.5 * (noise + np.where(mdp.available, noise, 0).max(axis=1, keepdims=True))
    return np.flatnonzero(is_random & (exact.q_values + reach >= exact.values[:, None]).ravel())


def _with_undrawn(exact: Solution, tail: float) -> list[MDP]:
    """Return the estimate with each pair's worst undrawn outcome put back, and with its best."""
    mdp, known = exact.model, exact.model._outcomes.origin
    if not isinstance(known, Outcomes) or known.table.start[-1] == mdp.n_outcomes:
        return []
    drawn, listed = mdp._outcomes, known.listing
    pair, reward = listed.pairs(), listed.rewards()
    frequency = np.zeros(pair.size)
    frequency[listed.keys(mdp.n_states).searchsorted(drawn.listing.keys(mdp.n_states))] = (
        drawn.listing.probability
    )
    worth = reward + mdp.discount * mdp._padded(exact.values)[listed.successor]
    mass, widths = (
        -np.expm1(math.log(tail) / np.maximum(draws_of(mdp).ravel(), 1)),
        np.diff(listed.start),
    )
    undrawn, models = np.flatnonzero(frequency == 0), []
    firsts = np.flatnonzero(np.diff(pair[undrawn], prepend=-1))
    missing = pair[undrawn[firsts]]  # The pairs that have such outcomes.
    scale = np.ones(widths.size)
    scale[missing] -= mass[missing]
    for extreme in (np.minimum, np.maximum):
        chosen = np.repeat(
            extreme.reduceat(worth[undrawn], firsts), np.diff(firsts, append=undrawn.size)
        )
        added = undrawn[worth[undrawn] == chosen]
        probability = frequency * np.repeat(scale, widths)
        probability[added] = mass[pair[added]] / np.bincount(pair[added])[pair[added]]
        models.append(
            _reweighted(known, listed._replace(probability=probability).select(probability > 0))
        )
    return models


def _reweighted(known: Outcomes, listing: Listing) -> MDP:
    table = known.table._replace(
        start=listing.start,
        successor=padded(listing.successor, np.int32),
        probability=padded(listing.probability, np.float64),
    )
    if listing.on_transitions:
        table = table._replace(outcome_reward=padded(listing.reward, np.float64))
    return MDP(replace(known, table=table))
