"""The loop of a solve: back up, prove, and let the search move the values.

The search is any NamedTuple with the two kernels below. It sees the residual and the frozen chain,
and answers with a step and some advice. It can make a solve slow, or make it give up. The bound
rests on the last backup, and on the ceilings that let it skip pairs, which only trusted code
updates (`solver_state.py`, `bands.py`).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from revi.array_types import Floats, Ints
from revi.kernels.backup.blocks import Backup, help_back_up, merge_reports
from revi.kernels.backup.chain import Chain
from revi.kernels.backup.moves import rank_destinations
from revi.kernels.backup.proof import Goal, Proof, prove
from revi.kernels.backup.rounding import drift_rounding
from revi.kernels.backup.solver_state import move_values, open_ceilings
from revi.kernels.runtime.compiling import by_class, inlined
from revi.kernels.runtime.team import post
from revi.kernels.runtime.vectors import add_constant, largest_size

_NEARLY_PROVABLE = 8  # A solve that stalls within this factor of its rounding has done all it can.


class Advice(NamedTuple):
    """What the search asks of the next round."""

    hold_until: float  # Look for a better policy only once its own gap is at most this.
    follows_first: bool  # Under a shared budget, measure that gap, which is costly.
    gives_up: bool


class Round(NamedTuple):
    """What the search is told."""

    number: int
    proof: Proof
    is_complete: bool  # Or else the policy was held, and the proof is for that policy alone.
    policy_gap: float  # The gap of the policy that the round began with.
    low: float  # The range of the residual.
    high: float
    work: int
    last_work: int  # That of the last pass over the states.
    changes: int
    residual: Floats  # The search may overwrite it.
    backed_up: Floats
    chain: Chain
    discount: float
    is_anchored: bool


class Result(NamedTuple):
    """How a solve ended."""

    error_bound: float
    provable: float  # A tolerance that doubles can meet on this model.
    rounds: int
    has_converged: bool  # Or it has stalled so near its rounding that no more can be done.


@by_class
def begin_search(search: Any) -> Advice:
    """Forget the last solve."""
    raise NotImplementedError


@by_class
def propose_step(search: Any, last: Round, meter: Ints) -> Advice:
    """Write what to add to the values in `search.step`."""
    raise NotImplementedError


@inlined
def solve_fixed_point(search: Any, backup: Backup, goal: Goal) -> Result:
    """Solve, starting from `backup.now.values`, where the answer is left."""
    ball, table, now, crew, scratch = backup
    job = crew.job[0]
    if now.optimises:
        open_ceilings(now, table)
    advice = begin_search(search)
    job.drift = 0.0
    rise = 0.0
    last_rounding = 0.0
    rounds = 0
    while True:
        rounds += 1
        job.magnitude = largest_size(now.values)
        job.drift += table.discount * rise
        job.drift += last_rounding + drift_rounding(job.drift, rise, job.magnitude)
        rank_destinations(ball.moves, now.values, table.discount)

        # Back up the policy. A saddle point does not depend on the last policy, so may do without.
        report = crew.reports[0]
        policy_gap = 0.0
        rounding = 0.0
        work = 0
        improves = now.optimises and now.is_mixed and not advice.follows_first
        if not improves:
            job.improves = False
            post(crew.board)
            help_back_up(backup)
            report = merge_reports(crew, scratch.meter, goal.is_anchored)
            policy_gap = report.high - report.low
            rounding = report.rounding
            work = report.work
            improves = now.optimises and (advice.gives_up or policy_gap <= advice.hold_until)
        if improves:
            job.improves = True
            post(crew.board)
            help_back_up(backup)
            report = merge_reports(crew, scratch.meter, goal.is_anchored)
            rounding += report.rounding + report.rival_rounding
            work += report.work

        low, high = report.low, report.high
        proof = prove(now.backed_up, low, high, job.magnitude, rounding, table.discount, goal)
        if not proof.gap < np.inf:
            return Result(np.inf, 0.0, rounds, False)
        is_complete = improves or not now.optimises
        has_converged = proof.gap <= proof.target
        if is_complete and (has_converged or advice.gives_up):
            add_constant(now.values, now.backed_up, proof.shift)
            is_near_rounding = proof.error_bound <= _NEARLY_PROVABLE * proof.provable
            has_converged = has_converged or is_near_rounding
            return Result(proof.error_bound, proof.provable, rounds, has_converged)

        last = Round(
            number=rounds,
            proof=proof,
            is_complete=is_complete,
            policy_gap=policy_gap,
            low=low,
            high=high,
            work=work,
            last_work=report.work,
            changes=report.changes,
            residual=now.residual,
            backed_up=now.backed_up,
            chain=now.chain,
            discount=table.discount,
            is_anchored=goal.is_anchored,
        )
        advice = propose_step(search, last, scratch.meter)
        rise = move_values(
            now.values, search.step, now.residual, now.bands, table.discount, goal.is_anchored
        )
        last_rounding = proof.rounding
