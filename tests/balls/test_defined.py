"""A user's own ball."""

import importlib
import pickle
import signal
import sys
import threading
from functools import partial

import numba
import numpy as np
import pytest
import scipy.special
from support import PAIRWISE, each, make_ball, random_model

import revi

pytestmark = pytest.mark.xdist_group("defined")


def fill_the_lowest(p, v, level):
    order = np.argsort(v)
    filled = np.minimum(np.cumsum(p[order]) / level, 1.0)
    q = np.empty_like(p)
    q[order] = np.diff(np.concatenate((np.zeros(1), filled)))
    return q


OwnCVaR = revi.define_ball(fill_the_lowest)


def test_cvar_written_in_numpy_agrees_with_cvar_in_every_call():
    mdp = random_model(0, 12, on_transitions=True)
    level = np.random.default_rng(0).uniform(0.3, 1, (12, 3))
    calls = [
        lambda ball: revi.solve(mdp, ball, tol=1e-9).q_values,
        lambda ball: revi.solve(mdp, ball, horizon=3).values,
        lambda ball: revi.solve(mdp, ball, tol=1e-9).worst_case_model().to_arrays()[0].toarray(),
        lambda ball: revi.learn(mdp, ball, n_samples=50, iterations=9, seed=0).values,
        lambda ball: revi.learn(mdp, ball, n_samples=50, seed=0).interval(),
        lambda ball: revi.replicate(mdp, ball, n_samples=9, trials=600, seed=0, threads=2).values,
        lambda ball: revi.tradeoff(mdp, ball, [0.5, 1])["robust_worst"],
    ]
    for call in calls:
        assert np.abs(np.subtract(call(OwnCVaR(level)), call(revi.CVaR(level)))).max() < 1e-4


def test_the_error_bound_counts_the_stated_accuracy():
    def roughly(p, v, level):
        return 0.999 * fill_the_lowest(p, v, level) + 0.001 * p

    mdp, rough = random_model(0), revi.define_ball(roughly, accuracy=1e-3)(0.5)
    for call in (
        revi.solve,
        partial(revi.solve, horizon=5),
        partial(revi.value_iteration, iterations=300),
    ):
        found = call(mdp, rough)
        assert (
            1e-5 < np.abs(found.values - call(mdp, revi.CVaR(0.5)).values).max() < found.error_bound
        )
        assert found.error_bound < 0.3


def test_it_travels_to_a_worker_and_names_itself():
    share = 0.5

    def to_the_lowest(p, v, radius):
        q = (1 - share * radius) * p
        q[v.argmin()] += share * radius
        return q

    ball = revi.define_ball(to_the_lowest)(1.0)
    cells = [partial(ball.worst_case, [0.5, 0.5], [0, 4])] * 2
    assert revi.studies.run_cells(cells, n_jobs=2) == [[1.0, [0.75, 0.25]]] * 2
    assert repr(ball) == "to_the_lowest(1)"
    assert pickle.loads(pickle.dumps(OwnCVaR(0.5))) == OwnCVaR(0.5) != OwnCVaR(0.6)


MODULE = """
import numba, helper
SCALE = 1.0
@numba.njit(cache=True)
def share(radius):
    return SCALE * helper.of(radius)
def ball(p, v, radius):
    q = (1 - share(radius)) * p
    q[v.argmin()] += share(radius)
    return q
"""


def test_no_edit_gets_stale_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "helper.py").write_text("def of(radius):\n    return radius\n")
    (tmp_path / "own_ball.py").write_text(MODULE)
    module = importlib.import_module("own_ball")
    monkeypatch.delitem(sys.modules, "helper")
    ball = revi.define_ball(module.ball)(0.5)

    def value():
        return ball.worst_case([0.5, 0.5], [0, 4])[0]

    assert value() == 1
    module.helper.of = lambda radius: radius / 2
    assert value() == 1.5
    module.SCALE = 0.5
    assert value() == 1.75


def loses_mass(p, v, radius):
    return (1 - radius) * p


def goes_negative(p, v, radius):
    return p - 50 * radius * (v - v.mean()) / (v.max() - v.min())


def takes_the_highest(p, v, radius):
    q = (1 - radius) * p
    q[v.argmax()] += radius
    return q


def takes_from_one_outcome_only(p, v, radius):
    q, moved = p.copy(), min(radius, p[v.argmax()])
    q[v.argmax()] -= moved
    q[v.argmin()] += moved
    return q


def has_a_fixed_temperature(p, v, radius):
    q = p * np.exp(-radius * v)
    return q / q.sum()


def never_ends(p, v, radius):
    low, high = 123456.0, 123457.0
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if middle * middle < 15241578750.19 else (low, middle)
    return p * (low / high)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (loses_mass, r"p=\[.*v=\[.*sum is not 1"),
        (goes_negative, r"p=\[.*negative"),
        (lambda p, v, radius: p[1:], "not as long as p"),
        (lambda p, v, radius: p * np.nan, "has a NaN"),
        (lambda p, v, radius: p * v[7], "out of bounds"),
        (takes_the_highest, "not the worst case.*Mend the function"),
        (lambda p, v, radius: (p * v).sum(), "returns float64"),
        (lambda p, v, radius: scipy.special.softmax(v), "(?s)no SciPy.*softmax"),
        (never_ends, "turns of a while loop"),
        (takes_from_one_outcome_only, "its own q for v="),
        (has_a_fixed_temperature, "its own q for v="),
        (lambda p, v, radius: {"q": p, "size": radius}, "must return one array"),
    ],
)
def test_the_check_names_what_is_wrong(function, message):
    with pytest.raises(ValueError, match=message):
        revi.check_ball(revi.define_ball(function)(0.3))


@each(PAIRWISE[1:])
def test_the_check_passes_the_built_in_balls(kind):
    assert revi.check_ball(make_ball(kind, 0.3, 5)) is None


def test_the_check_passes_a_right_function_compiled_or_not():
    for function in (fill_the_lowest, numba.njit(fill_the_lowest)):
        assert revi.check_ball(revi.define_ball(function)(0.3)) is None


def test_a_solve_refuses_what_is_no_distribution():
    with pytest.raises(ValueError, match="no distribution.*check_ball"):
        revi.solve(random_model(0), revi.define_ball(loses_mass)(0.1))


def test_an_override_that_the_solver_would_ignore_is_refused():
    with pytest.raises(TypeError, match="define_ball"):

        class Lowest(revi.Chi2):
            def worst_case(self, p, v):
                return min(v), p


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: revi.define_ball(np.sort), "written with def"),
        (lambda: revi.define_ball(lambda p, v: p), r"\(p, v, radius\)"),
        (lambda: revi.define_ball(loses_mass, accuracy=-1), "accuracy"),
        (lambda: revi.solve(random_model(0), OwnCVaR), "Give it a radius"),
        (lambda: revi.solve(random_model(0), fill_the_lowest), "define_ball"),
        (lambda: OwnCVaR(0.5, rectangular="state"), "for each pair"),
        (lambda: revi.define_ball(lambda p, v, radius, *, k=1: p), "keyword-only"),
        (lambda: revi.solve(random_model(0), OwnCVaR(0.5), tol=1e-13), "accuracy=1e-12"),
    ],
)
def test_a_bad_definition_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_solution_keeps_the_code_that_it_was_solved_with():
    share = 0.1

    def contaminate(p, v, radius):
        q = (1 - share) * p
        q[v.argmin()] += share
        return q

    ball = revi.define_ball(contaminate)(1.0)
    learned = revi.learn(random_model(0), ball, n_samples=2000, seed=0)
    share = 0.5
    worst = revi.evaluate(learned.worst_case_model(), learned.policy)
    low, high = learned.interval()
    assert worst.values == pytest.approx(learned.values, abs=1e-5)
    assert ((low <= learned.values) & (learned.values <= high)).all()
    assert revi.solve(learned.model, learned.ball).start_value < learned.start_value - 0.01


def test_the_accuracy_that_the_check_names_passes():
    def roughly(p, v, level):
        return fill_the_lowest(p, np.round(v / v.max(), 4), level)

    with pytest.raises(ValueError, match="raise accuracy= to") as refusal:
        revi.check_ball(revi.define_ball(roughly)(0.3))
    named = float(str(refusal.value).split()[-1].rstrip("."))
    assert revi.check_ball(revi.define_ball(roughly, accuracy=named)(0.3)) is None


def test_ctrl_c_stops_a_users_loop():
    def slow(p, v, turns):
        while turns > 0:
            turns -= 1
            p = np.sort(np.repeat(p, 500))[::500].copy()
        return p

    Slow = revi.define_ball(slow)
    Slow(1).worst_case([0.5, 0.5], [0, 1])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            Slow(9e6).worst_case([0.5, 0.5], [0, 1])
    finally:
        signal.signal(signal.SIGINT, previous)
