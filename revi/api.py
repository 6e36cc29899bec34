"""The public calls. Each checks its arguments once, and builds a `Problem`."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from revi import checks, learning
from revi.array_types import FloatRows, Floats, Seed
from revi.balls.base import Ball
from revi.balls.nominal import checked_ball
from revi.kernels.backup.proof import DEFAULT_TOL
from revi.model import estimates
from revi.model.mdp import MDP, checked_model
from revi.model.simulator import Simulator
from revi.objectives.base import METHODS, Effort
from revi.outcomes.arguments import check_order, labels_of
from revi.problem import Problem, objective_of
from revi.solution import Solution
from revi.statistics import sample_sizes
from revi.statistics.trials import Runner, Trials


def solve(
    mdp: MDP,
    ball: Ball | None = None,
    *,
    tol: float | None = None,
    horizon: int | None = None,
    threads: int | None = None,
    method: str = "auto",
) -> Solution:
    """Return the best policy against the worst model in the ball, with a proven error bound.

    The values solve ``V(s) = max over a of min over q of q @ (reward + discount * V)``.

    Parameters
    ----------
    ball : ball, optional
        Without one, this is the ordinary problem.
    tol : float, optional
        The largest `error_bound` to accept. The policy loses at most twice that bound. By default,
        1e-6 times the smaller of 1 and the largest absolute value, or what doubles can prove.
        At discount 1 with no horizon it does not apply, and the bound is `inf`.
    horizon : int, optional
        Plan for this many steps. `policy[0]` then acts first.
    threads : int, optional
        By default a large model uses every core. The result does not depend on it.
    method : {"auto", "value_iteration", "policy_iteration"}
        The last two are the textbook methods, with the same stopping rule and bound.

    Examples
    --------
    >>> import revi
    >>> lake = revi.MDP.from_gymnasium("FrozenLake8x8-v1", discount=0.99)
    >>> round(solve(lake, revi.TV(0.1, support="nominal")).start_value, 6)
    0.065396
    """
    problem = _problem(mdp, ball, horizon)
    return Solution(problem, problem.solve(_effort(tol, threads, method)))


def evaluate(
    mdp: MDP,
    policy: ArrayLike,
    ball: Ball | None = None,
    *,
    tol: float | None = None,
    horizon: int | None = None,
    threads: int | None = None,
) -> Solution:
    """Return a policy's values against the worst model in the ball.

    Parameters
    ----------
    policy : array_like
        `(S,)` actions, or `(S, A)` probabilities. With a `horizon`, also one of those for each
        step. Where a shape could be either, integers are actions and floats are probabilities.
    ball, tol, horizon, threads
        As in `solve`.
    """
    problem = _problem(mdp, ball, horizon)
    effort = _effort(tol, threads)
    problem = problem.with_policy(problem.objective.checked_policy(mdp, policy))
    return Solution(problem, problem.solve(effort))


def bellman(mdp: MDP, ball: Ball | None, values: ArrayLike) -> FloatRows:
    """Return one robust backup of `values`.

    ``Q(s, a) = min over q in the ball of q @ (reward + discount * values[successor])``

    Parameters
    ----------
    values : array_like, shape (S,)
        A terminal state counts as 0, whatever is given for it.

    Returns
    -------
    ndarray, shape (S, A)
        `-inf` where an action is not available.
    """
    problem = _problem(mdp, ball)
    return problem.bellman().q_values(_checked_values(mdp, "values", values))


def value_iteration(
    mdp: MDP,
    ball: Ball | None = None,
    *,
    iterations: int,
    trace: bool = False,
    start: ArrayLike | None = None,
    in_place: bool = False,
) -> Solution:
    """Run robust value iteration: the paper's Algorithm 1, on this model.

    From ``Q_0 = 0``, take ``Q_(k+1) = bellman(mdp, ball, V_k)`` with ``V_k = max over a of Q_k``,
    exactly `iterations` times. The policy is greedy for the last Q.

    Parameters
    ----------
    trace : bool
        Keep every `V_k`, as ``.trace[k]``.
    start : array_like, shape (S,), optional
        `V_0`, in place of zeros.
    in_place : bool
        Let each state see the new values of the states before it (Gauss-Seidel).
    """
    problem = _problem(mdp, ball)
    iterations = checks.whole("iterations", iterations)
    values = np.zeros(mdp.n_states) if start is None else _checked_values(mdp, "start", start)
    operator = problem.bellman()
    if iterations:
        options = {"in_place": bool(in_place), "keeps_trace": bool(trace)}
        sweeps = operator.sweep(values, iterations=iterations, policy=None, **options)
    else:
        first = values[None].copy() if trace else None
        sweeps = operator.zeros()._replace(values=values, previous=values, trace=first)
    return Solution(problem, problem.after_sweeps(sweeps, iterations), sweeps)


def tradeoff(
    mdp: MDP, ball: Ball, radii: ArrayLike, *, tol: float | None = None
) -> dict[str, Floats]:
    """Return what robustness costs and buys, for `ball` at each of the radii.

    Returns
    -------
    dict of columns
        `radius`; the start value of that radius's robust policy on the model itself
        (`robust_nominal`) and in its worst case (`robust_worst`); the same for the non-robust
        policy (`plain_nominal`, `plain_worst`); what the robust policy gives up on the model
        (`cost`), and what it gains in the worst case (`gain`).
    """
    sizes = checks.finite("radii", radii).ravel()
    if ball is None or not sizes.size:
        raise ValueError("A trade-off needs a ball, and at least one radius.")
    balls = [checked_ball(ball).with_radius(size) for size in sizes]
    plain = solve(mdp, tol=tol)
    columns = defaultdict(list)
    for sized in balls:
        robust = solve(mdp, sized, tol=tol)
        robust_nominal = evaluate(mdp, robust.policy, tol=tol)
        plain_worst = evaluate(mdp, plain.policy, sized, tol=tol)
        columns["robust_nominal"].append(robust_nominal.start_value)
        columns["robust_worst"].append(robust.start_value)
        columns["plain_nominal"].append(plain.start_value)
        columns["plain_worst"].append(plain_worst.start_value)
        columns["cost"].append(_lead(plain, robust_nominal))
        columns["gain"].append(_lead(robust, plain_worst))
    return {"radius": sizes, **{name: np.array(column) for name, column in columns.items()}}


def estimate(model: MDP | Simulator, n_samples: int, *, seed: Seed = None) -> MDP:
    """Return the empirical model, from `n_samples` draws for each pair.

    From a known model only the probabilities are estimated, at a cost that hardly grows with
    `n_samples`, up to 1e15. Its rewards, terminal states and ends are kept.
    """
    if not isinstance(model, Simulator):
        checked_model(model)
    return estimates.estimate(model, _checked_samples(n_samples), checks.seed_sequence(seed))


def learn(
    model: MDP | Simulator,
    ball: Ball | None = None,
    *,
    n_samples: int,
    iterations: int | None = None,
    tol: float | None = None,
    seed: Seed = None,
) -> Solution:
    """Run REVI: draw from the model, centre the balls on what was drawn, and plan against them.

    Parameters
    ----------
    n_samples : int
        The paper's N: successors drawn for each pair.
    iterations : int, optional
        The paper's K. Without it, the estimated model is solved to `tol`.
    seed : int, SeedSequence or Generator, optional

    Returns
    -------
    Solution
        Its `model` is the estimate, and its `interval()` gives error bars.
    """
    centred = _learnable_ball(model, ball)
    iterations = _checked_iterations(iterations, tol)
    effort = _effort(tol, None)
    n_samples = _checked_samples(n_samples)
    objective = objective_of(model.discount)
    root = checks.seed_sequence(seed)
    learned = learning.learn(model, centred, objective, n_samples, iterations, effort, root)
    return Solution(learned.problem, learned.answer, learned.sweeps)


def replicate(
    model: MDP | Simulator,
    ball: Ball | None = None,
    *,
    n_samples: int,
    trials: int,
    iterations: int | None = None,
    tol: float | None = None,
    seed: Seed = None,
    threads: int | None = None,
) -> Trials:
    """Run `learn` many times, independently, and judge each run against the true model.

    The arguments are those of `learn`. A seed gives the same result on any number of `threads`.
    """
    centred = _learnable_ball(model, ball)
    iterations = _checked_iterations(iterations, tol)
    n_samples = _checked_samples(n_samples)
    trials = checks.whole("trials", trials, 1)
    root = checks.seed_sequence(seed)
    runner = Runner(model, centred, objective_of(model.discount), iterations, _effort(tol, threads))
    return runner.run(n_samples, trials, root, judges=True)


def plan_samples(
    model: MDP | Simulator,
    ball: Ball | None = None,
    *,
    epsilon: float,
    delta: float,
    seed: Seed = None,
    pilot: int = 2000,
) -> int:
    """Return the samples for each pair at which ``max abs(V_hat - V*) <= epsilon``.

    That holds with probability ``1 - delta``, and is measured: trials of `learn` at that size fail
    less often than `delta`, by two standard errors, and at a tenth fewer samples they do not.

    Parameters
    ----------
    model : MDP or Simulator
        An estimate, such as a log's, is taken as true.
    delta : float
        At least 1e-4.
    pilot : int
        Draws for each pair of a simulator. The plan cannot allow for an outcome that they miss.
    """
    epsilon = checks.positive("epsilon", epsilon)
    delta = checks.fraction("delta", delta)
    if delta < sample_sizes.LEAST_DELTA:
        raise ValueError(
            f"delta is {delta:g}, and trials can check one down to {sample_sizes.LEAST_DELTA:g}. "
            "Ask for that."
        )
    root = checks.seed_sequence(seed)
    if getattr(model, "counts", None) is None:
        _learnable_ball(model, ball)
    if isinstance(model, Simulator):
        pilot = checks.whole("pilot", pilot, 1)
        model = estimate(model, pilot, seed=checks.child_seed(root, 0))
    return sample_sizes.plan_samples(_problem(model, ball), epsilon, delta, root)


def _problem(mdp: MDP, ball: Ball | None, horizon: int | None = None) -> Problem:
    checked_model(mdp)
    if horizon is not None:
        horizon = checks.whole("horizon", horizon, 1)
    return Problem(mdp, checked_ball(ball), objective_of(mdp.discount, horizon))


def _effort(tol: float | None, threads: int | None, method: str = "auto") -> Effort:
    return Effort(
        tol=DEFAULT_TOL if tol is None else checks.positive("tol", tol),
        threads=checks.threads(threads),
        method=checks.one_of("method", method, METHODS),
    )


def _checked_values(mdp: MDP, name: str, values: ArrayLike) -> Floats:
    check_order(name, labels_of(values), mdp.outcomes.names)
    checked = checks.finite(name, values, (mdp.n_states,))
    checked[mdp.terminal] = 0.0
    return checked


def _checked_samples(n_samples: int) -> int:
    return checks.whole("n_samples", n_samples, 1, estimates.MOST_SAMPLES)


def _checked_iterations(iterations: int | None, tol: float | None) -> int | None:
    if iterations is None:
        return None
    if tol is not None:
        raise ValueError("Give iterations, for a fixed number of sweeps, or tol, but not both.")
    return checks.whole("iterations", iterations)


def _learnable_ball(model: MDP | Simulator, ball: Ball | None) -> Ball:
    """Refuse what cannot be learned, before anything is drawn."""
    if not isinstance(model, Simulator) and checked_model(model).outcomes.origin == "log":
        raise ValueError(
            "This model comes from a log, so it is a sample already, and drawing from it would "
            "only add noise. Use revi.solve(mdp, ball), and that solution's interval() for error "
            "bars."
        )
    checked = checked_ball(ball)
    if not checked.is_centred:
        raise ValueError(
            f"{ball} does not depend on the probabilities, so there is nothing to learn. Use "
            "revi.solve."
        )
    checked.check_shape(model.n_states, model.n_actions)
    return checked


def _lead(best: Solution, other: Solution) -> float:
    """Return how far ahead the best policy starts: 0 if it is the same policy."""
    if np.array_equal(best.policy, other.policy):
        return 0.0
    return max(best.start_value - other.start_value, 0.0)
