"""The sampler, against the distributions that it must draw from."""

import numba
import numpy as np
import pytest
import scipy.sparse as sp
import scipy.stats

import revi
from revi.kernels.runtime.stream import new_stream, uniform


def test_the_kernels_stream_is_numpys():
    seed, draw = np.random.SeedSequence(5), numba.njit(lambda stream: uniform(stream))
    stream = new_stream(seed)
    assert [draw(stream) for _ in range(500)] == np.random.default_rng(seed).random(500).tolist()


def draws(p, n_samples, count=100_000, seed=0):
    """Return `count` multinomial draws, as the rows of one estimated model."""
    k = len(p)
    P = sp.csr_array(np.tile(p, (count * k, 1)))
    mdp = revi.MDP.from_arrays(P, np.zeros(k), discount=0)
    return np.rint(revi.estimate(mdp, n_samples, seed=seed).to_arrays()[0].toarray() * n_samples)


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (1, 0.3),
        (7, 0.5),
        (19, 0.5),
        (20, 0.5),
        (35, 0.29),
        (1000, 0.011),
        (10**6, 0.7),
        (10**12, 0.4),
        (10**15, 0.5),
        (10**15, 3e-15),
        (10**15, 2e-14),
        (10**15, 1e-9),
        (10**15, 1e-17),
    ],
)
@pytest.mark.parametrize("place", [0, 1])
def test_counts_are_binomial(n, p, place):
    counts = draws([p, 1 - p][:: 1 - 2 * place], n)[:, place]
    # Past 1e9 the normal limit, or for a small mean Poisson's, is exact beyond what a test can see.
    law = (
        scipy.stats.binom(n, p)
        if n < 1e9
        else scipy.stats.poisson(n * p)
        if p < 1e-6
        else scipy.stats.norm(n * p, (n * p * (1 - p)) ** 0.5)
    )
    edges = np.unique(np.floor(law.ppf([1e-4, 1e-3, *np.arange(0.01, 1, 0.02), 0.999])))
    edges = edges[edges < n]
    expected = np.diff(np.r_[0, law.cdf(edges), 1]) * counts.size
    observed = np.bincount(np.searchsorted(edges, counts), minlength=expected.size)
    assert scipy.stats.chisquare(observed, expected).pvalue > 1e-4


def test_counts_are_jointly_multinomial():
    p = [0.1, 0.6, 0.05, 0.25]
    outcomes, observed = np.unique(draws(p, 3, 20_000), axis=0, return_counts=True)
    assert (
        scipy.stats.chisquare(observed, scipy.stats.multinomial(3, p).pmf(outcomes) * 80_000).pvalue
        > 1e-4
    )
    large = draws(p, 10**15, 5000)
    assert (large.sum(axis=1) == 10**15).all()
    assert np.cov(large.T) / 1e15 == pytest.approx(np.diag(p) - np.outer(p, p), abs=0.01)
