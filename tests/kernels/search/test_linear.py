"""The order of the states and the linear solves, against dense NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from benchmarks import shapes
from hypothesis import given
from hypothesis import strategies as st

from revi.array_types import Floats, Int32s, Ints
from revi.kernels.backup.chain import Chain
from revi.kernels.runtime.entries import entry
from revi.kernels.runtime.team import new_meter
from revi.kernels.search.jacobi import Jacobi, step_twice
from revi.kernels.search.linear import solve_in_order
from revi.kernels.search.ordering import order_states

pytestmark = pytest.mark.xdist_group("search")
DISCOUNT = 0.99


@entry
def ordered(chain: Chain, order: Int32s) -> None:
    order_states(chain, order)


@entry
def solved(
    chain: Chain,
    order: Int32s,
    residual: Floats,
    step: Floats,
    sweeps: int,
    capacity: int,
    meter: Ints,
) -> float:
    return solve_in_order(
        chain, order, DISCOUNT, residual, step, 2.0, 1e-13, sweeps, capacity, meter
    )


@entry
def stepped(jacobi: Jacobi, chain: Chain, residual: Floats, step: Floats, meter: Ints) -> float:
    return step_twice(jacobi, chain, DISCOUNT, residual, step, False, meter)


def chain_of(matrix):
    rows = sp.csr_array(matrix)
    start = rows.indptr.astype(np.int64)
    return Chain(start, start[1:].copy(), rows.indices.astype(np.int32), rows.data.astype(float))


def order_of(matrix):
    order = np.full(matrix.shape[0], -1, np.int32)
    ordered(chain_of(matrix), order)
    return order


def bandwidth(matrix, order):
    rows, columns = sp.csr_array(matrix)[order][:, order].nonzero()
    return np.abs(rows - columns).max()


@st.composite
def chains(draw):
    """Return `(S, 2 S)` rows, whose second half ends the episode. Some states are terminal."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = draw(st.sampled_from([1, 2, 5, 12, 40]))
    matrix = rng.random((n, 2 * n)) * (rng.random((n, 2 * n)) < draw(st.sampled_from([0.05, 0.5])))
    matrix[:, n:] *= draw(st.booleans())
    return matrix / np.maximum(matrix.sum(1, keepdims=True), 1e-300), rng.normal(size=n)


@given(chains())
def test_every_state_is_ordered_once(problem):
    matrix, _ = problem
    assert sorted(order_of(matrix)) == list(range(len(matrix)))


@pytest.mark.parametrize(
    ("model", "widest"), [(shapes.queue(300, 0), 1), (shapes.lake(20, 0, holes=0), 2 * 20)]
)
def test_neighbours_are_brought_together_however_they_were_numbered(model, widest):
    P, R, _ = shapes.shuffled(model)
    matrix = P[:: R.shape[1]]
    assert bandwidth(matrix, order_of(matrix)) <= widest < bandwidth(matrix, np.arange(len(R))) / 5


def test_a_state_that_all_lead_to_goes_last():
    P, _, _ = shapes.forest(400, 0)
    assert order_of(P[::2])[-1] == 0


@pytest.mark.parametrize("capacity", [10**6, 0], ids=["elimination", "bicgstab"])
@given(chains())
def test_a_linear_solve_matches_numpy(capacity, problem):
    matrix, residual = problem
    n, step = residual.size, np.zeros(residual.size)
    left = solved(chain_of(matrix), order_of(matrix), residual, step, 10**5, capacity, new_meter())
    assert left <= 1e-13
    assert step == pytest.approx(
        np.linalg.solve(np.eye(n) - DISCOUNT * matrix[:, :n], residual), abs=1e-9
    )


def test_a_short_budget_reports_what_it_leaves():
    P, _, _ = shapes.torus(20, 0)
    matrix, residual, step = P[::4], np.random.default_rng(0).normal(size=400), np.zeros(400)
    left = solved(chain_of(matrix), order_of(matrix), residual, step, 20, 0, new_meter())
    true_left = np.abs(residual + DISCOUNT * matrix @ step - step).max() / 2
    assert 1e-13 < left / 30 < true_left < 3 * left


@given(chains(), st.sampled_from([1, 3]))
def test_jacobi_takes_two_plain_steps(problem, n_blocks):
    matrix, residual = problem
    n = residual.size
    step = np.r_[residual, np.zeros(n)]
    jacobi = Jacobi.of(2 * n, min(n_blocks, n))
    left = stepped(jacobi, chain_of(matrix), residual, step, new_meter())
    once = residual + DISCOUNT * matrix[:, :n] @ residual
    twice = residual + DISCOUNT * matrix[:, :n] @ once
    assert step[:n] == pytest.approx(twice, abs=1e-12)
    assert left == pytest.approx(np.ptp(twice - once), abs=1e-12)
