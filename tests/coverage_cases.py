"""How often intervals cover the true value. As a script, it prints the table in the docs."""

from functools import partial

import numpy as np
from support import PAIRWISE, SHARED, make_ball, random_arrays, random_model

import revi
from reproduce.environments import frozen_lake, gambler
from revi import studies
from theory import families


def tied(n_actions=8):
    P, R = random_arrays(1, 6, 1)
    return revi.MDP.from_arrays(P.repeat(n_actions, 1), R[:, 0], discount=0.9)


CASES = {
    "random": lambda: (random_model(0, 10, on_transitions=True), 0.1),
    "tied actions": lambda: (tied(), 0.1),
    "tied lowest values": lambda: (families.star(revi.TV(0.1), 16), 0.1),
    "rare outcome": lambda: (
        revi.MDP.from_arrays([[[1, 0]], [[0.001, 0.999]]], [0, 1], discount=0.95),
        0.1,
    ),
    "lake": lambda: (frozen_lake(), 0.03),
    "gambler": lambda: (gambler(), 0.2),
}


def measure(case, kind, n_samples, seeds):
    """Return the mean and the least coverage over states, and the median width over that needed."""
    mdp, radius = CASES[case]()
    ball = make_ball(kind, radius, mdp.n_states)
    truth = revi.solve(mdp, ball)
    runs = [revi.learn(mdp, ball, n_samples=n_samples, seed=seed) for seed in range(seeds)]
    low, high = np.array([run.interval() for run in runs]).transpose(1, 0, 2)
    needed = 2 * np.quantile([np.abs(run.values - truth.values) for run in runs], 0.95, axis=0)
    slack, varies = min(truth.error_bound, 1e-6), needed > 1e-5
    covered = ((low - slack <= truth.values) & (truth.values <= high + slack)).mean(axis=0)
    if not varies.any():
        return [covered.mean(), covered.min(), np.nan]
    return [
        covered[varies].mean(),
        covered.min(),
        np.median((high - low).mean(axis=0)[varies] / needed[varies]),
    ]


def summary(results):
    mean, least, _ = np.transpose(results)
    return f"{mean.min():.2f} to {mean.max():.2f} ({least.min():.2f})"


if __name__ == "__main__":
    kinds = {20: PAIRWISE[:5], 200: PAIRWISE[:5], 2000: PAIRWISE + SHARED}
    grid = [(case, kind, n) for n in kinds for case in CASES for kind in kinds[n]][::-1]
    found = dict(
        zip(grid, studies.run_cells([partial(measure, *cell, 300) for cell in grid], n_jobs=-1))
    )
    rows = [
        {
            "model": case,
            **{f"N = {n}": summary([found[case, kind, n] for kind in kinds[n]]) for n in kinds},
            "width": f"{np.nanmax([found[case, kind, 2000][2] for kind in kinds[2000]]):.1f}",
        }
        for case in CASES
    ]
    print(studies.markdown_table(rows))
    print(
        {
            cell: np.round(row, 2).tolist()
            for cell, row in found.items()
            if cell[2] == 2000 and row[1] < 0.91
        }
    )
