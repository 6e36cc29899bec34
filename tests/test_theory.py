import math
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from support import each, make_ball, random_model

import revi
import theory
from revi import cli, studies
from theory import (
    audit,
    bounds,
    catalogue,
    controls,
    delta_method,
    estimators,
    families,
    fitting,
    proof_checks,
    scaling,
    theorem_checks,
)
from theory.__main__ import main

SIZES = {"n_states": 3, "n_actions": 2, "discount": 0.9, "epsilon": 0.1, "delta": 0.05}


def transitions(mdp):
    """Return the model's probabilities, with a row for each pair."""
    P, _ = mdp.to_arrays()
    return P.toarray()


def test_the_bounds_have_the_papers_constants():
    B = 0.81 * 3 * 1e4 / 0.01
    assert bounds.samples_per_pair(revi.TV(0.2), **SIZES) == pytest.approx(
        72 * B * math.log(144 * 0.9 * 600 / 0.005)
    )
    assert bounds.samples_per_pair(revi.Chi2(0.2), **SIZES) == pytest.approx(
        64 * 1.4 * B * math.log(192 * 0.9 * 600 / 0.005)
    )
    kl = 8 * B / 0.04 * math.exp(40) * math.log(9 * 60 / 0.1)
    assert bounds.samples_per_pair(revi.KL(0.2), multiplier=2, **SIZES) == pytest.approx(kl)
    assert bounds.iterations(discount=0.9, epsilon=0.1, rounded=False) == pytest.approx(
        84.3, abs=0.05
    )
    assert bounds.iterations(discount=0.01, epsilon=0.2) == 1
    assert bounds.non_robust_rate(discount=0.9, epsilon=0.1) == pytest.approx(1e5)
    sizes = {
        "n_states": 4,
        "n_actions": 1,
        "discount": 0.9,
        "n_samples": 800,
        "delta": 0.1,
        "eta": 0.5,
    }
    assert bounds.uniform_deviation(revi.TV(1), **sizes) == pytest.approx(2 + math.log(4800) ** 0.5)
    assert bounds.uniform_deviation(revi.Chi2(0.5), **sizes) == pytest.approx(
        80**0.5 + 1 + math.log(9600) ** 0.5
    )


def test_the_bounds_know_their_range():
    far = {**SIZES, "discount": 0.999, "multiplier": 1}
    assert bounds.samples_per_pair(revi.KL(0.2), log=True, **far) == pytest.approx(6041.3, abs=0.1)
    refused = [
        (revi.KL(0.2), far, "log=True"),
        (revi.KL(0.2), SIZES, "multiplier"),
        (revi.TV(0.2), {**SIZES, "epsilon": 217}, "below 216"),
        (None, SIZES, "cover"),
    ]
    for ball, sizes, message in refused:
        with pytest.raises(ValueError, match=message):
            bounds.samples_per_pair(ball, **sizes)


def ask(function, ball, discount=0.9):
    """Call one of the functions that take a ball, for three states and two actions."""
    mdp = random_model(0, 3, 2).with_discount(discount)
    sizes = {"n_states": 3, "n_actions": 2, "discount": discount, "delta": 0.05}
    if function is bounds.samples_per_pair:
        return function(ball, **sizes, epsilon=0.1, multiplier=2)
    if function is bounds.uniform_deviation:
        return function(ball, **sizes, n_samples=100)
    if function is bounds.samples_for_model:
        return function(mdp, ball, epsilon=0.1, delta=0.05)
    return function(mdp, ball)


@pytest.mark.parametrize(
    "function", [bounds.samples_per_pair, bounds.uniform_deviation, bounds.samples_for_model]
)
@pytest.mark.parametrize(
    ("ball", "discount", "message"),
    [
        (revi.TV(0.2, support="nominal"), 0.9, "support.*too rare"),
        (revi.TV(0.2, rectangular="state"), 0.9, "for each pair"),
        (revi.Contamination(0.2), 0.9, "cover"),
        (revi.Chi2(np.full((2, 3), 0.2)), 0.9, "shape"),
        (revi.KL(0), 0.9, "radius above 0"),
        (revi.KL(np.eye(3, 2)), 0.9, "radius above 0"),
        (revi.TV(0.2), 1, "discount between"),
        (revi.KL(0.2), 1, "discount between"),
        (revi.Chi2(0.2), 0, "discount between"),
    ],
)
def test_what_no_theorem_covers_is_refused(function, ball, discount, message):
    with pytest.raises(ValueError, match=message):
        ask(function, ball, discount)


@pytest.mark.parametrize(
    ("ball", "discount", "message"),
    [
        (revi.TV(0.2), 0.9, "must be KL"),
        (revi.TV(0.2, support="nominal"), 0.9, "must be KL.*support"),
        (revi.Chi2(0.2), 0.9, "must be KL"),
        (revi.KL(0.2, rectangular="state"), 0.9, "for each pair"),
        (revi.KL(0), 0.9, "radius above 0"),
        (revi.KL(0.2), 1, "discount between"),
    ],
)
def test_only_the_kl_theorem_has_a_multiplier(ball, discount, message):
    with pytest.raises(ValueError, match=message):
        ask(bounds.surrogate_multiplier, ball, discount)


def test_of_several_radii_the_least_favourable_counts():
    radii = np.linspace(0.1, 0.6, 6).reshape(3, 2)
    for kind, worst in ((revi.Chi2, 0.6), (revi.KL, 0.1)):
        stated = ask(bounds.samples_per_pair, kind(radii))
        assert stated == ask(bounds.samples_per_pair, kind(worst))


def test_a_rows_multiplier_is_taken_at_its_own_radius():
    mdp = families.gate(revi.KL(0.2))
    # A row with one outcome has no multiplier, so its radius must not matter.
    radii = np.where(transitions(mdp).max(axis=1) == 1, 0.01, 0.2).reshape(2, 2)
    assert radii.min() < radii.max()
    assert bounds.surrogate_multiplier(mdp, revi.KL(radii)) == pytest.approx(1.51, abs=0.005)


@pytest.mark.parametrize(("support", "failures"), [("all", 0), ("nominal", 998)])
def test_the_tv_theorem_fails_on_the_nominal_support(support, failures):
    # In state 0, action 0 pays more, but can fall into state 1, which pays nothing.
    P = [[[1 - 1e-12, 1e-12], [1, 0]], [[0, 1], [0, 1]]]
    mdp = revi.MDP.from_arrays(P, [[1, 0.9], [0, 0]], discount=0.9)
    n = bounds.samples_per_pair(revi.TV(0.2), **{**SIZES, "n_states": 2})
    runs = revi.replicate(
        mdp, revi.TV(0.2, support=support), n_samples=n, trials=1000, iterations=85, seed=0
    )
    assert (runs.policy_loss > 0.1).sum() == pytest.approx(failures, abs=0.005 * failures)


def test_a_study_and_a_plan_state_no_n_for_a_ball_without_a_theorem():
    ball = revi.TV(0.1, support="nominal")
    found = theory.study(
        lambda x: random_model(0, 4, 2), ball, [50, 200, 800], epsilon=lambda x: 1 / x, searches=2
    )
    assert found.exponents[0]["slope"] == pytest.approx(2, abs=0.25)
    assert all(math.isnan(point["log10_stated"]) for point in found.points)
    command = "plan FrozenLake-v1 --discount 0.9 --set tv --radius 0.1 --support nominal"
    planned = CliRunner().invoke(cli.main, f"{command} --epsilon 0.1 --seed 0")
    assert planned.exit_code == 0
    assert "No theorem applies. The TV theorem is for support" in planned.stdout


@pytest.mark.parametrize(
    ("kind", "chance", "value", "error"),
    [
        ("none", 0.1, 4.73684, 7.479),
        ("tv", 0.3, 2.43243, 8.435),
        ("chi2", 0.30611, 4.73684, 9.328),
        ("kl", 0.37839, 4.73684, 8.414),
    ],
)
def test_the_gate_has_its_closed_form(kind, chance, value, error):
    ball = catalogue.BALLS[kind]
    mdp = families.gate(ball)
    assert transitions(mdp)[1, 1] == pytest.approx(chance, abs=1e-5)
    assert revi.solve(mdp, ball).values[0] == pytest.approx(value, abs=1e-5)
    assert revi.evaluate(mdp, [0, 0], ball).values[0] == pytest.approx(value - 0.2, abs=1e-5)
    assert delta_method.standard_errors(mdp, ball)[0] == pytest.approx(error, abs=2e-3)


def test_the_trap_and_the_surrogate_have_their_known_values():
    trap = families.trap(0.5, horizon=40)
    assert transitions(trap)[1, 0] == pytest.approx(1.92e-11, rel=0.01)
    gate = families.gate(revi.KL(0.2))
    assert bounds.surrogate_multiplier(gate, revi.KL(0.2)) == pytest.approx(1.51, abs=0.005)


def test_batched_deviations_match_the_whole_rows():
    mdp = families.dense(8)
    ball = revi.Chi2(0.2)
    seed = np.random.SeedSequence(0)
    true = transitions(mdp)[:4]
    drawn = transitions(revi.estimate(mdp, 30, seed=seed))[:4]
    errors = []
    for p, q in zip(true, drawn):
        for v in (10.0 * (q > p), 10.0 * (q <= p)):
            true_worst, _ = ball.worst_case(p, v)
            drawn_worst, _ = ball.worst_case(q, v)
            errors.append(abs(true_worst - drawn_worst))
    assert estimators.deviations(mdp, ball, 30, 1, seed) == pytest.approx([max(errors)])


SMALL = [
    catalogue.epsilon("none", "policy"),
    catalogue.horizon("tv", "value"),
    catalogue.horizon("kl", "policy"),
    catalogue.star_states("chi2", "value"),
    catalogue.hub_states("tv"),
    catalogue.radius("chi2", "policy"),
    replace(catalogue.uniform_deviation("tv"), grid=[128, 256, 512]),
    catalogue.kl_trap(),
]


@pytest.mark.parametrize("study", SMALL, ids=lambda study: f"{study.name}-{study.family_name}")
def test_a_small_version_of_each_study_passes(study):
    (row,) = scaling.run([study], searches=4).exponents
    assert fitting.passes(row, study.tolerance), row


@pytest.mark.parametrize("control", controls.all_controls(), ids=lambda study: study.name)
def test_wrong_bounds_and_broken_estimators_are_rejected(control):
    (row,) = scaling.run([control], searches=2).exponents
    if "true model" in control.name:
        expected = "zero error"
    elif "claim" in control.name or "2/3" in control.name:
        expected = "violated"
    else:
        expected = "censored"
    assert row["verdict"] == expected
    assert not fitting.passes(row, control.tolerance)


@pytest.mark.parametrize(
    ("bound", "noise", "stated", "verdict"),
    [
        (2, 0.01, 99, "tight"),
        (3, 0.01, 99, "loose"),
        (1, 0.01, 99, "violated"),
        (2, 0.01, 9, "violated"),
        (2, 2, 99, "inconclusive"),
    ],
)
def test_the_rule_gives_each_verdict(bound, noise, stated, verdict):
    x = np.arange(5.0)
    log_n = 9 + 2 * x[:, None] + noise * np.random.default_rng(0).normal(size=(5, 16))
    assert fitting.fit(x, log_n, bound, stated).verdict == verdict


@pytest.mark.parametrize(
    ("family", "grid", "epsilon", "verdict"),
    [
        (random_model, [1, 2], 0.1, "too few points"),
        (lambda x: families.fork(0.9, 0.1), [1, 2, 3], 0.1, "zero error"),
        (random_model, [1, 2, 3], 1e-12, "censored"),
    ],
)
def test_a_grid_that_cannot_be_fitted_has_no_slope(family, grid, epsilon, verdict, tmp_path):
    found = theory.study(family, None, grid, epsilon=epsilon, bound=1, searches=2, trials=20)
    (row,) = found.exponents
    assert row["verdict"] == verdict
    assert math.isnan(row["slope"])
    found.save(tmp_path)
    assert (tmp_path / "study.png").exists()


@each(["cvar", "wasserstein", "shared-tv"])
def test_a_study_of_ones_own_takes_any_ball(kind):
    found = theory.study(
        lambda x: random_model(0, 4, 2),
        make_ball(kind, 0.1, 4),
        [50, 200, 800],
        epsilon=lambda x: 1 / x,
        searches=3,
        trials=40,
    )
    assert found.exponents[0]["slope"] == pytest.approx(2, abs=0.25)


def test_a_study_takes_a_learner():
    options = {
        "epsilon": lambda x: 1 / x,
        "learner": studies.plug_in,
        "searches": 2,
        "trials": 20,
        "most_samples": 1e8,
    }
    found = theory.study(
        lambda x: families.gate(None, epsilon=1 / x), None, [4, 20, 100], **options
    )
    (row,) = found.exponents
    assert row["error"] == "policy"
    assert row["slope"] == pytest.approx(2, abs=0.5)


def test_the_further_checks_pass():
    rows = (
        theorem_checks.failure_rates(0, 300)
        + theorem_checks.sweeps_needed()
        + proof_checks.split(0, 10)
        + theorem_checks.slack(0, 1)
        + delta_method.check_predictions(0, 8)
    )
    assert not studies.matching(rows, passed="no")
    assert [row["measured"] for row in theorem_checks.sweeps_needed()] == [34, 44, 44]


def failed_split_checks():
    """Return the ball and the bounded quantity of each check that fails."""
    rows = studies.matching(proof_checks.split(0, 10), passed="no")
    return {(row["set"], row["check"].removeprefix("largest ").split(" / ")[0]) for row in rows}


def test_the_split_rejects_a_deviation_that_is_understated(monkeypatch):
    bellman = revi.bellman
    monkeypatch.setattr(revi, "bellman", lambda *arguments: bellman(*arguments) / 2)
    assert failed_split_checks() == {
        (kind, term) for kind in catalogue.ROBUST_BALLS for term in ("T1", "T3")
    }


def test_the_split_rejects_sweeps_that_solve_another_problem(monkeypatch):
    value_iteration = revi.value_iteration

    def minimising(mdp, ball, iterations):
        P, R = mdp.to_arrays()
        negated = revi.MDP.from_arrays(P, -R, discount=mdp.discount)
        return value_iteration(negated, ball, iterations=iterations)

    monkeypatch.setattr(revi, "value_iteration", minimising)
    assert failed_split_checks() == {
        (kind, term) for kind in catalogue.ROBUST_BALLS for term in ("T2", "error of V_K")
    }


def test_each_slip_has_its_counterexample_and_its_repair():
    found = np.array([(row["found"], row["allowed"]) for row in audit.all_slips()])
    assert found == pytest.approx(
        np.array([(4, 3.6), (0.427, 0.367), (0.052, 0.03), (0.256, 0.05)]), abs=1e-3
    )
    repaired = [
        audit.lemma_10(discount=0.34),
        audit.theorems(extra_sweeps=1),
        audit.lemma_9(values=(1, 0)),
    ]
    assert [row["refuted"] for row in repaired] == ["no"] * 3


def test_the_command_runs_one_study_and_fails_when_it_misses(tmp_path, monkeypatch):
    arguments = ["--study", "kl-trap", "--effort", "0.25", "--jobs", "1", "-o", tmp_path]
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    saved = (tmp_path / "exponents.csv").read_text()
    assert saved.startswith(
        "study,family,set,error,slope,low,high,predicted,bound,verdict\nkl-trap,trap,kl,"
    )
    monkeypatch.setattr(
        catalogue, "all_studies", lambda: [replace(catalogue.kl_trap(), predicted=1)]
    )
    assert CliRunner().invoke(main, arguments).exit_code == 1
