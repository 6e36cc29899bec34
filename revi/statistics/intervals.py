"""Error bars from one run, by resampling the estimated model.

The spread of the resampled values gives the usual half-width. Three things that are ordinary in
robust problems would still make it miss, and each has its own term:

- Tied actions bias the estimate up, and a kink in a ball biases it down. Resampling around the
  estimate shows only `sqrt(2) - 1` of that bias, since it adds a second error to the first.
- An outcome that was drawn a few times may be far more likely. Dirichlet draws with Jeffreys'
  half count are skewed as that uncertainty is, so the wider side of their spread counts.
- An outcome that the model lists and no sample drew gets as much mass as could have been missed.

Where an outcome's reward is a mean of draws, it is resampled too.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from revi import checks
from revi.array_types import FloatRows, Floats, Ints
from revi.kernels import sampling
from revi.kernels.backup.proof import FINEST_TOL
from revi.kernels.backup.rows import padded_values
from revi.model.mdp import MDP
from revi.objectives.base import Answer, Effort
from revi.outcomes.listing import Listing
from revi.outcomes.validation import Outcomes, lay_out
from revi.problem import Problem
from revi.statistics.coverage import draws_of, outcome_counts

_MIRRORED_DRAWS = 40
_PILOT_DRAWS = 2  # They show how finely the others need be solved:
_SPREAD_SHARE = 1e-2  # to this share of the narrowest spread.
_BIAS_FACTOR = 1.3 / (math.sqrt(2) - 1)  # The runs that err most show least of their bias.
_MARGIN = 1.1  # Near a tie or a kink, the spread too is seen a little short.
_FEW_DRAWS = 10
_CONTENDING = 1.5  # Spans over the root of the count: three standard errors at their largest.


def interval(problem: Problem, level: float, seed: np.random.SeedSequence) -> tuple[Floats, Floats]:
    """Return the bounds of `Solution.interval`."""
    from scipy.special import stdtrit

    draws_of(problem.mdp)  # Refuses a model that is known exactly.
    tail = (1 - level) / 2
    effort = Effort(threads=checks.threads(None))
    plug_in = problem.solve(effort)
    centre, changes = _resample(problem, plug_in, effort, np.random.default_rng(seed))

    bias = changes.mean(axis=0)
    changes -= bias
    below, above = (np.mean(side**2, axis=0) for side in (changes.clip(max=0), changes.clip(min=0)))
    half_width = (
        _MARGIN * stdtrit(_MIRRORED_DRAWS, 1 - tail) * np.sqrt(2 * np.maximum(below, above))
    )
    low = np.minimum(plug_in.values, centre) - _BIAS_FACTOR * np.maximum(bias, 0) - half_width
    high = np.maximum(plug_in.values, centre) + _BIAS_FACTOR * np.maximum(-bias, 0) + half_width

    missed = [np.zeros(low.size)]
    for model in _with_undrawn(problem.mdp, plug_in.values, tail):
        missed.append(problem.with_model(model).solve(effort).values - plug_in.values)
    slack = np.where(problem.mdp.outcomes.terminal, 0.0, plug_in.slack)
    return low + np.min(missed, axis=0) - slack, high + np.max(missed, axis=0) + slack


def _resample(
    problem: Problem, plug_in: Answer, effort: Effort, rng: np.random.Generator
) -> tuple[Floats, FloatRows]:
    """Return the values at the centre of the draws, and each draw's change from them."""
    outcomes = problem.mdp.outcomes
    pairs = _contenders(problem, plug_in)
    is_resampled = np.isin(outcomes.listing.pairs(), pairs)
    counts = outcome_counts(problem.mdp)[is_resampled] + 0.5
    table = outcomes.table._replace(probability=outcomes.table.probability.copy())
    drawn = replace(outcomes, table=table)
    errors = _reward_errors(problem.mdp)
    n_normals = counts.size if errors is None else counts.size + errors.size

    def values(normals: Floats, sign: float, tol: float) -> Floats:
        sampling.perturb(table, pairs, counts, normals, sign)
        model = drawn
        if errors is not None:
            means = outcomes.given.listed.rewards()
            model = _with_rewards(drawn, means + sign * errors * normals[counts.size :])
        return problem.with_model(MDP(model)).values_near(plug_in.values, replace(effort, tol=tol))

    tol = FINEST_TOL
    centre = values(np.zeros(n_normals), 0.0, tol)
    changes: list[Floats] = []
    for draw in range(1, _MIRRORED_DRAWS + 1):
        normals = rng.standard_normal(n_normals)
        changes += [values(normals, sign, tol) - centre for sign in (1.0, -1.0)]
        if draw == _PILOT_DRAWS and np.any(changes):
            spread = np.abs(changes).max(axis=0)
            tol = _SPREAD_SHARE * spread[spread > 0].min()
    return centre, np.array(changes)


def _with_rewards(drawn: Outcomes, rewards: Floats) -> Outcomes:
    """Return a log's or a simulator's model with other rewards, which `arrival` adds to."""
    listed = drawn.listing._replace(reward=rewards, on_transitions=True)
    given = replace(drawn.given, listed=listed)
    table = lay_out(given.earned(listed), drawn.terminal, drawn.table.discount, drawn.table.has_end)
    return replace(drawn, table=table, given=given)


def _reward_errors(mdp: MDP) -> Floats | None:
    """Return the standard error of each outcome's mean reward, or None if all are exact."""
    variance = mdp.outcomes.reward_variance
    listing = mdp.outcomes.listing
    if variance is None:
        return None
    counts = np.maximum(outcome_counts(mdp), 1)
    # A few draws show little of their own variance, so they borrow their pair's.
    degrees_of_freedom = np.maximum(listing.by_pair(np.add, counts - 1), 1)
    pooled = listing.by_pair(np.add, counts * variance) / degrees_of_freedom
    borrowed = np.where(counts < _FEW_DRAWS, pooled[listing.pairs()], 0.0)
    return np.asarray(np.sqrt(np.maximum(variance, borrowed) / counts))


def _contenders(problem: Problem, plug_in: Answer) -> Ints:
    """Return the pairs whose noise can matter: all but those many standard errors from the best."""
    mdp = problem.mdp
    listing = mdp.outcomes.listing
    is_random = np.diff(listing.start) > 1
    has_one_best = problem.objective.is_stationary and problem.policy is None
    if not has_one_best or mdp.outcomes.reward_variance is not None:
        return np.flatnonzero(is_random)
    # No row's worth spreads further than the values and its rewards do.
    span = np.full(is_random.size, np.ptp(padded_values(mdp.outcomes.table, plug_in.values)))
    if listing.on_transitions:
        span += listing.by_pair(np.maximum, listing.reward)
        span -= listing.by_pair(np.minimum, listing.reward)
    noise = span.reshape(mdp.n_states, -1) / np.sqrt(np.maximum(draws_of(mdp), 1))
    rivals_noise = np.where(mdp.available, noise, 0).max(axis=1, keepdims=True)
    highest = problem.bellman().q_values(plug_in.values) + _CONTENDING * (noise + rivals_noise)
    return np.flatnonzero(is_random & (highest >= plug_in.values[:, None]).ravel())


def _with_undrawn(mdp: MDP, values: Floats, tail: float) -> list[MDP]:
    """Return the estimate with each pair's worst undrawn outcome put back, and with its best."""
    known = mdp.outcomes.origin
    if not isinstance(known, Outcomes) or known.table.start[-1] == mdp.n_outcomes:
        return []
    listing, drawn = known.listing, mdp.outcomes.listing
    pair = listing.pairs()
    frequency = np.zeros(pair.size)
    frequency[listing.keys(mdp.n_states).searchsorted(drawn.keys(mdp.n_states))] = drawn.probability
    is_undrawn = frequency == 0
    worth = listing.rewards() + mdp.discount * padded_values(known.table, values)[listing.successor]
    # An outcome of this mass is missed by all of a pair's draws with probability `tail`.
    mass = -np.expm1(math.log(tail) / np.maximum(draws_of(mdp).ravel(), 1))
    mass *= listing.by_pair(np.maximum, is_undrawn)

    models = []
    for sign in (1, -1):
        ranked = np.where(is_undrawn, sign * worth, np.inf)
        added = np.flatnonzero(is_undrawn & (ranked == listing.by_pair(np.minimum, ranked)[pair]))
        probability = frequency * (1 - mass)[pair]
        probability[added] = mass[pair[added]] / np.bincount(pair[added])[pair[added]]
        models.append(_reweighted(known, listing._replace(probability=probability)))
    return models


def _reweighted(known: Outcomes, listing: Listing) -> MDP:
    possible = listing.select(listing.probability > 0)
    table = lay_out(possible, known.terminal, known.table.discount, known.table.has_end)
    return MDP(replace(known, table=table))
