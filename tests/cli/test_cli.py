import json
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.image
import pytest
from click.testing import CliRunner

import revi
from revi.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
ODD = "state,action,next_state,probability,reward\n=A1,$go_{$,a|b,0.5,1\n=A1,$go_{$,=A1,0.5,0\n"
ODD += "=A1,b,a|b,0.4,1\n=A1,b,=A1,0.6,0.1\na|b,b,=A1,1,3\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "odd.csv").write_text(ODD)
    monkeypatch.chdir(tmp_path)
    return lambda command: CliRunner().invoke(
        main, [*command.split(), "--discount", "0.9"], catch_exceptions=False
    )


def test_json_holds_what_python_gives(run):
    result = json.loads(
        run("solve inventory.csv --set tv --radius 0.2 --support nominal --format json").stdout
    )
    mdp = revi.MDP.from_table("inventory.csv", discount=0.9)
    best = revi.solve(mdp, revi.TV(0.2, support="nominal"))
    assert (result["states"], result["values"]) == ([0, 1, 2, 3], best.values.tolist())
    assert result["policy"] == [mdp.action_names[action] for action in best.policy]
    assert (result["start_value"], result["error_bound"], result["ball"]) == (
        best.start_value,
        best.error_bound,
        str(best.ball),
    )


@pytest.mark.parametrize("style", ["table", "csv", "json"])
@pytest.mark.parametrize(
    "problem",
    [
        "odd.csv --set chi2 --radius 0.3",
        "odd.csv --set tv --radius 0.3 --rectangular state",
        "FrozenLake-v1",
    ],
)
def test_evaluate_reads_what_solve_saved(run, style, problem):
    Path("policy").write_text(run(f"solve {problem} --format {style}").stdout)
    best, again = (
        json.loads(run(f"{command} {problem} --format json").stdout)
        for command in ("solve", "evaluate --policy policy")
    )
    assert again["values"] == pytest.approx(best["values"], abs=3e-6)


@pytest.mark.parametrize(
    "ball",
    [
        "kl --radius 0.1",
        "cvar --level 0.5",
        "interval --radius 0.1",
        "contamination --radius 0.1",
        "wasserstein --radius 0.1 --distance d.csv",
    ],
)
def test_every_ball_lowers_the_value(run, ball):
    Path("d.csv").write_text("state,next_state,distance\n=A1,a|b,2\n")
    plain, robust = (
        json.loads(run(f"solve odd.csv --format json --set {name}").stdout)
        for name in ("none", ball)
    )
    assert robust["start_value"] < plain["start_value"] - 0.01


def test_learn_and_logs_show_error_bars(run):
    command = "learn FrozenLake-v1 --samples 1e3 --seed 1 --format json"
    assert run(command).stdout == run(command).stdout
    for result in (
        json.loads(run(command).stdout),
        json.loads(run("solve machine_log.csv --log --format json").stdout),
    ):
        assert all(
            low <= value <= high
            for low, value, high in zip(result["low"], result["values"], result["high"])
        )
        assert 0 < result["unseen_mass"] < 0.1


def test_tradeoff_and_plan(run):
    result = json.loads(
        run(
            "tradeoff inventory.csv --set tv --support nominal --radii 0,0.3 --format json "
            "--plot t.svg"
        ).stdout
    )
    assert result["cost"][0] == result["gain"][0] == 0 < min(result["cost"][1], result["gain"][1])
    plan = json.loads(
        run(
            "plan inventory.csv --set chi2 --radius 0.1 --epsilon 0.5 --seed 0 --format json"
        ).stdout
    )
    assert 10 < plan["samples"] < 10 ** (plan["log10_theorem_samples"] - 3)
    assert "No theorem applies" in run("plan inventory.csv --epsilon 0.5").stdout


def test_names_stay_text_in_files_and_plots(run):
    assert (
        run("solve odd.csv -o out.csv --plot out.png").exit_code == 0
    )  # As mathematics, the name would not parse.
    assert "\n'=A1," in Path("out.csv").read_text()
    assert matplotlib.image.imread("out.png").std() > 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve inventory.csv --radius 0.1", "--set"),
        ("solve inventory.csv --set kl", "needs --radius"),
        ("solve inventory.csv --set kl --radius 0.1 --support all", "--support does not apply"),
        ("solve inventory.csv --set tv --radius -1", "radius is -1"),
        ("solve missing.csv", "no file missing.csv"),
        ("solve .", "Cannot read"),
        ("solve Blackjack-v1", "no transition table"),
        ("solve FrozenLake-v1 --terminal 3", "--terminal does not apply"),
        ("solve machine_log.csv", "--log"),
        ("solve inventory.csv -o inventory.csv", "would replace"),
        ("solve inventory.csv --plot p.doc", ".png"),
        ("learn machine_log.csv --log --samples 5", "revi.solve"),
        ("learn inventory.csv --samples 0", "n_samples"),
        ("evaluate inventory.csv --policy odd.csv", "line 2, state is '=A1'"),
        ("tradeoff inventory.csv", "needs a ball"),
    ],
)
def test_bad_input_gets_a_message_and_loses_nothing(run, command, message):
    Path("kept.txt").write_text("kept")
    result = run(command if " -o " in command else f"{command} -o kept.txt")
    assert (result.exit_code, result.stdout, Path("kept.txt").read_text()) == (1, "", "kept")
    assert message in result.stderr


def test_an_interrupted_write_leaves_the_old_file_whole(run, monkeypatch):
    def interrupted(path, text, **options):
        path.write_bytes(text[:5].encode())
        raise KeyboardInterrupt

    Path("kept.txt").write_text("kept")
    before = set(Path().iterdir())
    monkeypatch.setattr(Path, "write_text", interrupted)
    assert run("solve inventory.csv -o kept.txt").exit_code == 1
    assert (Path("kept.txt").read_text(), set(Path().iterdir())) == ("kept", before)


@pytest.mark.parametrize("package", ["revi", "reproduce", "theory"])
def test_help_imports_nothing_heavy(package):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", package, "--help"],
        capture_output=True,
        text=True,
    )
    assert "Usage" in done.stdout
    assert "numpy" not in done.stderr


def test_the_start_is_one_state_by_name(run):
    lake = json.loads(run("solve FrozenLake-v1 --initial 14 --format json").stdout)
    assert lake["start_value"] == lake["values"][14]
    assert "given 2 times" in run("solve FrozenLake-v1 --initial 14 --initial 13").stderr

    Path("grid.csv").write_text("x,y,action,reward,u,v\n0,0,go,1,0,0\n0,1,go,2,0,1\n")
    grid = "grid.csv --log --column state=x,y --column next_state=u,v --initial 0,0 --format json"
    assert run(f"solve {grid} -o best.json").exit_code == 0
    again = json.loads(run(f"evaluate {grid} --policy best.json").stdout)
    assert again["start_value"] == pytest.approx(10)


def test_an_accent_matches_however_it_was_saved(run):
    model = "state,action,next_state,probability,reward\n\u00e9,go,\u00e9,1,1\n"
    Path("model.csv").write_text(model, encoding="utf-8")
    Path("policy.csv").write_text("state,action\ne\u0301,go\n", encoding="utf-8")
    assert run("evaluate model.csv --policy policy.csv").exit_code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"states": [', "is not valid JSON"),
        ('{"states": [0]}', 'has no list "policy"'),
        ("[0, 1]", 'has no list "states"'),
        ('{"states": [0, 1], "policy": [0]}', '2 items in "states" and 1 in "policy"'),
        ("state,action\n0,0\n", "gives no action for state 1"),
    ],
)
def test_a_bad_policy_file_says_what_it_lacks(run, text, message):
    Path("policy").write_text(text)
    assert message in run("evaluate FrozenLake-v1 --policy policy").stderr
