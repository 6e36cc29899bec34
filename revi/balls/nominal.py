"""No ball: the non-robust problem, through the same kernels."""

from __future__ import annotations

from revi.array_types import Floats
from revi.balls.base import Ball
from revi.binding import BoundBall
from revi.kernels.backup.balls import BallArrays
from revi.kernels.backup.duals.nominal import NominalArrays
from revi.outcomes.validation import Outcomes


class Nominal(Ball):
    """The ball that holds `p` alone. Public calls spell it `None`."""

    def __init__(self) -> None:
        super().__init__(0.0)

    def __repr__(self) -> str:
        return "no ball"

    def _bind(self, outcomes: Outcomes, radius: Floats) -> BoundBall:
        return BoundBall(outcomes, BallArrays(radius), NominalArrays)


NOMINAL = Nominal()


def checked_ball(ball: Ball | None) -> Ball:
    """Return the ball that an argument stands for."""
    if ball is None:
        return NOMINAL
    if isinstance(ball, type) and issubclass(ball, Ball):
        raise TypeError(
            f"ball is the class {ball.__name__}. Give it a radius: {ball.__name__}(0.1)."
        )
    if callable(ball):
        raise TypeError(f"ball is the function {ball!r}. Pass revi.define_ball(function)(radius).")
    if not isinstance(ball, Ball):
        raise TypeError(f"ball must be None or a ball such as revi.TV(0.1), not {ball!r}.")
    return ball.pinned()
