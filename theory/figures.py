"""The pictures of the studies. Each is drawn from `exponents.csv` and `points.csv` alone."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from revi import plots
from revi.studies import Rows, grouped, matching, read_rows

_KEYS = ("study", "family", "set", "error")
_DEVIATION = "deviation of the worst case"
_ERRORS = {"value": "error of the value", "policy": "loss of the policy"}


def _look(kind: str) -> dict[str, Any]:
    known = ["none", "tv", "chi2", "kl"]
    return plots.STYLES[known.index(kind) if kind in known else len(known)]


def scaling(ax: Any, exponents: Rows, points: Rows) -> Any:
    """Plot N* with its intervals, the fit, and the bound's slope through the first point."""
    for row in exponents:
        line = grouped(matching(points, **{key: row[key] for key in _KEYS}))[()]
        look = _look(row["set"])
        x, y = line["x"], np.where(np.isfinite(line["samples"]), line["samples"], np.nan)
        label = f"{row['set']}: {row['verdict']}"
        if not np.isnan(row["slope"]):
            across = np.log(x) if line["scale"][0] == "log" else x
            ax.plot(
                x,
                np.exp(np.log(y).mean() + row["slope"] * (across - across.mean())),
                color=look["color"],
                linewidth=1.2,
            )
            label = "{set}: slope {slope:.2f} [{low:.2f}, {high:.2f}], {verdict}".format(**row)
            if not np.isnan(row["bound"]):
                ax.plot(
                    x,
                    y[0] * np.exp(row["bound"] * (across - across[0])),
                    ":",
                    color=look["color"],
                    scaley=False,
                )
                label += f" against {row['bound']:g}"
        spread = np.abs([y - line["low"], line["high"] - y])
        ax.errorbar(
            x,
            y,
            spread,
            linestyle="",
            marker=look["marker"],
            color=look["color"],
            capsize=3,
            label=plots.plain(label),
        )
    found = [point["samples"] for point in points if np.isfinite(point["samples"])] or [1.0]
    ax.set(
        xscale=points[0]["scale"],
        ylim=(min(found) / 2, max(found) * max(6, (max(found) / min(found)) ** 0.6)),
    )
    ax.set(
        yscale="log",
        xlabel=plots.plain(points[0]["axis"]),
        ylabel="sufficient samples for each pair, N*",
    )
    ticks = sorted({point["x"] for point in points})
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.grid(alpha=0.25)
    ax.legend(fontsize=8, loc="upper left")
    return ax


def one_study(exponents: Rows, points: Rows) -> Figure:
    """A panel for each family and error of one study."""
    panels = grouped(exponents, "family", "error")
    figure = plots.new_figure(0.6 + 5.2 * len(panels), 5)
    note = (
        "\nThe bound's slope uses our surrogate for its lambda."
        if exponents[0]["study"] == "kl-trap"
        else ""
    )
    figure.suptitle(
        f"{plots.plain(exponents[0]['study'])}\nSolid lines are fits, and dotted lines have the "
        f"bound's slope{note}",
        fontsize=10.5,
    )
    for ax, (family, error) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels):
        scaling(ax, *(matching(rows, family=family, error=error) for rows in (exponents, points)))
        ax.set_title(
            f"{plots.plain(family)}: {_DEVIATION if family == 'dense' else _ERRORS[error]}",
            fontsize=10,
        )
    return figure


def summary(exponents: Rows) -> Figure:
    """Measured against stated exponents."""
    groups = grouped(exponents, "study", "family", "set")
    figure = plots.new_figure(8, 1.6 + 0.26 * len(groups))
    ax = figure.subplots()
    for place, line in enumerate(groups.values()):
        ax.plot(
            [line["slope"][0], line["bound"][0]], [place] * 2, color="0.75", linewidth=1, zorder=0
        )
        ax.plot(
            line["bound"][0],
            place,
            "k|",
            markersize=12,
            markeredgewidth=2,
            label="the paper's exponent",
        )
        for error, slope, low, high in zip(line["error"], line["slope"], line["low"], line["high"]):
            look = {**plots.STYLES[1 + (error == "policy")], "linestyle": ""}
            ax.errorbar(
                slope,
                place + 0.3 * (error == "policy") - 0.15,
                xerr=np.abs([[slope - low], [high - slope]]),
                label=_ERRORS[error],
                **look,
            )
    ax.set_yticks(
        range(len(groups)),
        [plots.plain(f"{study} ({family}), {kind}") for study, family, kind in groups],
        fontsize=9,
    )
    ax.set(
        xlabel="exponent of N*, with its 95% interval (kl-trap: slope of ln N* in H)",
        title="Measured and stated exponents",
    )
    ax.set_ylim(len(groups) - 0.4, -0.6)
    ax.grid(alpha=0.25)
    handles, labels = ax.get_legend_handles_labels()
    named = dict(zip(labels, handles))
    ax.legend(named.values(), named.keys(), fontsize=9)
    return figure


def draw(folder: Path) -> None:
    """Draw every study in the folder's CSV files, and the summary."""
    exponents, points = read_rows(folder / "exponents.csv"), read_rows(folder / "points.csv")
    for (name,) in grouped(exponents, "study"):
        plots.save_both(
            one_study(matching(exponents, study=name), matching(points, study=name)), folder / name
        )
    plots.save_both(summary(exponents), folder / "summary")
