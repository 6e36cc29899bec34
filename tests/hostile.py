"""A seeded search for a model that breaks an error bound, or that makes a solve hang.

    python tests/hostile.py [COUNT [FIRST_SEED]]

Each seed gives a small model with sizes from the edges of double precision, a ball, and one call,
whose answer is checked in 80 digits. The exit status is 1 where one fails.
"""

import argparse
import signal
import sys
from collections import Counter
from decimal import Decimal
from functools import partial

import exact
import joblib
import numpy as np
from support import PAIRWISE, SHARED, make_ball, parameter

import revi

KINDS = PAIRWISE + 2 * SHARED
SCALES = [1.0] * 8 + [1e-9, 1e9, 1e-150, 1e150, 1e-290, 1e-300, 1e-305, 1e-320, 1e270]
RARE = [1e-6, 1e-12, 1e-15, 1e-17, 1e-17, 1e-20, 1e-40, 1e-160, 1e-300, 1e-320]
RADII = [0.0, 1e-30, 1e-16, 1e-8, 1e-3, 0.05, 0.25, 0.5, 1.0, 2.0, 30.0, 1e9, 1e17]
DISCOUNTS = [0.0, 0.0, 1e-9, 0.5, 0.9, 0.9, 0.99, 0.9999, 1 - 1e-6, 1 - 1e-9]
CALLS = ["solve"] * 4 + ["rough solve", "evaluate", "sweeps", "horizon"]
PATIENCE = 30  # Seconds for one call, once compiled.


def rewards(rng, shape):
    """Return rewards that tie, cancel, vanish or differ vastly in size."""
    reward = rng.integers(-3, 9, shape) * 1.0 if rng.random() < 0.5 else rng.normal(size=shape)
    twist = rng.integers(8)
    if twist == 0:
        reward = -np.abs(reward) * (rng.random(shape) < 0.3)
    elif twist == 1:
        reward += rng.choice([-1e6, 1e6])
    elif twist == 2:
        reward *= rng.choice([1e-12, 1.0, 1e9], shape)
    elif twist == 3:
        reward = 1 + reward * 1e-15
    return reward


def probabilities(rng, width):
    p = rng.dirichlet(np.ones(width)) if rng.random() < 0.6 else rng.integers(1, 3, width) * 1.0
    if rng.random() < 0.6:
        p[1:] *= np.where(rng.random(width - 1) < rng.choice([0.7, 1]), rng.choice(RARE), 1)
    p[1:] *= rng.random(width - 1) < 0.9
    return p / p.sum()


def hostile_model(rng):
    """Return a model for `revi`, and the same one for `exact`."""
    n_states, n_actions = rng.integers(1, 5), rng.integers(1, 4)
    if rng.random() < 0.04:  # Some allowances grow with the number of actions.
        n_states, n_actions = min(n_states, 2), rng.integers(8, 25)
    scale, discount = rng.choice(SCALES), rng.choice(DISCOUNTS)
    depends_on = [(n_states, n_actions, 1), (1, 1, n_states), (n_states, n_actions, n_states)]
    R = np.broadcast_to(scale * rewards(rng, depends_on[rng.integers(3)]), depends_on[2])
    ending = rng.choice([0, 0, 0.3])
    terminal = [0] if n_states > 1 and rng.random() < 0.3 else []
    arrival = scale * rewards(rng, n_states) * (rng.random() < 0.15)
    pairs = {}
    for state, action in np.ndindex(n_states, n_actions):
        if action and rng.random() < 0.15:
            continue
        if action and rng.random() < 0.15:
            pairs[state, action] = pairs[state, 0]
            continue
        successors = rng.integers(n_states, size=rng.integers(1, 6))
        pairs[state, action] = [
            exact.Outcome(t, rng.random() < ending, p, R[state, action, t])
            for t, p in zip(successors, probabilities(rng, successors.size))
        ]
    rows = [(*pair, *outcome) for pair, outcomes in pairs.items() for outcome in outcomes]
    headers = ("state", "action", "next_state", "terminated", "probability", "reward")
    mdp = revi.MDP.from_table(
        dict(zip(headers, map(np.array, zip(*rows)))),
        discount=discount,
        terminal=terminal,
        arrival=arrival,
        actions=range(n_actions),
    )
    return mdp, exact.Model(merged(pairs), n_states, discount, mdp.terminal.tolist(), arrival)


def merged(pairs):
    """Make outcomes that agree in all else one, since an interval is for the whole of each."""
    result = {}
    for pair, outcomes in pairs.items():
        masses = Counter()
        for outcome in outcomes:
            masses[outcome._replace(probability=0)] += exact.number(outcome.probability)
        result[pair] = [outcome._replace(probability=mass) for outcome, mass in masses.items()]
    return result


def excess(enclosures, distance, bound):
    """Return 0 if the distance is within `bound`, else their ratio, or NaN if that stays unsure."""
    bound = exact.number(bound)
    for ends in enclosures:
        least, most = distance(*ends)
        if most <= bound * Decimal("1.000001"):
            return 0.0
        if least > bound:
            return float(least / bound) if bound else np.inf
    return np.nan


def apart(numbers, low, high):
    """Return the least and the greatest that the largest distance to numbers in a range can be."""
    return max(*(low - numbers), *(numbers - high)), max(*(high - numbers), *(numbers - low))


def value_excess(enclosures, found):
    values = np.array([exact.number(x) for x in found.values])
    return excess(enclosures, partial(apart, values), found.error_bound)


def q_excess(model, backup, q_value, found):
    def exact_q(values):
        values = np.where(np.isin(range(len(values)), found.model.terminal), 0, values)
        return np.array([0, *(q_value(pair, values) for pair in model.pairs)])

    q_values = np.array([0, *(exact.number(found.q_values[pair]) for pair in model.pairs)])
    ranges = (map(exact_q, ends) for ends in model.enclosures(backup, found.values))
    return excess(ranges, partial(apart, q_values), found.error_bound)


def loss_excess(model, backup, found):
    weights = (
        found.policy if found.policy.ndim == 2 else np.eye(found.model.n_actions)[found.policy]
    )
    best = model.enclosures(backup, found.values)
    followed = model.enclosures(partial(backup, policy=weights), found.values)
    return excess(
        zip(best, followed),
        lambda best, own: (max(best[0] - own[1]), max(best[1] - own[0])),
        2 * found.error_bound,
    )


def fault(seed):
    """Return what is wrong with the call for this seed, or nothing."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    mdp, model = hostile_model(rng)
    radius, call = rng.choice(RADII), rng.choice(CALLS)
    ball, distance = make_ball(kind, radius, mdp.n_states), None
    if kind == "wasserstein":
        distance = rng.choice([0, 1e-40, 1e-9, 0.5, 1, 3, 1e9], (mdp.n_states,) * 2)
        np.fill_diagonal(distance, 0)
        ball = revi.Wasserstein(radius, distance)
    backup = partial(model.backup, kind, parameter(kind, radius), distance=distance)
    given = None
    if call == "evaluate":
        given = np.array([probabilities(rng, mdp.n_actions) for _ in range(mdp.n_states)])
        given = rng.permuted(given, axis=1) * mdp.available + 1e-30 * (
            np.arange(mdp.n_actions) == 0
        )
        given /= given.sum(1, keepdims=True)
    try:
        found = answer(call, mdp, ball, given)
    except ValueError as error:
        return f"{call} under {ball} was refused: {error}"
    if call == "horizon":
        truth = backup(backup(backup(np.zeros(mdp.n_states))))
        truths = [(truth, truth)]
    else:
        truths = model.enclosures(partial(backup, policy=given), found.values)
    ratios = {"a value": value_excess(truths, found)}
    if "solve" in call:
        ratios["the policy's loss"] = loss_excess(model, backup, found)
    if "solve" in call and kind in PAIRWISE:
        q_value = partial(model.q_value, kind, parameter(kind, radius), distance=distance)
        ratios["a Q"] = q_excess(model, backup, q_value, found)
    wrong = [f"{name} is {ratio:.3g} bounds off" for name, ratio in ratios.items() if ratio != 0]
    return f"{call} under {ball}, discount {mdp.discount}: {', '.join(wrong)}" if wrong else ""


def answer(call, mdp, ball, policy):
    if call == "evaluate":
        return revi.evaluate(mdp, policy, ball)
    if call == "sweeps":
        return revi.value_iteration(mdp, ball, iterations=40)
    if call == "horizon":
        return revi.solve(mdp, ball, horizon=3)
    fine = revi.solve(mdp, ball)
    if call == "solve":
        return fine
    rough = max(1e-2 * np.abs(fine.values).max(), 100 * fine.error_bound, 1e-300)
    return revi.solve(mdp, ball, tol=rough)


def fault_or_hang(seed):
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE)
    try:
        return seed, fault(seed)
    except TimeoutError:
        return seed, f"no answer in {PATIENCE} s"
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=20_000)
    parser.add_argument("first", type=int, nargs="?", default=0)
    count, first = vars(parser.parse_args()).values()
    for kind in PAIRWISE + SHARED:  # Compile first, so that no call's time includes that.
        small = revi.MDP.from_arrays([[[1]]], [0], discount=0.5)
        for call in ("solve", "sweeps"):
            answer(call, small, make_ball(kind, 0.1, 1), None)
    cells = map(joblib.delayed(fault_or_hang), range(first, first + count))
    failed = 0
    for seed, problem in joblib.Parallel(-1, return_as="generator")(cells):
        if problem:
            failed += 1
            print(f"seed {seed}: {problem}", flush=True)
    print(f"{count - failed} passed, {failed} failed")
    sys.exit(failed > 0)
