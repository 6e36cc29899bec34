"""Input that could mean two things is read rightly, or refused."""

import json
import os
import subprocess
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import revi
from revi.cli import main

MODEL, LOG = "state,action,next_state,probability,reward", "state,action,reward,next_state"


@pytest.fixture(params=["file", "frame"])
def source(request, tmp_path):
    def source(*lines):
        path = tmp_path / "table.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path if request.param == "file" else pd.read_csv(path)

    return source


def log(table, **options):
    return revi.MDP.from_transitions(table, discount=0.9, **options)


def values(mdp):
    return pytest.approx(revi.solve(mdp, tol=1e-9).values.tolist(), abs=1e-8)


def one_of_two_steps_ends(source, header, last="True"):
    return source(
        f"{LOG},{header}", f"A,go,1,A,{'0' if last == '1' else 'False'}", f"A,go,1,A,{last}"
    )


@pytest.mark.parametrize(
    "header", ["dones", "Is Done", "terminations", "end", "terminals", "episode_end", "game over"]
)
def test_a_header_that_plainly_marks_the_end_is_read(source, header):
    assert values(log(one_of_two_steps_ends(source, header))) == [1 / 0.55]


@pytest.mark.parametrize(
    ("headers", "value"),
    [
        ("done,truncated", 10),
        ("dones,timeouts", 10),
        ("end,TimeLimit.truncated", 10),
        ("terminated,truncated", 1),
        ("terminals,timeouts", 1),
    ],
)
def test_a_time_limit_is_not_an_end(source, headers, value):
    assert values(log(source(f"{LOG},{headers}", "A,go,1,A,True,True"))) == [value]


def test_terminated_outranks_done(source):
    assert values(log(source(f"{LOG},done,terminated", "A,go,1,A,True,False"))) == [10]


@pytest.mark.parametrize("last", ["True", "yes", "1"])
def test_another_column_of_true_and_false_must_be_explained(source, last):
    table = one_of_two_steps_ends(source, "paid", last)
    with pytest.raises(ValueError, match="'paid'.*columns="):
        log(table)
    assert values(log(table, columns={"terminated": "paid"})) == [1 / 0.55]
    assert values(log(table, columns={"terminated": None})) == [10]


def test_columns_that_cannot_mark_ends_are_ignored(source):
    table = source(f"{LOG},episode,version,note,x", "A,go,1,A,0,1,no,1", "A,go,1,A,1,1,good,2")
    assert values(log(table)) == [10]
    assert values(log(source(f"{LOG},done,male", "A,go,1,A,0,True", "A,go,1,A,0,False"))) == [10]


def test_an_end_that_is_a_time_says_how_to_ignore_it(source):
    table = source(f"{LOG},end", "A,go,1,A,17")
    with pytest.raises(ValueError, match="end is .?17.*'end' means something else.*'done': None"):
        log(table)
    assert values(log(table, columns={"done": None})) == [10]


@pytest.mark.parametrize(
    "header",
    ["n", "freq", "Weight", "size", "total", "wt", "nn", "num_samples", "Count of state", "0"],
)
def test_a_column_that_may_be_a_count_must_be_explained(source, header):
    table = source(f"{LOG},{header}", "A,go,1,A,99", "A,go,-99,A,1")
    with pytest.raises(ValueError, match=f"'{header}'.*columns="):
        log(table)
    assert values(log(table, columns={"count": header})) == [0]
    assert values(log(table, columns={"count": None})) == [-490]


def test_a_word_for_an_amount_of_something_else_is_no_count(source):
    table = source(f"{LOG},episode_number,total_reward,Unnamed: 0", "A,go,1,A,7,7,7")
    assert values(log(table)) == [10]


def test_a_row_that_never_happened_adds_nothing(source):
    mdp = log(source(f"{LOG},count", "A,go,1,A,3", "A,stay,9,B,0", "B,go,9,A,0"))
    assert (mdp.state_names, mdp.counts.tolist()) == (("A",), [[3]])
    with pytest.raises(ValueError, match="count is 0.*every other"):
        log(source(f"{LOG},count", "A,go,1,A,0"))


@pytest.mark.parametrize(
    "header", ["next_truncated", "infos/TimeLimit.truncated", "was_truncated", "time_limit_reached"]
)
def test_what_may_be_a_time_limit_must_be_explained(source, header):
    table = source(f"{LOG},done,{header}", "A,go,1,A,True,True")
    with pytest.raises(ValueError, match="time limit.*'truncated': "):
        log(table)
    assert values(log(table, columns={"truncated": header})) == [10]
    assert values(log(table, columns={"truncated": None})) == [1]
    assert values(log(source(f"{LOG},terminated,{header}", "A,go,1,A,True,True"))) == [1]


@pytest.mark.parametrize(
    ("headers", "first", "last", "message", "settled"),
    [
        ("done,info", "0,{}", "1,{'TimeLimit.truncated': True}", "truncation", {"truncated": None}),
        ("done,next_done", "0,0", "0,1", "'next_done' beside", {"done": "next_done"}),
        ("not_done", "True", "False", "inverted", {"terminated": None}),
        ("masks", "1", "0", "inverted", {"terminated": None}),
        ("discount", "0.99", "0", "inverted", {"terminated": None}),
        ("next_step_type", "MID", "LAST", "last steps", {"terminated": None}),
        ("initial", "1", "1", "only a model.*initial=", {"initial": None}),
        ("arrival_reward", "3", "3", "only a model.*arrival=", {"arrival_reward": None}),
    ],
)
def test_a_column_that_would_change_a_log_is_not_dropped(
    source, headers, first, last, message, settled
):
    table = source(f"{LOG},{headers}", f"A,go,1,A,{first}", f"A,go,1,A,{last}")
    with pytest.raises(ValueError, match=message):
        log(table)
    assert log(table, columns=settled).n_states == 1


@pytest.mark.parametrize("header", ["cost", "step_cost", "ActionCost", "cost_usd"])
def test_a_cost_beside_the_reward_must_be_explained(source, header):
    table = source(f"{MODEL},{header}", "A,go,A,1,1,5")
    with pytest.raises(ValueError, match=f"'{header}'.*columns="):
        revi.MDP.from_table(table, discount=0.9)
    assert values(revi.MDP.from_table(table, discount=0.9, columns={"reward": "reward"})) == [10]


def test_a_model_under_any_spelling_is_no_log(source):
    table = source(f"{LOG},prob", "A,go,1,A,0.9", "A,go,0,A,0.1")
    with pytest.raises(ValueError, match="not a log"):
        log(table)
    assert values(log(table, columns={"probability": None})) == [5]


def test_columns_give_roles_and_make_tuple_names(source):
    table = source("x,y,move,x2,y2,state,gain", "10,a,e,2,b,k,5", "2,b,e,2,b,k,1")
    columns = {"state": ["x", "y"], "next_state": ["x2", "y2"], "action": "move", "reward": "gain"}
    mdp = log(table, columns=columns, initial=(10, "a"))
    assert (mdp.state_names, mdp.initial.tolist()) == (((10, "a"), (2, "b")), [1, 0])
    assert values(mdp) == [14, 10]
    assert values(log(table, columns=columns, terminal=(2, "b"))) == [5, 0]
    for wrong, message in [
        ({"state": "x"}, "same parts"),
        ({"reward": "pay"}, "'pay'.*none of that name"),
        ({"rewrd": "gain"}, "role 'rewrd'"),
        ({"initial": "state"}, "role 'initial'"),
    ]:
        with pytest.raises(ValueError, match=message):
            log(table, columns=columns | wrong)


def steps(states, actions):
    return {"state": states, "action": actions, "reward": actions, "next_state": states}


@pytest.mark.parametrize(
    ("states", "actions", "message"),
    [
        ([0, 0], [1, 2], r"actions start at 1.*actions=range\(3\)"),
        ([0, 0], [0, 2], "actions skip 1"),
        ([1, 2], [0, 1], "states start at 1.*states="),
        ([0, 2], [0, 1], "states skip 1"),
        ([-1, 0], [0, 1], r"states start at -1.*states=\[\*range\(1\), -1\]"),
        ([0, 0], [-1, 1], 'cannot be indices, so pass actions="seen"'),
    ],
)
def test_labels_that_would_shift_need_their_list(states, actions, message):
    with pytest.raises(ValueError, match=message):
        log(steps(states, actions))
    named = log(steps(states, actions), states="seen", actions="seen")
    assert named.action_names == tuple(actions)


@pytest.mark.parametrize("marker", ["NA", "end"])
def test_a_marker_among_numbers_does_not_hide_a_shift(marker):
    table = steps([0, 2], [0, 1]) | {"next_state": [2, marker], "done": [False, True]}
    with pytest.raises(ValueError, match=rf"skip 1.*states=\[\*range\(3\), '{marker}'\]"):
        log(table)
    assert log(table, states=[*range(3), marker], unexplored="worst").terminal.tolist() == [3]


@pytest.mark.parametrize("missing", ["NA", "nan", "#N/A"])
@pytest.mark.parametrize("role", ["state", "action", "next_state"])
def test_a_missing_number_in_a_log_is_no_name(role, missing):
    with pytest.raises(ValueError, match=f"row 1, {role} is '{missing}'.*missing value"):
        log(steps([0, 0], [0, 0]) | {role: [0, missing]}, states="seen")
    assert log(steps(["EU", missing], [0, 0])).n_states == 2
    assert log(steps([0, missing], [0, 0]), states=[0, missing]).n_states == 2


def test_a_column_may_wrap_each_cell_in_an_array():
    table = steps([0, 1], [0, 1]) | {"done": [False, True]}
    upright = {name: np.array(column)[:, None] for name, column in table.items()}
    for wrapped in (upright, {name: list(column) for name, column in upright.items()}):
        assert (log(wrapped).state_names, values(log(wrapped))) == ((0, 1), [0, 1])


def test_errors_say_what_would_work(tmp_path):
    with pytest.raises(ValueError, match=r"row 0, state is \(0, .*env.reset"):
        log(steps([(0, {"prob": 1}), 1], [0, 0]))
    (tmp_path / "log.csv").write_text(f"{LOG},reward\nA,go,1,A,2\n")
    with pytest.raises(ValueError, match="Remove or rename all but one"):
        log(tmp_path / "log.csv")


def test_tuple_names_keep_their_order_through_a_file(tmp_path):
    mdp = log(steps([(2, 0), (10, 0)], [0, 1]))
    mdp.to_table(tmp_path / "model.csv")
    again = revi.MDP.from_table(tmp_path / "model.csv", discount=0.9)
    assert again.state_names == tuple(map(str, mdp.state_names)) == ("(10, 0)", "(2, 0)")


def test_listed_names_keep_their_order():
    assert revi.solve(log(steps([0, 0], [1, 2]), actions=range(3))).policy.tolist() == [2]
    assert log(steps([1, 2], [1, 2])).state_names == (1, 2)
    assert values(log(steps(["a", "b"], [0, 1]), states=["b", "a"])) == [10, 0]
    with pytest.raises(ValueError, match="row 1, state is 'b'. states= has no such name"):
        log(steps(["a", "b"], [0, 1]), states=["a"])
    with pytest.raises(ValueError, match="name 1 2 times"):
        log(steps([0, 0], [0, 1]), actions=[0, 1, "1"])


def test_a_state_that_a_log_never_leaves_gets_the_lowest_value(source):
    with pytest.warns(UserWarning, match="never leaves 1 of its states, such as 'B'"):
        mdp = log(source(f"{LOG},done", "A,go,1,A,0", "A,go,-1,B,0"))
    assert values(mdp) == [-4.5 / 0.55, -10]
    assert (mdp.counts.tolist(), mdp.initial.tolist()) == ([[2], [0]], [1, 0])
    assert revi.coverage(mdp).unexplored == ["B"]
    assert "Never left" in str(revi.coverage(mdp))

    # Where all rewards are gains, the worst is to end at once.
    gains = source(f"{LOG},done", "A,go,2,B,0", "C,go,3,C,1")
    assert values(log(gains, unexplored="worst")) == [3.8, 2, 3]


def test_with_no_column_of_ends_such_a_state_may_be_a_goal(source):
    table = source(LOG, "A,go,-1,B")
    with pytest.raises(ValueError, match="'B'.*terminal=.*unexplored="):
        log(table)
    assert values(log(table, terminal="B")) == [-1, 0]
    assert values(log(table, unexplored="worst")) == [-10, -10]
    with pytest.warns(UserWarning, match="such as 'C'"):
        assert values(log(table, terminal="B", states=["A", "B", "C"])) == [-1, 0, -10]


GRID = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]


def test_rewards_in_terminal_states_are_not_dropped():
    options = {"discount": 0.9, "terminal": [1, 2]}
    with pytest.raises(ValueError, match=r"R\[1\] is -1.*arrival="):
        revi.MDP.from_arrays(GRID, [0, -1, 1], **options)
    assert values(revi.MDP.from_arrays(GRID, [-1, -1, -1], **options)) == [-1, 0, 0]
    for arrival in ([0, -1, 1], {2: 1, 1: -1}):
        best = revi.solve(revi.MDP.from_arrays(GRID, [-0.5, 0, 0], arrival=arrival, **options))
        assert best.q_values[0].tolist() == [-1.5, 0.5]


def test_every_constructor_pays_an_arrival_once():
    options = {"discount": 0.9, "arrival": {5: -1, 15: 2}}
    lake = revi.MDP.from_gymnasium("FrozenLake-v1", is_slippery=False, **options)
    stepped = revi.Simulator.from_gymnasium("FrozenLake-v1", is_slippery=False, **options)
    table = revi.MDP.from_gymnasium("FrozenLake-v1", is_slippery=False, discount=0.9).to_table()
    logged = {
        name: table[name] for name in ("state", "action", "next_state", "reward", "terminated")
    }
    for mdp in (
        lake,
        revi.estimate(stepped, 2),
        revi.MDP.from_table(table, **options),
        revi.MDP.from_transitions(logged, **options),
    ):
        best = revi.solve(mdp)
        assert (best.values[[5, 14]].tolist(), best.q_values[1, 1]) == ([0, 3], -1)
    assert stepped.sample(14, 2, 1, np.random.default_rng(0))[1] == 3


def test_a_mask_of_numbers_is_not_taken_for_states():
    with pytest.raises(ValueError, match="booleans"):
        revi.MDP.from_arrays(GRID, np.zeros(3), discount=0.9, terminal=[0, 1, 1])
    with pytest.raises(ValueError, match="not a mask"):
        log(steps([0, 1, 2], [0, 0, 0]), terminal=[0, 1, 1])


def test_a_series_is_matched_by_its_labels():
    start = pd.Series({"b": 0.75, "a": 0.25})
    assert log(steps(["a", "b"], [0, 1]), initial=start).initial.tolist() == [0.25, 0.75]


def test_a_saved_table_keeps_its_start(source, tmp_path):
    lake = revi.MDP.from_gymnasium("FrozenLake-v1", discount=0.99)
    lake.to_table(tmp_path / "lake.csv")
    assert revi.MDP.from_table(tmp_path / "lake.csv", discount=1).initial[0] == 1
    assert revi.MDP.from_table(tmp_path / "lake.csv", discount=1, initial=3).initial[3] == 1
    assert "initial" not in log(steps([0, 1], [0, 1])).to_table()
    flagged = source(f"{MODEL},initial", "A,go,B,1,0,yes", "B,go,C,1,0,", "C,go,A,1,0,yes")
    assert revi.MDP.from_table(flagged, discount=1).initial.tolist() == [0.5, 0, 0.5]
    with pytest.raises(ValueError, match="another value"):
        revi.MDP.from_table(source(f"{MODEL},initial", "A,x,A,1,0,1", "A,y,A,1,0,0"), discount=1)


class Walk(gymnasium.Env):
    def __init__(self, first):
        self.first, self.action_space = first, gymnasium.spaces.Discrete(1)
        self.observation_space = gymnasium.spaces.Discrete(3, start=first)
        self.P = {s: {0: [(1.0, min(s + 1, 2), s, False)]} for s in range(3)}

    def reset(self, seed=None, options=None):
        self.s = self.first + 1
        return self.s, {}

    def step(self, action):
        self.s = min(self.s + 1, self.first + 2)
        return self.s, float(self.s), False, False, {}


def test_an_environment_keeps_its_own_numbers_and_start():
    walk = revi.Simulator.from_gymnasium(Walk(first=1), discount=0.5)
    assert (list(walk.state_names), walk.initial.tolist()) == ([1, 2, 3], [0, 1, 0])
    assert values(revi.estimate(walk, 1)) == [5, 6, 6]
    assert revi.MDP.from_gymnasium(Walk(first=0), discount=0.5).initial.tolist() == [0, 1, 0]


def test_the_command_speaks_in_names_and_says_what_it_ignored(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("before,action,reward,after,freq,remark\n0,1,1,0,3,x\n0,5,2,7,1,y\n")
    options = "--column state=before --column next_state=after --column count=freq --log"
    options += " --unexplored worst --arrival 7=1 --discount 0.5 --format json"
    result = CliRunner().invoke(main, ["solve", str(path), *options.split()])
    assert json.loads(result.stdout)["values"] == pytest.approx([4, 2], abs=1e-5)
    assert json.loads(result.stdout)["policy"][0] == 5
    assert "Ignored these columns: 'remark'.\n" in result.stderr


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    path = tmp_path / "model.csv"
    path.write_text(f"{MODEL}\nZürich,go,東京,1,1\n東京,go,東京,1,1\n", encoding="utf-8")
    command = [sys.executable, "-m", "revi", "solve", path, "--discount=0.9"]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert "東京".encode() in subprocess.run(command, capture_output=True, env=environment).stdout
