"""What each command says, in the parts that the formats take."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from revi.array_types import Floats
from revi.balls.base import Ball
from revi.io.files import Table
from revi.model.mdp import MDP
from revi.solution import Solution
from revi.statistics.coverage import coverage

_ROUNDING_MARGIN = 1.05  # Rounding to two digits must not print a bound below the proven one.


class Report(NamedTuple):
    """One result."""

    heading: list[str]
    columns: Table  # For a table and CSV.
    fields: dict[str, object]  # For JSON.


def of_solution(
    solution: Solution, interval: tuple[Floats, Floats] | None, confidence: float
) -> Report:
    """Return the report of a solution. Only one of a sampled model has an `interval`."""
    mdp = solution.model
    ball = _name_of(solution.ball)
    limits = {} if interval is None else dict(zip(("low", "high"), interval))
    if solution.error_bound < math.inf:
        bound = solution.error_bound
        proven = f"values are within {_ROUNDING_MARGIN * bound:.2g} of this model's"
    else:
        bound = None
        proven = "no error bound is proven"
    heading = [f"{mdp}, with {ball}", f"Start value {solution.start_value:.10g} ({proven})"]
    fields: dict[str, object] = {
        "ball": ball,
        "discount": mdp.discount,
        "start_value": solution.start_value,
        "error_bound": bound,
        "states": list(mdp.state_names),
        "values": solution.values,
        "policy": _policy_by_name(solution),
        **limits,
    }
    if interval is not None:
        covered = coverage(mdp, confidence)
        heading.append(f"low and high are a {100 * confidence:g}% interval for each true value.")
        heading.append(str(covered))
        fields["confidence"] = confidence
        fields["unseen_mass"] = covered.unseen_mass.max()
    return Report(heading, _rows(solution, {"value": solution.values, **limits}), fields)


def of_tradeoff(mdp: MDP, ball: Ball, columns: dict[str, Floats]) -> Report:
    """Return the report of what `revi.tradeoff` gave."""
    name = str(ball).replace(f"({ball.radius:.12g}", "(radius", 1)
    heading = [
        f"{mdp}, with {name}",
        "Start values of each radius's robust policy and of the plain one, on the model and in "
        "the worst case",
    ]
    return Report(heading, columns, {"ball": name, **columns})


def of_plan(mdp: MDP, ball: Ball | None, epsilon: float, delta: float, samples: int) -> Report:
    """Return the report of a number of samples, beside what the paper's theorem asks for."""
    from theory.bounds import samples_for_model  # Late, since no other command needs `theory`.

    name = _name_of(ball)
    heading = [
        f"{mdp}, with {name}",
        f"Samples for each pair, for an error of at most {epsilon:g} with probability "
        f"{1 - delta:g}",
    ]
    if mdp.counts is not None:
        heading.append(f"The plan takes this estimate as true. {coverage(mdp)}")
    try:
        log_samples, note = samples_for_model(mdp, ball, epsilon=epsilon, delta=delta)
        exponent = log_samples / math.log(10)  # The number itself may overflow a double.
        theorem = f"{10 ** (exponent % 1):.2f}e+{math.floor(exponent):02}"
    except ValueError as error:
        note = f"No theorem applies. {error}"
        exponent = None
        theorem = "none"
    fields: dict[str, object] = {
        "ball": name,
        "epsilon": epsilon,
        "delta": delta,
        "samples": samples,
        "log10_theorem_samples": exponent,
    }
    return Report([*heading, note], {"samples": [samples], "theorem_samples": [theorem]}, fields)


def _name_of(ball: Ball | None) -> str:
    return "no ball" if ball is None else str(ball)


def _rows(solution: Solution, by_state: dict[str, Floats]) -> Table:
    """Return a row for each state or, for a mixed policy, for each action that it takes."""
    states, actions = solution.model.outcomes.names
    policy = solution.policy
    is_mixed = policy.ndim == 2
    if is_mixed:
        state, action = np.nonzero(policy)
    else:
        state = np.arange(len(states))
        action = policy
    columns: Table = {
        "state": [states[i] for i in state.tolist()],
        "action": [actions[i] for i in action.tolist()],
    }
    if is_mixed:
        columns["probability"] = policy[state, action]
    return columns | {header: numbers[state] for header, numbers in by_state.items()}


def _policy_by_name(solution: Solution) -> list[object]:
    """Return each state's action or, for a mixed policy, a dict of its probabilities."""
    actions = solution.model.action_names
    if solution.policy.ndim == 1:
        return [actions[action] for action in solution.policy.tolist()]
    return [
        {str(actions[action]): row[action] for action in np.flatnonzero(row).tolist()}
        for row in solution.policy
    ]
