import contextlib
import importlib
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import joblib
import numpy as np
import pytest
from distributed import Client, Future, LocalCluster
from support import random_model

import reproduce
import revi
from revi import checks, studies

pytestmark = pytest.mark.xdist_group("chi2")
BALL = revi.Chi2(0.5)


def cautious():
    """A model in which the robust policy is not the plain one."""
    P = np.array([[[0, 0.8, 0.2], [1, 0, 0]], [[1, 0, 0]] * 2, [[1, 0, 0]] * 2])
    return revi.MDP.from_arrays(P, [[0, 0.2], [2, 2], [-2, -2]], discount=0.8)


def test_the_baselines_do_what_they_are_known_to():
    learners = {"plug-in": studies.plug_in, "Q": studies.robust_q_learning}
    rows = reproduce.compare(learners, cautious(), BALL, budgets=[30, 60_000], runs=6).rows
    assert all(row["draws"] <= row["budget"] and row["low"] <= row["loss"] + 1e-12 for row in rows)
    last = {row["learner"]: row["loss"] for row in rows}
    assert last["REVI"] == last["Q"] == 0 < 0.1 < last["plug-in"]


def test_draws_are_counted_and_follow_the_model():
    simulator = studies.MeteredSimulator(cautious(), 20_060, seed=0)
    successors, rewards, _ = simulator.sample(0, 0, 20_000)
    assert (np.bincount(successors) / 20_000, rewards.max()) == (
        pytest.approx([0, 0.8, 0.2], abs=0.01),
        0,
    )
    revi.estimate(simulator, 10)
    assert simulator.draws == 20_060
    with pytest.raises(studies.BudgetExceeded):
        simulator.sample(0, 0)


def test_a_learner_that_fails_costs_only_its_own_cells(tmp_path):
    def greedy(simulator, ball, budget):
        return revi.learn(simulator, ball, n_samples=50).policy

    with pytest.warns(UserWarning, match="2 runs failed"):
        result = reproduce.compare(
            {"=$greedy_{$": greedy}, cautious(), BALL, budgets=[60, 600], runs=2
        )
    assert [(row["runs"], row["failed"]) for row in result.rows] == [(2, 0), (2, 0), (0, 2), (2, 0)]
    assert "BudgetExceeded" in str(result)
    result.save(tmp_path / "out")
    assert studies.read_rows(tmp_path / "out.csv")[-1]["learner"] == "=$greedy_{$"


@contextlib.contextmanager
def dask_cluster(folder, *, n_workers, threads=1, allowed_failures=3, patience=60):
    """Make a cluster on this machine joblib's backend, and fail a test that hangs on it."""
    cluster = LocalCluster(
        n_workers=n_workers,
        threads_per_worker=threads,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=str(folder),
        scheduler_kwargs={"allowed_failures": allowed_failures},
    )
    handler = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("The cells never ended."))
    with cluster, Client(cluster) as client:
        signal.alarm(120)
        try:
            with joblib.parallel_config(backend="dask", wait_for_workers_timeout=patience):
                yield client
        finally:
            signal.alarm(0)
            signal.signal(signal.SIGALRM, handler)


def dies_once(marker):
    def learner(simulator, ball, budget):
        if marker and budget == 300 and not os.path.exists(marker):
            open(marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        assert not marker or checks.threads(None) == 1
        return studies.plug_in(simulator, ball, budget)

    return learner


def test_one_process_two_and_a_cluster_agree_even_if_a_worker_is_killed(tmp_path):
    def rows(marker, **options):
        return reproduce.compare(
            {"mine": dies_once(marker)}, random_model(0), BALL, budgets=[90, 300], runs=4, **options
        ).rows

    alone = rows(None)
    assert rows(str(tmp_path / "a"), n_jobs=2) == alone
    with dask_cluster(tmp_path, n_workers=2):
        assert rows(str(tmp_path / "b")) == alone
    assert (tmp_path / "a").exists()
    assert (tmp_path / "b").exists()


def test_a_cell_that_always_kills_its_worker_is_reported():
    results = studies.run_cells(
        [partial(abs, -1), partial(os._exit, 1), partial(abs, -3)], n_jobs=2
    )
    assert (results[0], type(results[1]), results[2]) == (1, studies.Failure, 3)


def test_a_cell_that_kills_every_dask_worker_is_reported_and_its_neighbour_is_not(tmp_path):
    neighbour_began = tmp_path / "began"
    killer_began = tmp_path / "killing"

    def killer():
        while not neighbour_began.exists():
            time.sleep(0.01)
        killer_began.touch()
        os._exit(1)

    def neighbour():
        """Stay in the first worker until it dies, so that Dask blames this cell too."""
        if not killer_began.exists():
            neighbour_began.touch()
            threading.Event().wait()
        return "innocent"

    large = partial(np.sum, np.ones(10_000))
    with dask_cluster(tmp_path, n_workers=1, threads=2, allowed_failures=0):
        killed, *others = studies.run_cells([killer, neighbour, large, partial(abs, -3)])
    assert isinstance(killed, studies.Failure)
    assert others == ["innocent", 10_000, 3]


def test_a_cluster_with_no_worker_left_says_so_and_keeps_the_finished_cells(tmp_path):
    cache = tmp_path / "cells"

    def killer():
        while not list(cache.glob("*.json")):
            time.sleep(0.01)
        os._exit(1)

    with dask_cluster(tmp_path, n_workers=0, patience=0.5) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address]
        command += ["--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--nthreads=2"]
        worker = subprocess.Popen([*command, f"--local-directory={tmp_path}"])
        try:
            client.wait_for_workers(1)
            with pytest.raises(RuntimeError, match=r"no worker .* cells \[1\]"):
                studies.run_cells([partial(abs, -1), killer], cache=cache)
        finally:
            worker.kill()
            worker.wait()
        # No worker is left, so this can only come from the cache.
        assert studies.run_cells([partial(abs, -1)], cache=cache) == [1]


@contextlib.contextmanager
def a_cell_during_which(action, folder):
    """Yield a cell that lasts as long as this block. Once it runs, a thread here calls `action`."""
    began = folder / "began"
    over = folder / "over"

    def cell():
        began.touch()
        while not over.exists():
            time.sleep(0.01)

    def act():
        while not over.exists():
            if began.exists():
                return action()
            time.sleep(0.01)

    thread = threading.Thread(target=act)
    thread.start()
    try:
        yield cell
    finally:
        over.touch()
        thread.join()


def test_a_cancelled_cell_ends_the_run(tmp_path):
    with dask_cluster(tmp_path, n_workers=1, threads=2) as client:

        def cancel():
            client.cancel([Future(key, client) for key in list(client.futures)])

        with (
            a_cell_during_which(cancel, tmp_path) as cell,
            pytest.raises(RuntimeError, match="cancelled"),
        ):
            studies.run_cells([cell])


@pytest.mark.parametrize("where", ["here", "processes", "cluster"])
def test_an_interrupt_stops_the_cells(where, tmp_path):
    interrupt = partial(signal.pthread_kill, threading.get_ident(), signal.SIGINT)
    with contextlib.ExitStack() as stack:
        # A shell starts its background jobs with this signal ignored.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGINT, handler)
        if where == "cluster":
            stack.enter_context(dask_cluster(tmp_path, n_workers=1, threads=2))
        cell = stack.enter_context(a_cell_during_which(interrupt, tmp_path))
        with pytest.raises(KeyboardInterrupt):
            studies.run_cells([cell], n_jobs=1 if where == "here" else 2)


SCRIPT = """
import os, sys, functools, revi, helper
from revi import studies
NAMES = {{"a", "b", "c"}}
class Scale:
    def of(self, x):
        return {factor} * x + helper.offset() + len(NAMES)
def cell(mdp, x):
    print(x, end=" ", flush=True)
    if str(x) == os.environ["DIE_AT"]:
        os._exit(9)
    return Scale().of(x)
mdp = revi.MDP.from_arrays([[[1]]], [{reward}], discount=0.5)
print(studies.run_cells([functools.partial(cell, mdp, x) for x in range(3)], cache="cells"))
"""


def test_a_killed_study_resumes_but_not_under_other_code_or_settings(tmp_path):
    def run(die_at="", factor=1, reward=0, offset=0):
        (tmp_path / "helper.py").write_text(f"def offset():\n    return {offset}\n")
        (tmp_path / "study.py").write_text(SCRIPT.format(factor=factor, reward=reward))
        command, env = [sys.executable, "-B", "study.py"], {**os.environ, "DIE_AT": die_at}
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True
        ).stdout.strip()

    assert run(die_at="2") == "0 1 2"
    assert run() == "2 [3, 4, 5]"
    assert run(factor=2) == "0 1 2 [3, 5, 7]"
    assert run(offset=1) == "0 1 2 [4, 5, 6]"
    assert run(reward=1) == "0 1 2 [3, 4, 5]"


def test_a_changed_global_of_an_imported_learner_is_other_code(tmp_path, monkeypatch):
    (tmp_path / "tunable.py").write_text("RATE = 1\ndef cell():\n    return RATE\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("tunable")
    assert studies.run_cells([module.cell], cache=tmp_path) == [1]
    module.RATE = 2
    assert studies.run_cells([module.cell], cache=tmp_path) == [2]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_setting_changed_in_another_module_reaches_workers_and_the_cache(
    n_jobs, tmp_path, monkeypatch
):
    (tmp_path / f"settings{n_jobs}.py").write_text("RATE = 1\n")
    (tmp_path / f"work{n_jobs}.py").write_text(
        f"import settings{n_jobs} as settings\ndef cell():\n    return settings.RATE\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    work = importlib.import_module(f"work{n_jobs}")
    for rate in (1, 2):
        work.settings.RATE = rate
        assert studies.run_cells([work.cell], cache=tmp_path, n_jobs=n_jobs) == [rate]
