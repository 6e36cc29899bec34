"""Threads, forks and the compile cache."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from benchmarks import shapes
from support import each, make_ball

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


REPORT = """
from numba.core import event
import revi
{before}
with event.install_recorder("numba:compile") as compiled:
    print(revi.{ball}.worst_case([0.5, 0.5], [0.0, 4.0])[0], len(compiled.buffer) > 0)
"""
CALLEE = "revi/kernels/backup/duals/nominal.py"
TRIPLE = ("return float(total(mean))", "return 3 * float(total(mean))")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a copy of the package with an empty cache. Return a value, and whether it compiled."""
    shutil.copytree(
        Path(revi.__file__).parent, tmp_path / "revi", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def run(ball="Contamination(0.5)", before=""):
        program = REPORT.format(ball=ball, before=before)
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert ("compiling" in done.stderr) == ("True" in done.stdout), done.stderr
        return done.stdout.split() or done.stderr

    return run


def test_the_cache_is_used_but_hides_no_edit(run):
    assert run() == ["1.0", "True"]
    assert run() == ["1.0", "False"]
    Path(CALLEE).write_text(Path(CALLEE).read_text().replace(*TRIPLE))
    assert run() == ["3.0", "True"]


def test_code_in_memory_is_not_kept_under_the_name_of_a_later_edit(run):
    edit = f"source = open({CALLEE!r}).read(); open({CALLEE!r}, 'w').write(source.replace{TRIPLE})"
    assert run(before=f"revi.Contamination; {edit}") == ["1.0", "True"]
    assert run() == ["3.0", "True"]


def test_each_processor_has_its_own_files_and_a_damaged_one_is_replaced(run, monkeypatch):
    assert run() == ["1.0", "True"]
    native = set(Path("cache").rglob("*.nbi"))
    for file in Path("cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert run() == ["1.0", "True"]
    assert run() == ["1.0", "False"]
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert run() == ["1.0", "True"]
    assert len(set(Path("cache").rglob("*.nbi"))) == 2 * len(native)


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="no limit on a file's size")
def test_a_full_disk_means_compiling_in_memory(run):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(before=full) == ["1.0", "True"]
    assert not list(Path("cache").rglob("*.nbc"))
