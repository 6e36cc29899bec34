"""Plots for your own models. Each draws on the given axes, or on new ones, and returns them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from revi.io.files import replacing

if TYPE_CHECKING:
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
    ax: Axes, x: Any, y: Any, low: Any = None, high: Any = None, *, label: str = "", style: int = 0
) -> Axes:
    """Draw a line in the `style`-th of `STYLES`, with a band if `low` and `high` are given."""
    look = STYLES[style % len(STYLES)]
    ax.plot(
        x,
        y,
        label=plain(label),
        markevery=max(1, len(x) // 12) if len(x) > _MOST_MARKERS else 1,
        **look,
    )
    if low is not None:
        ax.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
    ax.grid(alpha=0.25)
    return ax


def values(
    solution: Solution,
    ax: Axes | None = None,
    *,
    interval: Any = None,
    label: str = "",
    style: int = 0,
) -> Axes:
    """Plot each state's value, with the band `interval=(low, high)` if one is given."""
    ax, states = axes(ax), np.arange(solution.model.n_states)
    curve(ax, states, solution.values, *(interval or ()), label=label, style=style)
    _name_ticks(ax.xaxis, solution.model.state_names)
    ax.set(xlabel="state", ylabel="value", title=_title(solution))
    return ax


def policy(solution: Solution, ax: Axes | None = None, *, label: str = "", style: int = 0) -> Axes:
    """Plot the actions in each state that goes on. A marker's area is the action's probability."""
    ax, mdp, look = axes(ax), solution.model, STYLES[style % len(STYLES)]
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
    shown = np.where(
        np.isin(np.arange(mdp.n_states), mdp.terminal), np.nan, solution.values
    ).reshape(shape)
    state, action, weight = _choices(solution)
    ax = arrow_map(axes(ax), shown, state, np.asarray(moves)[action] * weight[:, None])
    ax.set_title(_title(solution))
    return ax


def arrow_map(ax: Axes, heights: Any, cells: Any, moves: Any, limits: Any = None) -> Axes:
    """Draw `heights` as colours, grey where NaN, with a (down, right) arrow in each of `cells`."""
    ax.set(facecolor="0.55", xticks=[], yticks=[])
    image = ax.imshow(heights, cmap="YlGnBu", clim=limits)
    ax.figure.colorbar(image, ax=ax, label="value", shrink=0.85)
    row, column = np.divmod(cells, heights.shape[1])
    colours = np.where(np.asarray(image.norm(heights[row, column])) > 0.55, "white", "black")
    arrows: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1.6, "pivot": "middle"}
    ax.quiver(column, row, moves[:, 1], moves[:, 0], color=colours, **arrows)
    return ax


def tradeoff(columns: Mapping[str, Any], ax: Axes | None = None) -> Axes:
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
    with replacing(path) as draft:  # With no date in it, the same figure is the same file.
        figure.savefig(
            draft, dpi=120, metadata={"CreationDate": None} if draft.suffix == ".pdf" else None
        )


def save_both(figure: Figure, stem: str | os.PathLike[str]) -> None:
    """Save a figure as PNG and as PDF."""
    for suffix in ("png", "pdf"):
        save(figure, f"{stem}.{suffix}")


def plain(text: Any) -> str:
    """Return text that Matplotlib shows as it is, and keeps in a legend."""
    escaped = str(text).replace("$", r"\$")
    return f"\u200b{escaped}" if escaped.startswith("_") else escaped


def axes(ax: Axes | None = None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def _title(solution: Solution) -> str:
    return plain(solution.ball or "no ball")


def _choices(solution: Solution) -> tuple[Any, Any, Any]:
    """Return the state, action and probability of each choice of the first step."""
    chosen = solution.first_policy
    weights = chosen if chosen.ndim == 2 else chosen[:, None] == np.arange(solution.model.n_actions)
    state, action = np.nonzero(weights * solution.model.available)
    return state, action, weights[state, action].astype(float)


def _name_ticks(axis: Any, names: Sequence[Any]) -> None:
    axis.set_major_locator(MaxNLocator(min(len(names) + 1, 12), integer=True, min_n_ticks=1))
    axis.set_major_formatter(
        FuncFormatter(lambda at, _: plain(str(names[int(at)])[:24]) if 0 <= at < len(names) else "")
    )
    if axis.axis_name == "x" and max(len(str(name)) for name in names[:50]) > 5:
        axis.set_tick_params(rotation=60)
