"""The search may propose anything, and the bound still holds."""

import math
from functools import partial

import exact
import hostile
import numpy as np
import pytest
from benchmarks import shapes
from support import each, make_ball, parameter, random_arrays

import revi
from revi import bellman_operator
from revi.balls import chi2
from revi.balls.nominal import checked_ball
from revi.kernels.backup.budget.saddle import Level, propose_level, propose_policy, propose_split
from revi.kernels.backup.duals.chi2 import SharedChi2Arrays
from revi.kernels.backup.fixed_point import Advice, propose_step
from revi.kernels.runtime.compiling import implements, inlined
from revi.kernels.search.newton import Newton
from revi.objectives.base import Answer
from revi.problem import Problem, objective_of

JUNK = (np.nan, np.inf, -np.inf, 1e299, -1e15, 1e6, -30.0, 3.0, 0.1, -0.01, 1e-9, 0.0)


@inlined
def noise(seed):
    """Return a number in [0, 1) that looks random."""
    return abs(math.sin(12.9898 * seed) * 43758.5453) % 1.0


class Rubbish(Newton):
    """Its `capacity` is a seed."""


@implements(propose_step, Rubbish)
def _propose_rubbish(search, last, meter):
    seed = 1000.0 * search.capacity + last.number
    mildest = search.capacity % len(JUNK)
    # Plain sweeps follow the junk, so that the bound gets small enough to be tested.
    is_junk = last.number < 12 and noise(seed) < 0.6
    size = JUNK[mildest + int(noise(seed + 0.1) * (len(JUNK) - mildest))]
    for state in range(last.residual.size):
        search.step[state] = last.residual[state]
        if is_junk:
            search.step[state] = size * (noise(seed + state / 7) - 0.3)
        last.residual[state] = last.backed_up[state] = np.nan
    for j in range(last.chain.probability.size):
        last.chain.probability[j] = np.nan
    hold_until = JUNK[int(noise(seed + 0.2) * len(JUNK))]
    return Advice(hold_until, noise(seed + 0.3) < 0.5, last.number > 3 * search.capacity)


def solve_with_rubbish(monkeypatch, mdp, ball, seed):
    def new_search(cls, table, n_blocks, only_sweeps):
        return cls(*Newton.of(table, n_blocks)._replace(capacity=seed))

    monkeypatch.setattr(Rubbish, "of", classmethod(new_search))
    with monkeypatch.context() as patch:
        patch.setattr(bellman_operator, "Newton", Rubbish)
        return as_found(mdp, ball)


def as_found(mdp, ball):
    """Return a solve's result, converged or not."""
    found = bellman_operator.Bellman(mdp.outcomes, checked_ball(ball)).fixed_point(tol=1e-9)
    answer = Answer.stationary(found.values, found.policy, 0, found.result.error_bound)
    return revi.Solution(Problem(mdp, checked_ball(ball), objective_of(mdp.discount)), answer)


def assert_within_bound(kind, P, R, terminal, found):
    model = exact.Model.of_arrays(P, R, found.model.discount, terminal)
    backup = partial(model.backup, kind, parameter(kind, 0.3))
    assert hostile.value_excess(model.enclosures(backup, found.values), found) == 0
    assert hostile.loss_excess(model, backup, found) == 0


@pytest.mark.xdist_group("rubbish")
@pytest.mark.parametrize("kind", ["none", "tv-all", "chi2", "shared-tv"])
def test_the_bound_holds_when_the_search_returns_rubbish(kind, monkeypatch):
    bounds = []
    for seed in range(40):
        P, R = random_arrays(seed, 4, 4, on_transitions=seed % 3 == 0)
        terminal = [0] if seed % 2 else []
        mdp = revi.MDP.from_arrays(P, R, discount=0.7, terminal=terminal)
        found = solve_with_rubbish(monkeypatch, mdp, make_ball(kind, 0.3), seed)
        assert_within_bound(kind, P, R, terminal, found)
        bounds.append(found.error_bound)
    assert min(bounds) < 1e-6 < 1 < max(bounds)


@pytest.mark.xdist_group("rubbish")
def test_ceilings_on_a_banded_model_survive_rubbish(monkeypatch):
    P, R, _ = shapes.inventory(150, 20, 0)
    mdp = revi.MDP.from_arrays(P, R, discount=0.8)
    best = revi.solve(mdp, tol=1e-11)
    for seed in range(40):
        found = solve_with_rubbish(monkeypatch, mdp, None, seed)
        assert np.abs(found.values - best.values).max() <= found.error_bound + 1e-11


class RubbishSplits(SharedChi2Arrays):
    pass


@implements(propose_split, RubbishSplits)
def _split_at_random(ball, ledger, radius, level, floor, good_enough, step, budget):
    for action in range(budget.size):
        budget[action] = JUNK[int(noise(step + action / 7) * len(JUNK))]


class AllRubbish(RubbishSplits):
    pass


@implements(propose_level, AllRubbish)
def _claim_any_level(ball, ledger, radius):
    return Level(1e9, 0.0)


@implements(propose_policy, AllRubbish)
def _mix_at_random(ball, ledger, level, weight):
    for action in range(weight.size):
        weight[action] = 1 / weight.size if noise(ledger[0].q_value) < 0.5 else JUNK[action]


@each(["shared-chi2"])
@pytest.mark.parametrize("arrays", [RubbishSplits, AllRubbish])
def test_a_shared_budgets_bound_holds_when_its_proposals_are_rubbish(kind, arrays, monkeypatch):
    monkeypatch.setattr(chi2, "SharedChi2Arrays", arrays)
    for seed in range(8):
        P, R = random_arrays(seed, 4, 3)
        R = np.repeat(R[:, :1], 3, axis=1)  # So that the actions nearly tie, and share.
        found = as_found(revi.MDP.from_arrays(P, R, discount=0.7), make_ball(kind, 0.3))
        assert_within_bound(kind, P, R, [], found)
        if arrays is RubbishSplits:  # Bisection finds the split alone.
            assert found.error_bound <= 1e-9
