"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.quiver import Quiver

import revi
from revi.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "figures/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_works(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^revi (.*)", code, re.MULTILINE):
            assert CliRunner().invoke(main, shlex.split(command)).exit_code == 0, command
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ("inventory", "robustly order 2"),
        ("machine_log", "worn: service"),
        ("blackjack", "worth -0."),
    ],
)
def test_an_example_runs(script, says, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, "30"])
    runpy.run_path(str(ROOT / f"examples/{script}.py"))
    assert says in capsys.readouterr().out


def test_a_grid_plot_has_an_arrow_for_each_choice():
    best = revi.solve(revi.MDP.from_gymnasium("FrozenLake-v1", discount=0.9, is_slippery=False))
    (arrows,) = (
        part for part in revi.plots.grid(best, (4, 4)).collections if isinstance(part, Quiver)
    )
    assert arrows.N == 11
    assert np.c_[arrows.X, arrows.Y, arrows.U, arrows.V][-1].tolist() == [
        2,
        3,
        1,
        0,
    ]  # Into the goal.
