"""The default search: inexact Newton steps on the Bellman equation.

With the policy and its worst-case rows frozen, the equation is linear. Its solution, less the
values, is the `x` with `x = residual + discount * chain @ x`. Each step finds that roughly.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from revi.array_types import Floats, Int32s, Ints
from revi.kernels import tuning
from revi.kernels.backup.blocks import Backup, help_back_up
from revi.kernels.backup.fixed_point import (
    Advice,
    Round,
    begin_search,
    propose_step,
    solve_fixed_point,
)
from revi.kernels.backup.proof import Goal
from revi.kernels.backup.rows import Table, padded_values
from revi.kernels.runtime.compiling import implements, inlined
from revi.kernels.runtime.entries import entry
from revi.kernels.runtime.signatures import Records, new_records
from revi.kernels.runtime.team import is_cancelled, work_done
from revi.kernels.runtime.vectors import add_constant, nearest_zero
from revi.kernels.search import pacing
from revi.kernels.search.jacobi import Jacobi, help_step, step_twice
from revi.kernels.search.linear import solve_in_order
from revi.kernels.search.ordering import order_states
from revi.kernels.search.pacing import Pace


class Newton(NamedTuple):
    """The search's arrays."""

    only_sweeps: bool  # Take the residual for the step, which is value iteration.
    capacity: int  # How many numbers an elimination may hold.
    step: Floats
    order: Int32s
    jacobi: Jacobi
    pace: Records[Pace]

    @classmethod
    def of(cls, table: Table, n_blocks: int, only_sweeps: bool = False) -> Newton:
        """Return a search for this model."""
        step = padded_values(table)
        return cls(
            only_sweeps=only_sweeps,
            capacity=max(int(table.start[-1]), tuning.ELIMINATION_MEMORY),
            step=step,
            order=np.empty(table.n_states, np.int32),
            jacobi=Jacobi.of(step.size, n_blocks),
            pace=new_records(Pace),
        )


@entry
def solve(
    search: Newton, backup: Backup, goal: Goal, leads: bool
) -> tuple[float, float, int, bool]:
    """Return the fields of a `Result`. On another thread, help until there is a lull."""
    if leads:
        result = solve_fixed_point(search, backup, goal)
        return result.error_bound, result.provable, result.rounds, result.has_converged
    now = backup.now
    meter = backup.scratch.meter
    discount = backup.table.discount
    idle = 0
    while idle < tuning.IDLE_POLLS and not is_cancelled(meter):
        backed_up = help_back_up(backup)
        stepped = help_step(search.jacobi, now.chain, discount, now.residual, search.step, meter)
        idle = 0 if backed_up or stepped else idle + 1
    return 0.0, 0.0, 0, False


@implements(begin_search, Newton)
def _begin(search: Newton) -> Advice:
    pacing.begin(search.pace[0])
    return Advice(np.inf if search.only_sweeps else 0.0, follows_first=False, gives_up=False)


@implements(propose_step, Newton)
def _propose_step(search: Newton, last: Round, meter: Ints) -> Advice:
    pace = search.pace[0]
    pace.work += pacing.in_sweeps(last.work, last)
    if last.is_complete:
        pacing.note_progress(pace, last, 1.0 if search.only_sweeps else tuning.PROGRESS)
    pacing.plan_holding(pace, last)
    gives_up = pacing.is_stuck(pace)

    # A constant in the residual would only add a constant to the step.
    add_constant(last.residual, last.residual, -nearest_zero(last.low, last.high))
    add_constant(search.step, last.residual, 0.0)
    if search.only_sweeps:
        return Advice(np.inf, follows_first=False, gives_up=gives_up)
    if last.proof.gap > 0.0 and not gives_up:
        _solve_linear(search, last, meter)
    return Advice(pace.hold_until, follows_first=pace.stalls > 0, gives_up=gives_up)


@inlined
def _solve_linear(search: Newton, last: Round, meter: Ints) -> None:
    """Take Jacobi steps, which threads can share, for as long as they make good progress."""
    pace = search.pace[0]
    gap = last.proof.gap
    chain, discount, residual = last.chain, last.discount, last.residual
    accuracy = pacing.plan_step(pace, gap, last.proof.target)
    is_slow = residual.size <= tuning.TINY or pacing.has_order(pace)
    pace.left = gap
    n_steps = 0
    while pace.left > accuracy and not is_slow:
        left = step_twice(
            search.jacobi, chain, discount, residual, search.step, last.is_anchored, meter
        )
        n_steps += 2
        is_slow = n_steps >= tuning.JACOBI_TRIAL and left > max(
            accuracy, tuning.SLOW_JACOBI * pace.left
        )
        pace.left = left
    pace.work += n_steps
    if not is_slow:
        return

    if pacing.renews_order(pace, residual.size):
        order_states(chain, search.order)
    work_before = work_done(meter)
    pace.left = gap * solve_in_order(
        chain,
        search.order,
        discount,
        residual,
        search.step,
        gap,
        accuracy / gap,
        pace.sweeps,
        search.capacity,
        meter,
    )
    pace.work += pacing.in_sweeps(work_done(meter) - work_before, last)
