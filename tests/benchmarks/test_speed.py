"""`make bench`. Nothing here asserts a time: the ratios are printed at the end."""

import functools

import numba
import numpy as np
import pandas as pd
import pytest
import quantecon
import scipy.sparse as sp
from scipy.optimize import linprog
from support import line_distance, make_ball

import revi
from benchmarks import shapes
from benchmarks.conftest import clock
from theory import families

MAIN = list(shapes.SHAPES)[:5]
PAPER = ["none", "tv", "tv-all", "chi2", "kl"]
TOL = 1e-6


def ball_of(kind):
    return make_ball(kind, 0.05 if kind.endswith("kl") else 0.1)


class Model:
    def __init__(self, P, R, discount):
        self.build = lambda: revi.MDP.from_arrays(P, R, discount=discount)
        states, actions = np.divmod(np.arange(R.size), R.shape[1])
        self.peer = quantecon.markov.DiscreteDP(
            R.ravel(), sp.csr_matrix(P), discount, states, actions
        )
        self.values = self.peer.bellman_operator(R.max(1))

    def peer_sweep(self):
        out = np.empty_like(self.values)
        return (
            clock(lambda: [self.peer.bellman_operator(self.values, Tv=out) for _ in range(10)]) / 10
        )

    def peer_solve(self):
        """Modified policy iteration, QuantEcon's fastest, at the better of two depths."""
        return min(
            clock(lambda k=k: self.peer.solve("mpi", epsilon=2 * TOL, max_iter=10**6, k=k))
            for k in (5, 20)
        )


@functools.lru_cache(1)
def load(name):
    return Model(*shapes.SHAPES[name](0))


def solver(kind, threads=1):
    return functools.partial(revi.solve, ball=ball_of(kind), tol=TOL, threads=threads)


def cases(names, kinds):
    return pytest.mark.parametrize(
        ("name", "kind"), [(name, kind) for name in names for kind in kinds]
    )


@cases(MAIN, PAPER)
def test_sweep(versus, name, kind):
    sweeps = functools.partial(revi.value_iteration, ball=ball_of(kind), iterations=100)
    versus(
        "A sweep, over QuantEcon's",
        name,
        kind,
        sweeps,
        load(name).peer_sweep,
        load(name).build,
        per=100,
    )


@cases(shapes.SHAPES, PAPER)
def test_solve(versus, name, kind):
    versus(
        "A solve, over QuantEcon's",
        name,
        kind,
        solver(kind),
        load(name).peer_solve,
        load(name).build,
    )


@cases(MAIN, ["contamination", "interval", "cvar", "shared-tv"])
def test_other_balls(versus, name, kind):
    versus(
        "Other balls' solves, over QuantEcon's",
        name,
        kind,
        solver(kind),
        load(name).peer_solve,
        load(name).build,
    )


@cases(MAIN, ["chi2", "kl"])
def test_shared_budgets(versus, name, kind):
    mdp = load(name).build()
    own = functools.partial(clock, lambda: solver(kind)(mdp))
    versus(
        "A shared budget, over the same ball for each pair",
        name,
        kind,
        solver(f"shared-{kind}"),
        own,
        load(name).build,
    )


@cases(["garnet20k", "dense500", "lake200"], ["none", "tv", "kl"])
def test_threads(versus, name, kind):
    mdp = load(name).build()
    two = functools.partial(clock, lambda: solver(kind, 2)(mdp))
    versus("One thread, over two", name, kind, solver(kind), two, lambda: mdp)


SMALL = {
    "lake100": (lambda: Model(*shapes.lake(10, 0.99, holes=0.1)), 500),
    "gate": (
        lambda: Model(*families.gate(revi.Chi2(0.1), horizon=1000).to_arrays(), 0.999),
        50_000,
    ),
}


@cases(SMALL, PAPER)
def test_replicate(versus, name, kind):
    model, trials = SMALL[name][0](), SMALL[name][1]
    run = functools.partial(
        revi.replicate, ball=ball_of(kind), n_samples=1000, trials=trials, seed=0, threads=1
    )
    versus(
        "A trial of replicate, over a QuantEcon solve",
        name,
        kind,
        run,
        model.peer_solve,
        model.build,
        per=trials,
    )


@cases(SMALL, ["none", "tv", "kl"])
def test_replicate_on_threads(versus, name, kind):
    mdp, trials = SMALL[name][0]().build(), SMALL[name][1]
    run = functools.partial(
        revi.replicate, ball=ball_of(kind), n_samples=1000, trials=trials, seed=0
    )
    two = functools.partial(clock, lambda: run(mdp, threads=2))
    versus(
        "One thread, over two",
        f"replicate, {name}",
        kind,
        functools.partial(run, threads=1),
        two,
        lambda: mdp,
    )


CALLS = {
    "from_arrays": lambda model, mdp, ball, learned: model.build(),
    "to_arrays": lambda model, mdp, ball, learned: mdp.to_arrays(),
    "bellman": lambda model, mdp, ball, learned: revi.bellman(mdp, ball, learned.values),
    "evaluate": lambda model, mdp, ball, learned: revi.evaluate(mdp, learned.policy, ball),
    "estimate": lambda model, mdp, ball, learned: revi.estimate(mdp, 2000, seed=0),
    "learn": lambda model, mdp, ball, learned: revi.learn(mdp, ball, n_samples=2000, seed=0),
    "worst_case_model": lambda model, mdp, ball, learned: learned.worst_case_model(),
    "interval": lambda model, mdp, ball, learned: learned.interval(),
}


@cases(["tiny", "garnet2k", "garnet20k", "dense500"], CALLS)
def test_calls(versus, name, kind):
    model, ball = load(name), ball_of("chi2")
    mdp = model.build()
    learned = revi.learn(mdp, ball, n_samples=2000, seed=0)
    solve = functools.partial(clock, lambda: revi.solve(mdp, ball))
    versus(
        "Other calls, over a chi-square solve",
        name,
        kind,
        lambda _: CALLS[kind](model, mdp, ball, learned),
        solve,
    )


def test_plan_samples(versus):
    mdp, ball = load("tiny").build(), ball_of("chi2")
    plan = functools.partial(revi.plan_samples, ball=ball, epsilon=0.01, delta=0.05, seed=0)
    versus(
        "Other calls, over a chi-square solve",
        "tiny",
        "plan_samples",
        plan,
        lambda: clock(lambda: revi.solve(mdp, ball)),
        lambda: mdp,
    )


@pytest.mark.parametrize("size", [10, 30, 100])
def test_wasserstein(versus, size):
    rng, distance = np.random.default_rng(0), line_distance(size)
    p = rng.dirichlet(np.ones(size), size)
    v = rng.random(size)
    ball = revi.Wasserstein(0.02, distance)
    mdp = revi.MDP.from_arrays(p[:, None], np.zeros(size), discount=1)
    sums = sp.kron(sp.eye(size), np.ones((1, size)))
    program = functools.partial(
        linprog, np.tile(v, size), distance.reshape(1, -1), [0.02], sums, p[0]
    )
    row = functools.partial(clock, lambda: revi.bellman(mdp, ball, v))
    versus(
        "linprog, over a Wasserstein row in a backup",
        f"{size} states",
        "ratio",
        lambda _: program(),
        lambda: row() / size,
    )


@pytest.mark.parametrize("kind", ["table", "log"])
def test_files(versus, tmp_path, kind):
    frame = pd.DataFrame(Model(*shapes.garnet(100_000, 5, 10, 0.9)).build().to_table())
    if kind == "log":
        frame = frame.drop(columns="probability").sample(frac=1, random_state=0)
    frame.to_csv(path := tmp_path / "large.csv", index=False)
    read = revi.MDP.from_table if kind == "table" else revi.MDP.from_transitions
    versus(
        "Five million rows, over pandas.read_csv",
        kind,
        "ratio",
        lambda _: read(path, discount=0.9),
        lambda: clock(lambda: pd.read_csv(path)),
    )


def fill_the_lowest(p, v, level):
    q, left = np.zeros_like(p), 1.0
    for j in np.argsort(v):
        q[j] = min(p[j] / level, left)
        left -= q[j]
    return q


def test_own_ball(versus):
    P, R, discount = shapes.SHAPES["garnet2k"](0)
    model, function = load("garnet2k"), numba.njit(fill_the_lowest)
    ball = revi.define_ball(fill_the_lowest)(0.9)

    @numba.njit
    def bare_sweeps(start, successor, p, reward, n_sweeps):
        values = np.zeros(len(reward))
        worths = np.empty(np.diff(start).max())
        for _ in range(n_sweeps):
            ahead, values = values, np.full(len(reward), -np.inf)
            for pair in range(reward.size):
                begin, end = start[pair], start[pair + 1]
                v = worths[: end - begin]
                for j in range(v.size):
                    v[j] = ahead[successor[begin + j]]
                q = function(p[begin:end], v, 0.9)
                mean = 0.0
                for j in range(v.size):
                    mean += q[j] * v[j]
                q_value = reward.flat[pair] + discount * mean
                state = pair // reward.shape[1]
                values[state] = max(values[state], q_value)
        return values

    bare = functools.partial(bare_sweeps, P.indptr, P.indices, P.data, R, 20)
    sweeps = functools.partial(revi.value_iteration, ball=ball, iterations=20)
    assert sweeps(model.build()).values == pytest.approx(bare())
    title = "A sweep with your own ball, over a bare compiled loop over its function"
    versus(title, "garnet2k", "ratio", sweeps, lambda: clock(bare), model.build)
