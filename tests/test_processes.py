"""Threads, forks, Ctrl-C and the compile cache."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from benchmarks import shapes
from support import each, make_ball, random_model

import revi


def build(P, R, discount):
    return revi.MDP.from_arrays(P, R, discount=discount)


@each(["none", "tv", "kl", "shared-tv"])
@pytest.mark.parametrize(
    "shape",
    [
        lambda: shapes.blind(6000, 8, 12, 0.99),
        lambda: shapes.inventory(400, 40, 0.99),
        lambda: shapes.lake(170, 0.9),
    ],
)
def test_any_number_of_threads_gives_the_same_bits(kind, shape):
    mdp, ball = build(*shape()), make_ball(kind)
    one = revi.solve(mdp, ball, threads=1)
    with ThreadPoolExecutor(3) as pool:
        for other in pool.map(lambda threads: revi.solve(mdp, ball, threads=threads), [2, 3, 2]):
            assert (other.values == one.values).all()
            assert (other.policy == one.policy).all()
            assert other.error_bound == one.error_bound


def start_value():
    return revi.solve(build(*shapes.garnet(6000, 8, 12, 0.9)), threads=2).start_value


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_threads_again():
    expected = start_value()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(start_value).get(timeout=120) == expected


# Each of these would run for hours.
ENDLESS = {
    "sweeps": lambda scale: revi.value_iteration(
        random_model(0), None, iterations=1 + scale * 10**13
    ),
    "solve": lambda scale: revi.solve(
        build(*shapes.periodic(9, 1500, 1 - 0.5 * 1e-9**scale)), method="value_iteration"
    ),
    "replicate": lambda scale: revi.replicate(
        random_model(0), n_samples=9, trials=900, iterations=scale * 10**13, threads=2
    ),
}


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_stops_a_kernel_and_leaves_it_usable(call):
    ENDLESS[call](0)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.4, signal.raise_signal, [signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ENDLESS[call](1)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert np.isfinite(ENDLESS[call](0).values).all()


REPORT = """
from numba.core import event
import revi
with event.install_recorder("numba:compile") as compiled:
    print(revi.{ball}.worst_case([0.5, 0.5], [0.0, 4.0])[0], len(compiled.buffer) > 0)
"""


def test_the_cache_is_used_but_hides_no_edit_and_a_new_ball_is_one_file(tmp_path):
    shutil.copytree(
        Path(revi.__file__).parent, tmp_path / "revi", ignore=shutil.ignore_patterns("__pycache__")
    )

    def run(ball):
        done = subprocess.run(
            [sys.executable, "-c", REPORT.format(ball=ball)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        return done.stdout.split() or done.stderr

    assert run("Contamination(0.5)") == ["1.0", "True"]
    assert run("Contamination(0.5)") == ["1.0", "False"]
    callee = tmp_path / "revi/balls/nominal.py"
    callee.write_text(
        callee.read_text().replace("return float(total(mean))", "return 3 * float(total(mean))")
    )
    assert run("Contamination(0.5)") == ["3.0", "True"]

    source = (tmp_path / "revi/balls/contamination.py").read_text()
    (tmp_path / "revi/balls/mine.py").write_text(
        source.replace("Contamination", "Mine").replace("(1 - radius) * mean", "2 * mean")
    )
    assert run("Mine(0.5)") == ["12.0", "True"]
    command = subprocess.run(
        [sys.executable, "-m", "revi", "solve", "--help"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "mine" in command.stdout
