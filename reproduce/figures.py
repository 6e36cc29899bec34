"""The pictures. Each is drawn from rows of a CSV file, and computes nothing."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from reproduce.bands import Columns
from reproduce.comparison import Comparison
from reproduce.paper import PAPER_BEST_RADIUS
from reproduce.protocols import BALL_NAMES, CURVE_SAMPLES, TASKS, Task
from revi import plots
from revi.studies import Rows, grouped, matching

Row = dict[str, Any]  # One row of a CSV file, with text and numbers.

_WINS_LABEL = "share of games won"
_SAMPLES_LABEL = "samples for each pair, N"
_FINAL_ERROR_LABEL = r"final $\max|V - V^*|$"
_LAKE_SIDE = 8


def _draw_band(ax: Axes, line: Columns, label: str, style: int) -> None:
    plots.curve(ax, line["x"], line["y"], line["low"], line["high"], label=label, style=style)


def _error_bars(line: Columns) -> list[NDArray]:
    """Return how far the band reaches below the line, and above it."""
    return [np.abs(line["y"] - line["low"]), np.abs(line["high"] - line["y"])]


def _color(style: int) -> str:
    return plots.STYLES[style]["color"]


def _markers_only(style: int, **changes: float) -> dict[str, Any]:
    """Return Matplotlib's options for a style's markers, with no line between them."""
    return {**plots.STYLES[style], "linestyle": "", **changes}


# The paper's Figures 1 and 2.


def paper_figure(results: Rows, settings: Rows) -> Figure:
    """The paper's layout: convergence for each ball, then robustness for each ball.

    `settings` has a row for each ball.
    """
    n_balls = len(settings)
    if n_balls == 2:  # The paper's single row of four.
        n_rows, n_columns = 1, 4
    else:
        n_rows, n_columns = 2, n_balls
    figure = plots.new_figure(3.7 * n_columns, 0.9 + 3.5 * n_rows)
    error_axes, game_axes = figure.subplots(n_rows, n_columns).reshape(2, n_balls)
    figure.suptitle(_protocol_title(settings[0]), fontsize=10.5)
    for ball, error_ax, game_ax in zip(settings, error_axes, game_axes):
        rows = matching(results, set=ball["set"])
        _convergence_panel(error_ax, rows, ball)
        _robustness_panel(game_ax, rows, ball)
    return figure


def _protocol_title(ball: Row) -> str:
    """Return what is the same for every ball of the figure."""
    task = TASKS[ball["environment"]]
    title = (
        f"{task.title}, {ball['protocol']} protocol: {ball['description']}.\n"
        f"Lines and bands: {ball['band']} of {ball['seeds']:.0f} seeds. Win ratios are exact."
    )
    if ball["protocol"] == "tuned":
        title += (
            "\nRadii are selected on these test games. The non-robust policy is not tuned: "
            "another discount gives it about as much."
        )
    return title


def _ball_title(ball: Row) -> str:
    title = f"{BALL_NAMES[ball['set']]}, radius {ball['radius']:g}"
    if ball["set"] != "tv":
        return title
    if ball["support"] == "all":
        return f"{title}, all states"
    return f"{title}, {ball['support']} support"


def _convergence_panel(sweep_ax: Axes, rows: Rows, ball: Row) -> None:
    """Draw two curves on their own axes: k at the bottom left, and N at the top right."""
    lines = grouped(rows, "panel", "series")
    same_place = sweep_ax.get_subplotspec()
    assert same_place is not None
    samples_ax = sweep_ax.figure.add_subplot(same_place, frame_on=False, xscale="log")
    samples_ax.xaxis.set(ticks_position="top", label_position="top")
    samples_ax.yaxis.set(ticks_position="right", label_position="right")
    samples_ax.set_title(_ball_title(ball), fontsize=10)

    sweep_ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    sweep_ax.set(xlabel="iteration k", ylabel=r"$\max|V_k - V^*|$")
    sweep_label = f"against k, at N = {CURVE_SAMPLES}"
    _error_curve(sweep_ax, lines["iterations", "error"], sweep_label, style=1)

    samples_ax.set(xlabel=_SAMPLES_LABEL, ylabel=_FINAL_ERROR_LABEL)
    _error_curve(samples_ax, lines["samples", "error"], "final, against N", style=2)
    samples_ax.grid(False)
    samples_ax.legend(handles=[*sweep_ax.lines, *samples_ax.lines], fontsize=8, loc="upper right")

    if ball["start_value"] == 0:
        why = "V* = 0 in every state:\nthe ball can take all the mass\nthat leads to the goal."
        _note(sweep_ax, 0.5, 0.5, f"{why}\nEvery error is 0.")


def _error_curve(ax: Axes, line: Columns, label: str, style: int) -> None:
    """Draw a curve, and give its axes its colour."""
    _draw_band(ax, line, label, style)
    if line["high"].any():
        ax.set_ylim(0, 1.25 * line["high"].max())  # With room for the legend.
    else:
        ax.set_ylim(-0.03, 1)  # A line of zeros would be hidden by the frame.
    ax.xaxis.label.set_color(_color(style))
    ax.yaxis.label.set_color(_color(style))
    ax.tick_params(colors=_color(style), labelsize=8)


def _robustness_panel(ax: Axes, rows: Rows, ball: Row) -> None:
    """Draw each policy's share of the test games."""
    ax.set_title(_ball_title(ball), fontsize=10)
    lines = grouped(matching(rows, panel="robustness"), "series")
    for style, ((series,), line) in enumerate(lines.items()):
        label = f"REVI, {series}" if series.startswith("N=") else f"{series} optimal"
        _draw_band(ax, line, label, style)
    ax.set(xlabel=TASKS[ball["environment"]].test_label, ylabel=_WINS_LABEL, ylim=(-0.03, 1.03))

    if ball["start_value"] == 0:
        _note(ax, 0.62, 0.47, "Every policy is optimal.\nTies go to the lowest\naction, left.")
    elif ball["never_win"] > 0:
        seeds = f"{ball['never_win']:.0f} of {ball['seeds']:.0f} seeds"
        _note(ax, 0.68, 0.55, f"robust optimal never wins\nin {seeds}")
    # The gambler's curves rise and the lake's fall, which leaves one corner empty.
    ax.legend(fontsize=8, loc="upper left" if ball["environment"] == "gambler" else "upper right")


def _note(ax: Axes, x: float, y: float, text: str) -> None:
    """Write in a box, whose centre is at these fractions of the panel's width and height."""
    box = {"facecolor": "white", "edgecolor": "0.6"}
    ax.text(x, y, text, transform=ax.transAxes, ha="center", va="center", fontsize=9, bbox=box)


# The searches for a radius.


def search(rows: Rows) -> Figure:
    """The search behind the tuned radii."""
    figure = plots.new_figure(11.5, 6.6)
    figure.suptitle(
        "Mean win ratio on the test games against the radius: exact optimal policies, the text's "
        "models, nominal support"
    )
    axes = figure.subplots(len(TASKS), len(BALL_NAMES), sharey="row")
    lines = grouped(rows, "environment", "set")
    no_markers = {**plots.STYLES[0], "marker": ""}
    for ax, ((environment, kind), line) in zip(axes.flat, lines.items()):
        ax.plot(line["radius"], line["non-robust"], label="non-robust", **no_markers)
        plots.curve(ax, line["radius"], line["robust"], label="robust", style=1)
        for radius, chosen_by in zip(line["radius"], line["chosen_by"]):
            if chosen_by:
                _mark_radius(ax, radius, protocols=chosen_by.split())
        ax.set(
            xscale="log",
            xlabel="radius",
            ylabel=f"mean {_WINS_LABEL}",
            ylim=(0, 0.72),
            title=f"{TASKS[environment].title}, {BALL_NAMES[kind]}",
        )
        ax.legend(fontsize=8, loc="lower left")
    return figure


def _mark_radius(ax: Axes, radius: float, protocols: list[str]) -> None:
    linestyle = "-" if "tuned" in protocols else ":"
    ax.axvline(radius, color="0.35", linestyle=linestyle, linewidth=1)
    names = ",\n".join(protocols)
    ax.text(
        radius,
        0.98,
        f"{names}: {radius:g}",
        transform=ax.get_xaxis_transform(),
        rotation=90,
        ha="right",
        va="top",
        fontsize=8,
    )


def paper_search(rows: Rows) -> Figure:
    """The paper's own search of the lake's TV radius."""
    figure = plots.new_figure(8, 4.6)
    ax = figure.subplots()
    lines = grouped(matching(rows, protocol="published"), "random_actions")
    for style, ((noise,), line) in enumerate(lines.items()):
        plots.curve(ax, line["x"], line["y"], label=f"random actions {noise:g}", style=style)
        bar_x = line["x"] + 0.006 * style  # Side by side, so that no bar hides another.
        ax.errorbar(
            bar_x, line["y"], yerr=_error_bars(line), fmt="none", color=_color(style), alpha=0.35
        )
    ax.axvline(
        PAPER_BEST_RADIUS,
        color="0.35",
        linestyle=":",
        label=f"the paper's best, {PAPER_BEST_RADIUS}",
    )
    ax.set(xlabel="radius in the text's units (four times the TV radius)", ylabel=_WINS_LABEL)
    ax.set_title(
        "The paper's search on the lake, published protocol\n(median, and 10% to 90% of seeds)",
        fontsize=11,
    )
    figure.legend(loc="outside right center", fontsize=9)
    return figure


# The text, the notebooks, and their numbers.


def theirs(rows: Rows) -> Figure:
    """The published numbers over ours."""
    figure = plots.new_figure(12.5, 4.2)
    lake = matching(rows, environment="frozenlake", series="robust")[0]
    figure.suptitle(
        "The paper's TV numbers (crosses) over our published protocol (median, and range over "
        "seeds).\n"
        f"On the lake, {lake['never_win']:.0f} of {lake['seeds']:.0f} robust runs never win, and "
        "are left out of that range.",
        fontsize=11,
    )
    wins_ax, lake_error_ax, gambler_error_ax = figure.subplots(1, 3)

    _theirs_panel(wins_ax, rows, "frozenlake", ["non-robust", "robust"])
    wins_ax.set(xlabel=TASKS["frozenlake"].test_label, ylabel=_WINS_LABEL)

    for ax, environment in [(lake_error_ax, "frozenlake"), (gambler_error_ax, "gambler")]:
        _theirs_panel(ax, rows, environment, ["error"])
        ax.set(xscale="log", xlabel=_SAMPLES_LABEL, ylabel=_FINAL_ERROR_LABEL)
    return figure


def _theirs_panel(ax: Axes, rows: Rows, environment: str, series: list[str]) -> None:
    lines = grouped(rows, "environment", "series")
    crosses = ["x", "+"]
    for style, name in enumerate(series):
        line = lines[environment, name]
        _draw_band(ax, line, f"ours, {name}", style)
        ax.plot(
            line["x"],
            line["theirs"],
            label=f"theirs, {name}",
            linestyle="",
            marker=crosses[style],
            markersize=10,
            markeredgewidth=1.8,
            color=_color(style),
        )
    ax.set(title=TASKS[environment].title, ylim=(0, None))
    ax.legend(fontsize=9)


def changes(rows: Rows) -> Figure:
    """What each difference between the text and the notebooks does."""
    figure = plots.new_figure(12.5, 10)
    figure.suptitle("From the text to the notebooks (median or mean over seeds, with their spread)")
    halves = figure.subfigures(2, squeeze=False).flat
    for (environment,), half in zip(grouped(rows, "environment"), halves):
        task = TASKS[environment]
        half.suptitle(task.title, fontweight="bold")
        axes = half.subplots(1, 3, sharey=True)
        for ax, (measure, label) in zip(axes, _measure_labels(task).items()):
            _changes_panel(ax, matching(rows, environment=environment, measure=measure), label)
        axes[-1].legend(fontsize=9)
    return figure


def _measure_labels(task: Task) -> dict[str, str]:
    return {
        "lead": "robust policy's lead in games won,\non the shifted tests",
        "start value": "start value that is taken for V*",
        "error": f"REVI's final error at N = {min(task.sample_sizes)}",
    }


def _changes_panel(ax: Axes, rows: Rows, label: str) -> None:
    """Draw one measure across, with the variants from the top down."""
    lines = grouped(rows, "set")
    variants = next(iter(lines.values()))  # Every ball has the same ones.
    is_undone = variants["mode"] == "undone"
    heights = np.arange(is_undone.size, dtype=float)
    heights[is_undone] += 0.6  # A gap between the two groups.

    for style, ((kind,), line) in enumerate(lines.items(), start=1):
        # One ball goes just above the variant's height, and the other just below.
        own_heights = heights + 0.24 * style - 0.36
        ax.errorbar(
            line["y"],
            own_heights,
            xerr=_error_bars(line),
            label=BALL_NAMES[kind],
            **_markers_only(style),
        )
    ax.set_yticks(heights, _variant_names(variants), fontsize=9)
    middle_of_gap = heights[~is_undone].max() + 0.8
    ax.axhline(middle_of_gap, color="0.5", linewidth=0.8)
    ax.axvline(0, color="0.5", linewidth=0.8)
    ax.set(xlabel=label, ylim=(heights[-1] + 0.6, -0.6))
    ax.grid(alpha=0.25)


def _variant_names(variants: Columns) -> list[str]:
    names = []
    for index, (mode, change) in enumerate(zip(variants["mode"], variants["x"])):
        if mode == "undone":
            names.append(f"notebooks without: {change}")
        elif index == 0:  # The text itself, with nothing added yet.
            names.append(change)
        else:
            names.append(f"+ {change}")
    return names


# What robustness changes.


def gap(rows: Rows) -> Figure:
    """Theorem 4's robustness gap."""
    figure = plots.new_figure(6, 4.2)
    ax = figure.subplots()
    (line,) = grouped(rows).values()
    horizon = 1 / (1 - line["discount"])
    closed_form = r"closed form, $\gamma / (99 (1 - \gamma^2))$"
    lower_bound = r"lower bound, $\gamma / (198 (1 - \gamma))$"
    ax.plot(horizon, line["closed_form"], "k-", label=closed_form)
    ax.plot(horizon, line["theorem"], "--", color="0.5", label=lower_bound)
    ax.plot(horizon, line["gap"], label="computed", **_markers_only(style=1, markersize=7))
    ax.set(
        xscale="log",
        yscale="log",
        xlabel=r"horizon $1 / (1 - \gamma)$",
        ylabel="worst-case loss of the non-robust policy",
    )
    ax.set_title("The robustness gap on Theorem 4's two-state example")
    ax.grid(alpha=0.25)
    ax.legend()
    return figure


def policies(rows: Rows) -> Figure:
    """What robustness does to the values and the policies."""
    figure = plots.new_figure(10, 8)
    lake_axes, (values_ax, stakes_ax) = figure.subplots(2, 2, height_ratios=[5, 4])

    lakes = grouped(matching(rows, environment="frozenlake"), "series")
    non_robust, robust = lakes.values()
    differs = non_robust["action"] != robust["action"]
    for ax, ((series,), lake) in zip(lake_axes, lakes.items()):
        _lake_panel(ax, lake, series, boxed=differs)

    _gambler_panels(values_ax, stakes_ax, matching(rows, environment="gambler"))
    return figure


def _lake_panel(ax: Axes, lake: Columns, series: str, boxed: NDArray) -> None:
    """Draw the values as colours and the policy as arrows, with a box around some states."""
    states = lake["state"].astype(int)
    actions = lake["action"].astype(int)
    values = np.full((_LAKE_SIDE, _LAKE_SIDE), np.nan)  # The holes and the goal have no rows.
    values.flat[states] = lake["value"]
    moves = np.array(plots.LAKE_MOVES)[actions]
    plots.arrow_map(ax, values, states, moves, limits=(0, 1))

    down, across = np.divmod(states[boxed], _LAKE_SIDE)
    ax.scatter(
        across, down, s=620, marker="s", facecolors="none", edgecolors="#D55E00", linewidths=2
    )
    last = _LAKE_SIDE - 1
    ax.text(last, last, "goal", ha="center", va="center", color="white")
    ax.set(
        title=f"Lake, {series}",
        xlabel="Start at the top left. Holes are grey.\nThe policies differ in the boxes.",
    )


def _gambler_panels(values_ax: Axes, stakes_ax: Axes, rows: Rows) -> None:
    for style, ((series,), line) in enumerate(grouped(rows, "series").items()):
        plots.curve(values_ax, line["state"], line["value"], label=series, style=style)
        dots = _markers_only(style, markersize=3)
        stakes_ax.plot(line["state"], line["action"], label=series, **dots)
    values_ax.set(title="Gambler's values", xlabel="capital", ylabel="value")
    values_ax.legend(fontsize=9)
    stakes_ax.set(
        title="Gambler's stakes (of tied ones, the lowest)",
        xlabel="capital",
        ylabel="stake",
        ylim=(0, 62),  # The largest stake is 50, and the legend goes above it.
    )
    stakes_ax.legend(fontsize=9, ncols=2, loc="upper center")


def baselines(rows: Rows) -> Figure:
    """REVI beside other learners, on the same budgets of draws."""
    figure = plots.new_figure(6.5, 4.2)
    ax = Comparison(rows, failures=[]).plot(figure.subplots())
    ball = ax.get_title()
    ax.set_title(f"FrozenLake8x8, {ball}: mean of 20 runs, with 95% bands")
    return figure
