"""Ctrl-C, and exceptions on other threads."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from benchmarks import shapes
from support import random_model

import revi
from revi import bellman_operator
from revi.kernels.search import newton


def build(P, R, discount):
    return revi.MDP.from_arrays(P, R, discount=discount)


# Each of these would run for hours.
ENDLESS = {
    "sweeps": lambda scale: revi.value_iteration(
        random_model(0), None, iterations=1 + scale * 10**13
    ),
    "solve": lambda scale: revi.solve(
        build(*shapes.periodic(9, 1500, 1 - 0.5 * 1e-9**scale)), method="value_iteration"
    ),
    "replicate": lambda scale: revi.replicate(
        random_model(0), n_samples=9, trials=2000, iterations=scale * 10**13, threads=2
    ),
}


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_stops_a_kernel_and_leaves_it_usable(call):
    ENDLESS[call](0)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    before = set(threading.enumerate())
    timer = threading.Timer(0.4, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ENDLESS[call](1)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert set(threading.enumerate()) <= before | {timer}
    assert np.isfinite(ENDLESS[call](0).values).all()


# A timer's signal lands anywhere in a call: in the kernel, or as its arguments or result cross.
STORM = """
import random, signal, time, revi

lake = revi.MDP.from_gymnasium("FrozenLake-v1", discount=0.9)
calls = [
    lambda: revi.solve(lake).values,
    lambda: revi.solve(lake).worst_case_model().initial,
    lambda: revi.value_iteration(lake, iterations=50).values,
    lambda: revi.learn(lake, n_samples=10, seed=0).values,
    lambda: revi.replicate(lake, n_samples=10, trials=5, seed=0).values,
    lambda: revi.solve(revi.learn(lake, n_samples=10, seed=0).model).interval()[0],
]
signal.signal(signal.SIGALRM, signal.default_int_handler)
random.seed(0)
for call in calls:
    right = call()
    for _ in range(300):
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 2e-3))
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                assert (call() == right).all()
            time.sleep(0.1)  # The signal is on its way.
        except KeyboardInterrupt:
            pass
print("alive")
"""


def run(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        text=True,
        timeout=600,
        env={**os.environ, **environment},
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no timer signal")
@pytest.mark.xdist_group("none")
def test_ctrl_c_during_short_calls_never_crashes():
    assert run(STORM) == "alive"


# LLVM hands the compiled code to Python in a callback, which cannot pass an exception on.
IN_THE_COMPILER = """
import signal, revi
from llvmlite.binding import ExecutionEngine

find = ExecutionEngine._find_module_ptr
def interrupted(engine, pointer):
    ExecutionEngine._find_module_ptr = find
    signal.raise_signal(signal.SIGINT)
    return find(engine, pointer)

signal.signal(signal.SIGINT, signal.default_int_handler)
ball = revi.Chi2(0.25)
ExecutionEngine._find_module_ptr = interrupted
try:
    ball.worst_case([0.5, 0.5], [0, 4])
except KeyboardInterrupt:
    print(ball.worst_case([0.5, 0.5], [0, 4])[0])
"""


def test_ctrl_c_is_not_lost_in_the_compiler(tmp_path):
    assert run(IN_THE_COMPILER, NUMBA_CACHE_DIR=str(tmp_path)) == "1.0"


def test_an_exception_on_a_thread_of_a_solve_reaches_the_caller(monkeypatch):
    solve = newton.solve

    def fails_on_a_helper(*arguments):
        if threading.current_thread() is threading.main_thread():
            return solve(*arguments)
        raise MemoryError("on a helper")

    fails_on_a_helper.compiled = solve.compiled
    monkeypatch.setattr(newton, "solve", fails_on_a_helper)
    slow = build(*shapes.periodic(9, 1500, 1 - 1e-9))
    with pytest.raises(MemoryError, match="on a helper"):
        revi.solve(slow, method="value_iteration", threads=2)


def test_an_exception_on_a_thread_of_replicate_stops_the_others(monkeypatch):
    run_trials = bellman_operator.run_trials

    def fails_on_a_helper(*arguments):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError("on a helper")
        return run_trials(*arguments)

    fails_on_a_helper.compiled = run_trials.compiled
    monkeypatch.setattr(bellman_operator, "run_trials", fails_on_a_helper)
    with pytest.raises(MemoryError, match="on a helper"):
        ENDLESS["replicate"](1)
