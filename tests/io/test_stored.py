"""Files that earlier releases wrote still open. `stored/1` is from version 1.0.0: never edit it."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import revi
from revi.cli import main

pytestmark = pytest.mark.xdist_group("chi2")
STORED = Path(__file__).parents[1] / "stored/1"


@pytest.mark.parametrize(
    ("name", "states", "n_actions", "n_outcomes", "value"),
    [
        ("machine.csv", ("007", "=new", "NA"), 2, 8, 8.208817037599),
        ("lake.tsv", tuple(range(9)), 4, 78, 0.266137286822),
        ("unused-action.parquet", tuple(range(4)), 3, 24, 0.716038926180),  # It is CSV.
    ],
)
def test_a_model_opens_whole(name, states, n_actions, n_outcomes, value):
    mdp = revi.MDP.from_table(STORED / name, discount=0.9)
    assert (mdp.state_names, mdp.n_actions, mdp.n_outcomes) == (states, n_actions, n_outcomes)
    assert revi.solve(mdp, revi.Chi2(0.1), tol=1e-10).start_value == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "model", "value"),
    [
        ("policy.csv", "machine.csv", 8.208817037599),
        ("policy.json", "machine.csv", 8.208817037599),
        ("policy.txt", "machine.csv", 8.208817037599),
        ("mixed-policy.csv", "lake.tsv", 0.161536359830),
        ("mixed-policy.json", "lake.tsv", 0.161536359830),
    ],
)
def test_a_policy_opens_whole(name, model, value):
    options = "--discount 0.9 --set chi2 --radius 0.1 --tol 1e-10 --format json"
    files = [str(STORED / model), "--policy", str(STORED / name)]
    result = CliRunner().invoke(main, ["evaluate", *files, *options.split()])
    assert json.loads(result.stdout)["start_value"] == pytest.approx(value, abs=1e-9)
