import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner

import revi
from reproduce import claims, experiments, runs, tuning
from reproduce.__main__ import main
from reproduce.environments import frozen_lake, gambler, training_model
from reproduce.games import wins
from reproduce.gap import robustness_gap
from reproduce.protocols import PUBLISHED, SEARCH_RADII, STATED, TASKS
from revi.studies import grouped, matching, read_rows

SAVED = Path(__file__).parents[1] / "figures/paper"
NOMINAL = {"support": "nominal"}


@pytest.mark.parametrize(
    ("protocol", "ball", "value", "ratios"),
    [
        (
            PUBLISHED,
            revi.TV(0.175, **NOMINAL),
            0.0199803723,
            [0.9547, 0.5385, 0.2859, 0.1496, 0.0786, 0.0417],
        ),
        (PUBLISHED, None, 0.80292186, None),
        (STATED, None, 0.81173031, [0.8827, 0.5066, 0.2784, 0.1500, 0.0802, 0.0429]),
        (STATED, revi.TV(0.7), 0, None),
        (STATED, revi.Chi2(0.35), 3.8623e-4, [0.0267, 0.0216, 0.0170, 0.0130, 0.0098, 0.0074]),
        (
            STATED,
            revi.TV(0.075, **NOMINAL),
            0.4365217737,
            [0.9788, 0.5893, 0.3311, 0.1787, 0.0944, 0.0493],
        ),
    ],
)
def test_the_lake_has_its_known_values(protocol, ball, value, ratios):
    settings = protocol["frozenlake"]
    best = revi.solve(frozen_lake(settings.training_chance), ball, tol=1e-10)
    assert best.start_value == pytest.approx(value, abs=1e-8)
    assert ratios is None or wins(settings, best.policy) == pytest.approx(ratios, abs=0.002)


@pytest.mark.parametrize(
    ("ball", "values"),
    [
        (revi.TV(0.4), [0.04, 0.2, 0.28, 0.3322]),
        (revi.TV(0.4, **NOMINAL), [0.04, 0.2, 0.36, 0.7524]),
        (revi.Chi2(0.2), [0.1451, 0.3809, 0.6167, 0.9557]),
    ],
)
def test_the_gambler_has_its_known_values(ball, values):
    best = revi.solve(gambler(), ball)
    assert best.values[[25, 50, 75, 99]] == pytest.approx(values, abs=1e-4)
    bold = [0.1924, 0.2421, 0.2922, 0.3426, 0.3933, 0.4441, 0.5459, 0.5969, 0.6478, 0.6986]
    assert wins(STATED["gambler"], best.policy) == pytest.approx(bold, abs=0.002)


@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_exact_win_ratios_match_games_played_in_gymnasium(noise):
    policy = revi.solve(frozen_lake()).policy
    rng = np.random.default_rng(0)
    env = gymnasium.make("FrozenLake8x8-v1", success_rate=0.2, max_episode_steps=500)
    env.reset(seed=0)
    n_games = 1200
    won = 0
    for _ in range(n_games):
        state, _ = env.reset()
        is_over = False
        while not is_over:
            action = rng.integers(4) if rng.random() < noise else policy[state]
            state, reward, terminated, truncated, _ = env.step(action)
            won += reward
            is_over = terminated or truncated
    exact = wins(STATED["frozenlake"], policy)[TASKS["frozenlake"].tests.index(noise)]
    standard_error = (exact * (1 - exact) / n_games) ** 0.5
    assert won / n_games == pytest.approx(exact, abs=3.3 * standard_error)


def test_exact_win_ratios_match_bets_that_are_really_made():
    policy = revi.solve(gambler()).policy
    rng = np.random.default_rng(0)
    heads = 0.55
    capital = rng.integers(1, 99, 20_000)
    for _ in range(500):
        capital += policy[capital] * np.where(rng.random(capital.size) < heads, 1, -1)
    exact = wins(STATED["gambler"], policy)[TASKS["gambler"].tests.index(heads)]
    assert (capital == 100).mean() == pytest.approx(exact, abs=0.012)


@pytest.mark.parametrize(
    ("kind", "by_sweep", "by_samples"),
    [
        ("tv", [0.49, 0.24, 0.12, 0.06, 0.03], [0.548, 0.160, 0.044, 0.033, 0.028]),
        ("chi2", [0.354, 0.128, 0.049, 0.019, 0.015], [0.221, 0.066, 0.018, 0.017, 0.013]),
    ],
)
def test_the_published_gambler_matches_an_independent_replay_and_the_saved_file(
    kind, by_sweep, by_samples
):
    rows = experiments.results(PUBLISHED["gambler"], kind, 0)
    lines = grouped(rows, "panel")
    assert lines["iterations",]["y"][:5] == pytest.approx(by_sweep, rel=0.15)
    assert lines["samples",]["y"] == pytest.approx(by_samples, rel=0.2)
    saved = matching(
        read_rows(SAVED / "results.csv"),
        protocol="published",
        environment="gambler",
        set=kind,
        panel="samples",
    )
    assert lines["samples",]["y"] == pytest.approx([row["y"] for row in saved])


@pytest.mark.parametrize(("environment", "lead"), [("frozenlake", 0.02), ("gambler", 0.2)])
def test_tuned_radii_make_robustness_pay(environment, lead):
    settings = tuning.tuned(environment)
    mdp = training_model(settings)
    non_robust = wins(settings, runs.exact(mdp, None).policy)
    for kind in ("tv", "chi2", "kl"):
        robust = wins(settings, runs.exact(mdp, settings.ball(kind)).policy)
        assert (robust - non_robust)[settings.task.shifted_indices].mean() >= lead


def shifted_wins(settings, ball, discount):
    """Return the exact policy's mean share of games won, on the tests where a lead is claimed."""
    best = revi.solve(training_model(settings).with_discount(discount), ball, tol=1e-10)
    return wins(settings, best.policy)[settings.task.shifted_indices].mean()


@pytest.mark.parametrize(
    ("environment", "name", "other_discount"),
    [("frozenlake", "Lake", 0.999), ("gambler", "Gambler", 0.9)],
)
def test_another_discount_gives_the_non_robust_policy_about_as_much(
    environment, name, other_discount
):
    settings = tuning.tuned(environment)
    discount = TASKS[environment].discount
    plain = shifted_wins(settings, None, discount)
    other = shifted_wins(settings, None, other_discount)
    page = (SAVED.parents[1] / "docs/reproduction.md").read_text()
    for kind in settings.radii:
        robust = shifted_wins(settings, settings.ball(kind), discount)
        assert other == pytest.approx(robust, abs=0.01)
        cells = f"{discount:g} | {robust:.3f} | {plain:.3f} | {other_discount} | {other:.3f}"
        assert f"| {name} | {cells} |" in page


@pytest.mark.parametrize("discount", [0.99, 0.999])
@pytest.mark.parametrize("kind", ["tv", "chi2", "kl"])
def test_no_radius_leads_on_the_lake_at_a_nearby_discount(kind, discount):
    settings = tuning.tuned("frozenlake")
    balls = [settings.ball(kind, radius) for radius in SEARCH_RADII]
    best = max(shifted_wins(settings, ball, discount) for ball in balls)
    assert best <= shifted_wins(settings, None, discount) + 1e-9


def test_the_robustness_gap_matches_its_closed_form():
    rows = robustness_gap()
    gaps = {row["discount"]: row["gap"] for row in rows}
    assert [gaps[discount] for discount in (0.5, 0.9, 0.99)] == pytest.approx(
        [0.006734, 0.047847, 0.502513], abs=1e-6
    )
    assert all(row["gap"] == pytest.approx(row["closed_form"]) for row in rows)


def set_band(rows, value):
    for row in rows:
        for column in ("y", "low", "high", "gap"):
            if column in row:
                row[column] = value


@pytest.mark.parametrize(
    ("claim", "table", "where", "value"),
    [
        (1, "results", {"panel": "iterations"}, 0.5),
        (2, "results", {"panel": "samples"}, 0.5),
        (3, "results", {"series": "non-robust"}, 0.5),
        (4, "results", {"series": "robust"}, 0.0),
        (5, "results", {"series": "robust"}, 0.0),
        (6, "results", {"series": "N=3000"}, 0.0),
        (7, "paper-search", {"x": 1.2}, 1.0),
        (8, "gap", {}, 0.0),
    ],
)
def test_every_verdict_changes_with_the_numbers(claim, table, where, value):
    tables = {name: read_rows(SAVED / f"{name}.csv") for name in ("results", "paper-search", "gap")}

    def verdict():
        judged = claims.judge(tables["results"], tables["paper-search"], tables["gap"])
        return matching(judged, claim=claim, protocol="tuned")[0]["verdict"]

    before = verdict()
    set_band(matching(tables[table], **where), value)
    assert {before, verdict()} == {"holds", "fails"}


def test_every_figure_is_redrawn_from_the_csv_files_alone(tmp_path):
    for table in SAVED.glob("*.csv"):
        shutil.copy(table, tmp_path)
    result = CliRunner().invoke(main, ["--redraw", "-o", tmp_path], catch_exceptions=False)
    assert result.exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in SAVED.iterdir()}
    assert (tmp_path / "claims.md").read_text() == (SAVED / "claims.md").read_text()


def test_one_figure_leaves_the_others_numbers_alone(tmp_path, monkeypatch):
    for table in ("results.csv", "settings.csv"):
        shutil.copy(SAVED / table, tmp_path)
    monkeypatch.setattr(type(STATED["gambler"]), "seeds", 2)
    arguments = ["--figure", "1", "--seed", "5", "-o", tmp_path]
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    new = read_rows(tmp_path / "results.csv")
    old = read_rows(SAVED / "results.csv")
    assert matching(new, environment="frozenlake") == matching(old, environment="frozenlake")
    assert matching(new, environment="gambler") != matching(old, environment="gambler")
    assert (tmp_path / "gambler-tuned.pdf").exists()
