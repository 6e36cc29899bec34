"""The pictures. Each is drawn from rows of a CSV file, and computes nothing."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reproduce.protocols import BALL_NAMES, CURVE_SAMPLES, PAPER_BEST_RADIUS, TASKS
from revi import plots
from revi.studies import Rows, grouped, matching

_NOTE = {
    "ha": "center",
    "va": "center",
    "fontsize": 9,
    "bbox": {"facecolor": "white", "edgecolor": "0.6"},
}
_WINS = "share of games won"


def _line(ax: Any, line: dict[str, Any], label: str, style: int) -> None:
    plots.curve(ax, line["x"], line["y"], line["low"], line["high"], label=label, style=style)


def paper_figure(rows: Rows, settings: Rows) -> Figure:
    """The paper's layout: convergence for each ball, then robustness for each ball."""
    task, first, count = TASKS[rows[0]["environment"]], settings[0], len(settings)
    shape = (1, 4) if count == 2 else (2, count)
    figure = plots.new_figure(3.7 * shape[1], 0.9 + 3.5 * shape[0])
    panels = figure.subplots(*shape).reshape(2, count)
    selected = ""
    if first["protocol"] == "tuned":
        selected = (
            "\nRadii are selected on these test games. The non-robust policy is not tuned: "
            "another discount gives it about as much."
        )
    figure.suptitle(
        f"{task.title}, {first['protocol']} protocol: {first['description']}.\n"
        f"Lines and bands: {first['band']} of {first['seeds']:.0f} seeds. Win ratios are "
        f"exact.{selected}",
        fontsize=10.5,
    )
    for (errors, games), ball in zip(panels.T, settings):
        lines = grouped(matching(rows, set=ball["set"]), "panel", "series")
        name = (
            f"{BALL_NAMES[ball['set']]}, radius {ball['radius']:g}"
            + f", {ball['support']} support" * (ball["set"] == "tv")
        )
        errors.set_title(name.replace("all support", "all states"), fontsize=10)
        games.set_title(errors.get_title(), fontsize=10)
        _convergence(errors, lines["iterations", "error"], lines["samples", "error"])
        played = {series: line for (panel, series), line in lines.items() if panel == "robustness"}
        for style, (series, line) in enumerate(played.items()):
            _line(games, line, f"REVI, {series}" if "=" in series else f"{series} optimal", style)
        games.set(xlabel=task.test_label, ylabel=_WINS, ylim=(-0.03, 1.03))
        if ball["start_value"] == 0:
            why = "V* = 0 in every state:\nthe ball can take all the mass\nthat leads to the goal."
            errors.text(0.5, 0.5, f"{why}\nEvery error is 0.", transform=errors.transAxes, **_NOTE)
            games.text(
                0.62,
                0.47,
                "Every policy is optimal.\nTies go to the lowest\naction, left.",
                transform=games.transAxes,
                **_NOTE,
            )
        elif ball["never_win"]:
            note = "robust optimal never wins\nin {never_win:.0f} of {seeds:.0f} seeds".format(
                **ball
            )
            games.text(0.68, 0.55, note, transform=games.transAxes, **_NOTE)
        games.legend(
            fontsize=8, loc="upper left" if first["environment"] == "gambler" else "upper right"
        )
    return figure


def _convergence(ax: Any, by_sweep: dict[str, Any], by_samples: dict[str, Any]) -> None:
    """Draw two curves on their own axes: k at the bottom left, and N at the top right."""
    other = ax.figure.add_subplot(ax.get_subplotspec(), frame_on=False, xscale="log")
    other.xaxis.set(ticks_position="top", label_position="top")
    other.yaxis.set(ticks_position="right", label_position="right")
    other.set_title(ax.get_title(), fontsize=10)
    ax.set_title("")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    curves = [
        (
            ax,
            by_sweep,
            1,
            f"against k, at N = {CURVE_SAMPLES}",
            "iteration k",
            r"$\max|V_k - V^*|$",
        ),
        (
            other,
            by_samples,
            2,
            "final, against N",
            "samples for each pair, N",
            r"final $\max|V - V^*|$",
        ),
    ]
    for own, line, style, label, across, up in curves:
        _line(own, line, label, style)
        own.set(
            xlabel=across,
            ylabel=up,
            ylim=(-0.03, 1) if not line["high"].any() else (0, 1.25 * line["high"].max()),
        )
        for part in (own.xaxis, own.yaxis):
            part.label.set_color(plots.STYLES[style]["color"])
        own.tick_params(colors=plots.STYLES[style]["color"], labelsize=8)
    other.grid(False)
    other.legend(handles=[*ax.lines, *other.lines], fontsize=8, loc="upper right")


def search(rows: Rows) -> Figure:
    """The search behind the tuned radii."""
    figure = plots.new_figure(11.5, 6.6)
    figure.suptitle(
        "Mean win ratio on the test games against the radius: exact optimal policies, the text's "
        "models, nominal support"
    )
    lines = grouped(rows, "environment", "set")
    for ax, ((environment, kind), line) in zip(
        figure.subplots(2, 3, sharey="row").flat, lines.items()
    ):
        ax.plot(
            line["radius"],
            line["non-robust"],
            label="non-robust",
            **{**plots.STYLES[0], "marker": ""},
        )
        plots.curve(ax, line["radius"], line["robust"], label="robust", style=1)
        for radius, names in zip(line["radius"], line["chosen_by"]):
            if names:
                ax.axvline(
                    radius, color="0.35", linestyle="-" if "tuned" in names else ":", linewidth=1
                )
                text = ",\n".join(names.split()) + f": {radius:g}"
                ax.text(
                    radius,
                    0.98,
                    text,
                    transform=ax.get_xaxis_transform(),
                    rotation=90,
                    ha="right",
                    va="top",
                    fontsize=8,
                )
        ax.set(
            xscale="log",
            xlabel="radius",
            ylabel="mean " + _WINS,
            ylim=(0, 0.72),
            title=f"{TASKS[environment].title}, {BALL_NAMES[kind]}",
        )
        ax.legend(fontsize=8, loc="lower left")
    return figure


def paper_search(rows: Rows) -> Figure:
    """The paper's own search of the lake's TV radius."""
    figure = plots.new_figure(8, 4.6)
    ax = figure.subplots()
    for style, ((noise,), line) in enumerate(
        grouped(matching(rows, protocol="published"), "random_actions").items()
    ):
        plots.curve(ax, line["x"], line["y"], label=f"random actions {noise:g}", style=style)
        ax.errorbar(
            line["x"] + 0.006 * style,
            line["y"],
            [line["y"] - line["low"], line["high"] - line["y"]],
            fmt="none",
            color=plots.STYLES[style]["color"],
            alpha=0.35,
        )
    ax.axvline(
        PAPER_BEST_RADIUS,
        color="0.35",
        linestyle=":",
        label=f"the paper's best, {PAPER_BEST_RADIUS}",
    )
    ax.set(xlabel="radius in the text's units (four times the TV radius)", ylabel=_WINS)
    ax.set_title(
        "The paper's search on the lake, published protocol\n(median, and 10% to 90% of seeds)",
        fontsize=11,
    )
    figure.legend(loc="outside right center", fontsize=9)
    return figure


def theirs(rows: Rows) -> Figure:
    """The published numbers over ours."""
    figure, lines = plots.new_figure(12.5, 4.2), grouped(rows, "environment", "series")
    lake = matching(rows, environment="frozenlake", series="robust")[0]
    figure.suptitle(
        "The paper's TV numbers (crosses) over our published protocol (median, and range over "
        "seeds).\n"
        f"On the lake, {lake['never_win']:.0f} of {lake['seeds']:.0f} robust runs never win, and "
        "are left out of that range.",
        fontsize=11,
    )
    panels = [
        ("frozenlake", ("non-robust", "robust")),
        ("frozenlake", ("error",)),
        ("gambler", ("error",)),
    ]
    for ax, (environment, names) in zip(figure.subplots(1, 3), panels):
        for style, name in enumerate(names):
            line = lines[environment, name]
            _line(ax, line, f"ours, {name}", style)
            mark = {
                "marker": "x+"[style],
                "markersize": 10,
                "markeredgewidth": 1.8,
                "color": plots.STYLES[style]["color"],
            }
            ax.plot(line["x"], line["theirs"], linestyle="", label=f"theirs, {name}", **mark)
        ax.set(
            title=TASKS[environment].title,
            xlabel=TASKS[environment].test_label,
            ylabel=_WINS,
            ylim=(0, None),
        )
        if names == ("error",):
            ax.set(xscale="log", xlabel="samples for each pair, N", ylabel=r"final $\max|V - V^*|$")
        ax.legend(fontsize=9)
    return figure


def changes(rows: Rows) -> Figure:
    """What each difference between the text and the notebooks does."""
    figure = plots.new_figure(12.5, 10)
    figure.suptitle("From the text to the notebooks (median or mean over seeds, with their spread)")
    for (environment,), half in zip(
        grouped(rows, "environment"), np.ravel(np.array(figure.subfigures(2)))
    ):
        task = TASKS[environment]
        half.suptitle(task.title, fontweight="bold")
        measures = {
            "lead": "robust policy's lead in games won,\non the shifted tests",
            "start value": "start value that is taken for V*",
            "error": f"REVI's final error at N = {task.sample_sizes[0]}",
        }
        for ax, (measure, label) in zip(half.subplots(1, 3, sharey=True), measures.items()):
            lines = grouped(matching(rows, environment=environment, measure=measure), "set")
            for style, ((kind,), line) in enumerate(lines.items(), 1):
                places = np.arange(line["x"].size) + (line["mode"] == "undone") * 0.6
                spread = np.abs([line["y"] - line["low"], line["high"] - line["y"]])
                look = {**plots.STYLES[style], "linestyle": ""}
                ax.errorbar(
                    line["y"],
                    places + 0.24 * style - 0.36,
                    xerr=spread,
                    label=BALL_NAMES[kind],
                    **look,
                )
            names = [
                ("notebooks without: " if mode == "undone" else "+ " * bool(i)) + name
                for i, (mode, name) in enumerate(zip(line["mode"], line["x"]))
            ]
            ax.set_yticks(places, names, fontsize=9)
            ax.axhline(places[line["mode"] == "added"].max() + 0.8, color="0.5", linewidth=0.8)
            ax.axvline(0, color="0.5", linewidth=0.8)
            ax.set(xlabel=label, ylim=(places[-1] + 0.6, -0.6))
            ax.grid(alpha=0.25)
        ax.legend(fontsize=9)
    return figure


def gap(rows: Rows) -> Figure:
    """Theorem 4's robustness gap."""
    figure, line = plots.new_figure(6, 4.2), grouped(rows)[()]
    ax, horizon = figure.subplots(), 1 / (1 - line["discount"])
    ax.plot(
        horizon, line["closed_form"], "k-", label=r"closed form, $\gamma / (99 (1 - \gamma^2))$"
    )
    ax.plot(
        horizon,
        line["theorem"],
        "--",
        color="0.5",
        label=r"lower bound, $\gamma / (198 (1 - \gamma))$",
    )
    ax.plot(
        horizon,
        line["gap"],
        label="computed",
        **{**plots.STYLES[1], "linestyle": "", "markersize": 7},
    )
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
    lakes, (values, stakes) = figure.subplots(2, 2, height_ratios=[5, 4])
    lines = grouped(matching(rows, environment="frozenlake"), "series")
    differs = np.not_equal(*(line["action"] for line in lines.values()))
    for ax, ((name,), line) in zip(lakes, lines.items()):
        heights, states = np.full(64, np.nan), line["state"].astype(int)
        heights[states] = line["value"]
        plots.arrow_map(
            ax,
            heights.reshape(8, 8),
            states,
            np.array(plots.LAKE_MOVES)[line["action"].astype(int)],
            (0, 1),
        )
        ax.scatter(
            *np.divmod(states[differs], 8)[::-1],
            s=620,
            marker="s",
            facecolors="none",
            edgecolors="#D55E00",
            linewidths=2,
        )
        ax.text(7, 7, "goal", ha="center", va="center", color="white")
        ax.set(
            title=f"Lake, {name}",
            xlabel="Start at the top left. Holes are grey.\nThe policies differ in the boxes.",
        )
    for style, ((name,), line) in enumerate(
        grouped(matching(rows, environment="gambler"), "series").items()
    ):
        plots.curve(values, line["state"], line["value"], label=name, style=style)
        stakes.plot(
            line["state"],
            line["action"],
            label=name,
            **{**plots.STYLES[style], "linestyle": "", "markersize": 3},
        )
    values.set(title="Gambler's values", xlabel="capital", ylabel="value")
    stakes.set(
        title="Gambler's stakes (of tied ones, the lowest)",
        xlabel="capital",
        ylabel="stake",
        ylim=(0, 62),
    )
    values.legend(fontsize=9), stakes.legend(fontsize=9, ncols=2, loc="upper center")
    return figure
