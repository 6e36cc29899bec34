"""The pictures of the studies. Each is drawn from `exponents.csv` and `points.csv` alone."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from revi import plots
from revi.studies import Rows, grouped, matching, read_rows

Row = dict[str, Any]  # One row of a CSV file, with text and numbers.

_STUDY_COLUMNS = ("study", "family", "set", "error")  # Together they name a study.
_ERROR_LABELS = {"value": "error of the value", "policy": "loss of the policy"}

# Places in `plots.STYLES`, so that a ball or an error looks the same in every figure.
_BALL_STYLES = {"none": 0, "tv": 1, "chi2": 2, "kl": 3}
_OTHER_BALL_STYLE = 4
_ERROR_STYLES = {"value": 1, "policy": 2}


def draw(folder: Path) -> None:
    """Draw every study in the folder's CSV files, and the summary."""
    exponents = read_rows(folder / "exponents.csv")
    points = read_rows(folder / "points.csv")
    for (name,) in grouped(exponents, "study"):
        figure = one_study(matching(exponents, study=name), matching(points, study=name))
        plots.save_both(figure, folder / name)
    plots.save_both(summary(exponents), folder / "summary")


def one_study(exponents: Rows, points: Rows) -> Figure:
    """A panel for each family and error of one study."""
    name = exponents[0]["study"]
    title = f"{plots.plain(name)}\nSolid lines are fits, and dotted lines have the bound's slope"
    if name == "kl-trap":
        title += "\nThe bound's slope uses our surrogate for its lambda."

    panels = grouped(exponents, "family", "error")
    figure = plots.new_figure(0.6 + 5.2 * len(panels), 5)
    figure.suptitle(title, fontsize=10.5)
    axes = figure.subplots(1, len(panels), squeeze=False).flat
    for ax, (family, error) in zip(axes, panels):
        own_exponents = matching(exponents, family=family, error=error)
        own_points = matching(points, family=family, error=error)
        scaling(ax, own_exponents, own_points)
        measured = "deviation of the worst case" if family == "dense" else _ERROR_LABELS[error]
        ax.set_title(f"{plots.plain(family)}: {measured}", fontsize=10)
    return figure


def scaling(ax: Axes, exponents: Rows, points: Rows) -> Axes:
    """Plot N* with its intervals, the fit, and the bound's slope through the first point."""
    for exponent in exponents:
        study = {column: exponent[column] for column in _STUDY_COLUMNS}
        _draw_study(ax, exponent, matching(points, **study))

    ax.set(xscale=points[0]["scale"], ylim=_sample_limits(points))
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


def _draw_study(ax: Axes, exponent: Row, points: Rows) -> None:
    (line,) = grouped(points).values()
    style = plots.STYLES[_BALL_STYLES.get(exponent["set"], _OTHER_BALL_STYLE)]
    x = line["x"]
    samples = np.where(np.isfinite(line["samples"]), line["samples"], np.nan)

    if not np.isnan(exponent["slope"]):
        regressor = np.log(x) if points[0]["scale"] == "log" else x
        # A least squares line goes through the mean of its points.
        log_fit = np.log(samples).mean() + exponent["slope"] * (regressor - regressor.mean())
        ax.plot(x, np.exp(log_fit), color=style["color"], linewidth=1.2)
        if not np.isnan(exponent["bound"]):
            growth = np.exp(exponent["bound"] * (regressor - regressor[0]))
            ax.plot(x, samples[0] * growth, ":", color=style["color"], scaley=False)

    ax.errorbar(
        x,
        samples,
        yerr=np.abs([samples - line["low"], line["high"] - samples]),
        linestyle="",
        marker=style["marker"],
        color=style["color"],
        capsize=3,
        label=plots.plain(_legend_label(exponent)),
    )


def _legend_label(exponent: Row) -> str:
    if np.isnan(exponent["slope"]):
        return f"{exponent['set']}: {exponent['verdict']}"
    interval = f"[{exponent['low']:.2f}, {exponent['high']:.2f}]"
    label = f"{exponent['set']}: slope {exponent['slope']:.2f} {interval}, {exponent['verdict']}"
    if not np.isnan(exponent["bound"]):
        label += f" against {exponent['bound']:g}"
    return label


def _sample_limits(points: Rows) -> tuple[float, float]:
    """Return the ends of the axis of N*, with room above the points for the legend."""
    found = [point["samples"] for point in points if np.isfinite(point["samples"])]
    lowest = min(found, default=1.0)
    highest = max(found, default=1.0)
    headroom = max(6, (highest / lowest) ** 0.6)
    return lowest / 2, highest * headroom


def summary(exponents: Rows) -> Figure:
    """Measured against stated exponents, with a line for each study, family and ball."""
    groups = grouped(exponents, "study", "family", "set")
    figure = plots.new_figure(8, 1.6 + 0.26 * len(groups))
    ax = figure.subplots()
    names = []
    for height, (study, family, kind) in enumerate(groups):
        _draw_exponents(ax, height, matching(exponents, study=study, family=family, set=kind))
        names.append(plots.plain(f"{study} ({family}), {kind}"))
    ax.set_yticks(range(len(groups)), names, fontsize=9)
    ax.set(
        xlabel="exponent of N*, with its 95% interval (kl-trap: slope of ln N* in H)",
        title="Measured and stated exponents",
    )
    ax.set_ylim(len(groups) - 0.4, -0.6)  # From the top down.
    ax.grid(alpha=0.25)

    # Every line has the same labels, and the legend needs each once.
    handles, labels = ax.get_legend_handles_labels()
    handle_by_label = dict(zip(labels, handles))
    ax.legend(handle_by_label.values(), handle_by_label.keys(), fontsize=9)
    return figure


def _draw_exponents(ax: Axes, height: int, rows: Rows) -> None:
    """Draw one line of the summary. `rows` has one for each error, all with the same bound."""
    bound = rows[0]["bound"]
    ax.plot([rows[0]["slope"], bound], [height, height], color="0.75", linewidth=1, zorder=0)
    ax.plot(bound, height, "k|", markersize=12, markeredgewidth=2, label="the paper's exponent")
    for row in rows:
        offset = 0.15 if row["error"] == "policy" else -0.15  # So that neither hides the other.
        markers_only = {**plots.STYLES[_ERROR_STYLES[row["error"]]], "linestyle": ""}
        below = abs(row["slope"] - row["low"])
        above = abs(row["high"] - row["slope"])
        ax.errorbar(
            row["slope"],
            height + offset,
            xerr=[[below], [above]],
            label=_ERROR_LABELS[row["error"]],
            **markers_only,
        )
