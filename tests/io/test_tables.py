import contextlib
import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import random_arrays

import revi

CLEAN = """state,action,next_state,probability,reward
NA,go,NA,0.25,1.5
NA,go,3,0.75,-2
NA,wait,NA,1,0.125
3,go,10,1,1250
10,wait,NA,0.5,0
10,wait,3,0.5,7
"""
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(text, reader=revi.MDP.from_table, **options):
        path = tmp_path / "model.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return reader(path, discount=0.9, **options)

    return read


def content(mdp):
    return {name: list(column) for name, column in mdp.to_table().items()}


def lines(*parts):
    return "\n".join(parts) + "\n"


VARIANTS = {
    "excel": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "headers": lines(' State ,ACTION,"Next State",Probability,Reward (EUR)', *ROWS),
    "title": lines("Rewards, by state and action", "", ",,,,", "Exported 2026", CLEAN),
    "empty rows": lines(HEADER, "", ROWS[0], ",,,,", "  ", *ROWS[1:], ",,", ""),
    "comment": lines(HEADER, "# first the unknown", *ROWS),
    "index": lines("," + HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS))),
    "notes": lines(HEADER + ",notes", *(f'{row},"a, b\nc"' for row in ROWS)),
    "trailing delimiter": lines(HEADER, *(row + "," for row in ROWS)),
    "reversed": lines(*(",".join(line.split(",")[::-1]) for line in [HEADER, *ROWS[::-1]])),
    "floats": CLEAN.replace(",3,", ",3.0,").replace("\n10,", "\n10.0,"),
    "quoted": lines(
        *(",".join(f'"{cell}"' for cell in line.split(",")) for line in [HEADER, *ROWS])
    ),
    "typed numbers": CLEAN.replace("0.25", "25%").replace("0.75", "3/4").replace("-2", "\u22122"),
    "split outcome": CLEAN.replace("3,go,10,1,1250", "3,go,10,0.5,1250\n3,go,10,0.5,1250"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, variant):
    assert content(read(VARIANTS[variant])) == content(read(CLEAN))


def test_the_clean_table_means_what_it_says(read):
    mdp = read(CLEAN, initial="NA")
    assert (mdp.state_names, mdp.action_names, mdp.initial.tolist()) == (
        (3, 10, "NA"),
        ("go", "wait"),
        [0, 0, 1],
    )
    assert mdp.to_arrays()[1].tolist() == [[1250, -np.inf], [-np.inf, 3.5], [-1.125, 0.125]]


def test_frames_and_dicts_read_like_the_file(read):
    rows = list(csv.DictReader(CLEAN.splitlines()))
    frame = pd.DataFrame(rows).astype({"probability": float, "reward": float})
    for source in (
        frame,
        frame.to_dict("list"),
        frame.reindex([9, *range(6)]),
        frame.convert_dtypes(),
        frame.astype("category"),
    ):
        assert content(revi.MDP.from_table(source, discount=0.9)) == content(read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.75", "0.65"), "state 'NA', action 'go' sum to 0.9"),
        (
            lines("Title", "", CLEAN.replace("\n3,go", "\n\n,,,,\n3,go").replace("1250", "lots")),
            "line 9, reward is 'lots'",
        ),
        (CLEAN.replace("0.25", "-0.25"), "line 2, probability is -0.25"),
        (CLEAN.replace("1250", "inf"), "line 5, reward is inf"),
        (CLEAN.replace("1250", ""), "line 5, reward is empty"),
        (CLEAN.replace("NA,wait", ",wait"), "line 4, state is empty"),
        (CLEAN.replace("1250", '"1,250"'), "line 5.*thousands"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"), "line 5.*thousands"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has 6 cells"),
        (CLEAN + "Total,4\n", "line 8 has 2 cells"),
        (CLEAN.replace("3,go,10", "3,go,1O"), "State '1O' has no action.*terminal="),
        (CLEAN.replace("10,wait,3", "10,Wait,3"), "letter case"),
        (CLEAN.replace("10,wait,3", "10,wait.,3"), "final stop"),
        (CLEAN.replace("10,wait,3", "10,\uff57ait,3"), "Spell them alike"),
        (CLEAN.replace("1250", "NaN"), "line 5, reward is nan"),
        (CLEAN.replace("\n3,", "\n1.10,").replace("\n10,", "\n1.1,"), "same number"),
        (CLEAN.replace("reward", "cost"), "no column reward"),
        (CLEAN.replace("probability", "x"), "from_transitions"),
        (lines(HEADER + ",Reward", *(row + ",1" for row in ROWS)), "2 columns for reward"),
        (
            lines(HEADER + ",terminated", *(row + ",maybe" for row in ROWS)),
            "line 2, terminated is 'maybe'",
        ),
        (HEADER, "no rows"),
        ("", "no column state"),
        (CLEAN.replace("NA", "né").encode("cp1252"), "encoding="),
        ((CLEAN + lines(*ROWS) * 999 + "né,go,3,1,0\n").encode("cp1252"), "encoding="),
        (CLEAN.encode("utf-16"), "encoding="),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_an_error_names_the_place_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_can_be_named(read, encoding):
    assert read(CLEAN.replace("NA", "né").encode(encoding), encoding=encoding).state_names == (
        3,
        10,
        "né",
    )


def test_large_and_zero_padded_numbers_are_only_names(read):
    assert read(lines(HEADER, "1000000000000,0,5,1,0", "5,0,5,1,0")).state_names == (5, 10**12)
    assert read(lines(HEADER, "01,0,1,1,0", "1,0,2,1,0", "2,0,01,1,0")).state_names == (1, "01", 2)


def test_which_states_without_actions_are_terminal(read):
    craam = lines('"idstatefrom","idaction","idstateto","probability","reward"', "1,0,2,1,5")
    assert read(craam).terminal.tolist() == [1]
    assert read(lines(HEADER + ",terminated", "a,0,b,1,5,TRUE")).terminal.tolist() == [1]
    assert read(lines(HEADER, "1,0,2,1,5"), terminal=["2"]).terminal.tolist() == [1]
    with pytest.raises(ValueError, match="terminal names 'c'"):
        read(lines(HEADER, "a,0,b,1,5"), terminal=["c"])


def test_a_file_of_several_models_needs_a_choice(read):
    text = lines(
        "idoutcome,idstatefrom,idaction,idstateto,probability,reward",
        "0,0,0,0,1,1",
        "1,0,0,0,1,2",
        "1,7,0,0,1,2",
    )
    with pytest.raises(ValueError, match="holds 2 models.*model="):
        read(text)
    assert revi.solve(read(text, model=0)).values == pytest.approx([10])
    assert revi.solve(read(text, model=1)).values == pytest.approx([20, 20])


def test_saved_models_read_back_the_same(tmp_path):
    P, R = random_arrays(0, on_transitions=True)
    models = [
        revi.MDP.from_gymnasium(name, discount=0.9)
        for name in ("Taxi-v4", "FrozenLake-v1", "CliffWalkingSlippery-v1")
    ]
    models.append(
        revi.MDP.from_arrays(
            P, R, discount=0.9, terminal=[2], available=np.tile([False, True, True], (6, 1))
        )
    )
    for mdp, name in zip(models, ["a.csv", "b.tsv", "c.csv", "d.csv"]):
        mdp.to_table(tmp_path / name)
        again = revi.MDP.from_table(tmp_path / name, discount=0.9)
        assert content(again) == content(mdp)
        assert (
            revi.solve(again, revi.TV(0.1)).values.tolist()
            == revi.solve(mdp, revi.TV(0.1)).values.tolist()
        )


def test_names_stay_text_and_survive(tmp_path):
    names = [
        "=1+1",
        "$5 or $6",
        "-x",
        "'quoted",
        "a,b",
        'say "hi"',
        "@home",
        "#1",
        "two\nlines",
        -3,
        0.5,
    ]
    table = {
        "state": names,
        "action": ["+"] * 11,
        "next_state": names[::-1],
        "probability": [1] * 11,
        "reward": range(11),
    }
    mdp = revi.MDP.from_table(table, discount=0.9)
    mdp.to_table(tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell[0] in "=+@" or cell == "-x"
        ]
    assert content(revi.MDP.from_table(tmp_path / "out.csv", discount=0.9)) == content(mdp)
    assert set(mdp.state_names) == set(names)


def test_interval_bounds_come_from_the_same_table(read, tmp_path):
    mdp = read(
        lines(
            HEADER + ",lower,upper", "a,x,a,0.5,1,0.2,0.9", "a,x,b,0.5,0,0.1,0.7", "b,x,b,1,0,1,1"
        )
    )
    ball = revi.Interval.from_table(tmp_path / "model.csv", mdp)
    assert revi.solve(mdp, ball).values[0] == pytest.approx(0.3 / (1 - 0.9 * 0.3))


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.sampled_from(["", *',;"\n\0-.e 9x\t'])),
        min_size=1,
        max_size=4,
    )
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, edits):
    text, path = CLEAN, tmp_path_factory.getbasetemp() / "damaged.csv"
    for place, new in edits:
        text = text[:place] + new + text[place + 1 :]
    path.write_text(text)
    with contextlib.suppress(ValueError):
        assert np.isfinite(revi.solve(revi.MDP.from_table(path, discount=0.9)).values).all()


LOG = lines(
    "state,action,reward,next_state,terminated,truncated",
    *["a,x,1,a,0,1"] * 2,
    "a,x,4,a,0,0",
    "a,x,0,b,0,0",
    "b,y,9,end,1,0",
)


def test_a_log_gives_frequencies_counts_and_coverage(read):
    mdp = read(LOG, revi.MDP.from_transitions)
    assert mdp.counts.tolist() == [[4, 0], [0, 1], [0, 0]]
    assert (mdp.terminal.tolist(), content(mdp)["probability"][:3], content(mdp)["reward"][:3]) == (
        [2],
        [0.75, 0.25, 1],
        [2, 0, 9],
    )
    assert content(read(LOG, revi.MDP.from_transitions, rewards="distinct"))["reward"][:3] == [
        1,
        4,
        0,
    ]
    assert revi.coverage(mdp).untried == [("a", "y"), ("b", "x")]
    with pytest.raises(ValueError, match="interval"):
        revi.learn(mdp, None, n_samples=5)


def test_a_state_that_a_log_never_leaves_must_be_settled(read):
    with pytest.raises(ValueError, match="state 'c' and never leaves.*terminal="):
        read(lines("state,action,reward,next_state", "b,x,0,c"), revi.MDP.from_transitions)
    assert read(
        LOG + "b,x,0,c,0,0\n", revi.MDP.from_transitions, terminal="c"
    ).terminal.tolist() == [2, 3]
    with pytest.raises(ValueError, match="not a log"):
        read(CLEAN, revi.MDP.from_transitions)


@pytest.mark.parametrize("rewards", ["mean", "distinct"])
def test_a_long_log_matches_pandas_grouping(rewards):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {
            name: rng.integers(top, size=20_000)
            for name, top in {"state": 40, "action": 2, "next_state": 40, "reward": 5}.items()
        }
    )
    groups = log.groupby(list(log)[: 3 + (rewards == "distinct")]).reward.agg(["mean", "size"])
    table = revi.MDP.from_transitions(log, discount=0.9, rewards=rewards).to_table()
    assert table["reward"] == pytest.approx(groups["mean"].to_numpy())
    assert table["probability"] == pytest.approx(
        (groups["size"] / groups["size"].groupby(level=[0, 1]).transform("sum")).to_numpy()
    )
