"""Plots for your own models. Each draws on the given axes, or on new ones, and returns them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from revi.array_types import Floats, Ints
from revi.io.files import replacing
from revi.solution import Solution

# Okabe and Ito's colours. Each comes with its own marker and dashes, so it survives greyscale.
STYLES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker, "linestyle": dashes, "markersize": 4.5, "linewidth": 1.4}
    for colour, marker, dashes in [
        ("#000000", "o", "-"), ("#D55E00", "s", "--"), ("#0072B2", "^", "-."),
        ("#009E73", "D", ":"), ("#CC79A7", "v", (0, (5, 1))),
        ("#E69F00", "P", (0, (3, 1, 1, 1, 1, 1))), ("#56B4E9", "X", (0, (1, 3))),
    ]
]  # fmt: skip
LAKE_MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))  # FrozenLake's actions, as (down, right).
_MOST_MARKERS = 30


def curve(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    *,
    label: str = "",
    style: int = 0,
) -> Axes:
    """Draw a line in the `style`-th of `STYLES`, with a band if `low` and `high` are given."""
    look = STYLES[style % len(STYLES)]
    n_points = np.size(x)
    marker_gap = n_points // 12 if n_points > _MOST_MARKERS else 1
    ax.plot(x, y, label=plain(label), markevery=marker_gap, **look)
    if low is not None and high is not None:
        ax.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
    ax.grid(alpha=0.25)
    return ax


def values(
    solution: Solution,
    ax: Axes | None = None,
    *,
    interval: tuple[ArrayLike, ArrayLike] | None = None,
    label: str = "",
    style: int = 0,
) -> Axes:
    """Plot each state's value, with the band `interval=(low, high)` if one is given."""
    ax = axes(ax)
    states = np.arange(solution.model.n_states)
    low, high = (None, None) if interval is None else interval
    curve(ax, states, solution.values, low, high, label=label, style=style)
    _name_ticks(ax.xaxis, solution.model.state_names)
    ax.set(xlabel="state", ylabel="value", title=_title(solution))
    return ax


def policy(solution: Solution, ax: Axes | None = None, *, label: str = "", style: int = 0) -> Axes:
    """Plot the actions in each state that goes on. A marker's area is the action's probability."""
    ax = axes(ax)
    mdp = solution.model
    look = STYLES[style % len(STYLES)]
    state, action, weight = _choices(solution)
    size = 36 if mdp.n_states <= _MOST_MARKERS else 12
    ax.scatter(
        state, action, size * weight, color=look["color"], marker=look["marker"], label=plain(label)
    )
    _name_ticks(ax.xaxis, mdp.state_names)
    _name_ticks(ax.yaxis, mdp.action_names)
    ax.set(
        xlabel="state", ylabel="action", title=_title(solution), ylim=(-0.5, mdp.n_actions - 0.5)
    )
    ax.grid(alpha=0.25)
    return ax


def grid(
    solution: Solution,
    shape: tuple[int, int],
    ax: Axes | None = None,
    *,
    moves: Sequence[tuple[int, int]] = LAKE_MOVES,
) -> Axes:
    """Plot a grid world's values as colours and its policy as arrows.

    States fill `shape` row by row, and terminal ones are grey. `moves` has each action's
    (down, right).
    """
    mdp = solution.model
    if shape[0] * shape[1] != mdp.n_states or len(moves) != mdp.n_actions:
        raise ValueError(
            f"A {shape} grid with {len(moves)} moves does not fit {mdp}. Mend shape or moves."
        )
    is_terminal = np.isin(np.arange(mdp.n_states), mdp.terminal)
    heights = np.where(is_terminal, np.nan, solution.values).reshape(shape)
    state, action, weight = _choices(solution)
    arrows = np.asarray(moves)[action] * weight[:, None]
    ax = arrow_map(axes(ax), heights, state, arrows)
    ax.set_title(_title(solution))
    return ax


def arrow_map(
    ax: Axes, heights: Floats, cells: Ints, moves: Floats, limits: tuple[float, float] | None = None
) -> Axes:
    """Draw `heights` as colours, grey where NaN, with a (down, right) arrow in each of `cells`."""
    ax.set(facecolor="0.55", xticks=[], yticks=[])
    image = ax.imshow(heights, cmap="YlGnBu", clim=limits)
    ax.figure.colorbar(image, ax=ax, label="value", shrink=0.85)
    row, column = np.divmod(cells, heights.shape[1])
    is_dark = np.asarray(image.norm(heights[row, column])) > 0.55
    colours = np.where(is_dark, "white", "black")
    arrows: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1.6, "pivot": "middle"}
    ax.quiver(column, row, moves[:, 1], moves[:, 0], color=colours, **arrows)
    return ax


def tradeoff(columns: Mapping[str, Floats], ax: Axes | None = None) -> Axes:
    """Plot the result of `revi.tradeoff`."""
    ax = axes(ax)
    labels = {
        "plain_nominal": "non-robust policy, on the model",
        "robust_nominal": "robust policy, on the model",
        "robust_worst": "robust policy, worst case",
        "plain_worst": "non-robust policy, worst case",
    }
    order = np.argsort(columns["radius"])
    for style, (name, label) in enumerate(labels.items()):
        curve(ax, columns["radius"][order], columns[name][order], label=label, style=style)
    ax.set(xlabel="radius", ylabel="start value")
    ax.legend()
    return ax


def new_figure(width: float, height: float) -> Figure:
    """Return a figure of this size in inches, which needs no screen."""
    return Figure((width, height), layout="constrained")


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Save a figure whole or not at all."""
    with replacing(path) as draft:
        # With no date in it, the same figure is the same file.
        metadata = {"CreationDate": None} if draft.suffix == ".pdf" else None
        figure.savefig(draft, dpi=120, metadata=metadata)


def save_both(figure: Figure, stem: str | os.PathLike[str]) -> None:
    """Save a figure as PNG and as PDF."""
    for suffix in ("png", "pdf"):
        save(figure, f"{stem}.{suffix}")


def plain(text: object) -> str:
    """Return text that Matplotlib shows as it is, and keeps in a legend."""
    escaped = str(text).replace("$", r"\$")
    if escaped.startswith("_"):  # A legend would leave it out, so a zero-width space goes first.
        return f"\u200b{escaped}"
    return escaped


def axes(ax: Axes | None = None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def _title(solution: Solution) -> str:
    return plain(solution.ball or "no ball")


def _choices(solution: Solution) -> tuple[Ints, Ints, Floats]:
    """Return the state, action and probability of each choice of the first step."""
    weights = solution.first_policy
    if weights.ndim == 1:  # One action for each state.
        weights = weights[:, None] == np.arange(solution.model.n_actions)
    state, action = np.nonzero(weights * solution.model.available)
    return state, action, weights[state, action].astype(float)


def _name_ticks(axis: Axis, names: Sequence[object]) -> None:
    def name_at(tick: float, position: int) -> str:
        if 0 <= tick < len(names):
            return plain(str(names[int(tick)])[:24])
        return ""

    axis.set_major_locator(MaxNLocator(min(len(names) + 1, 12), integer=True, min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(name_at))
    has_long_names = any(len(str(name)) > 5 for name in names[:50])
    if has_long_names and isinstance(axis, XAxis):
        axis.set_tick_params(rotation=60)
