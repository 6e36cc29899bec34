"""Draw `balls.png`. Each outline is traced by the ball's own worst cases, in every direction."""

from pathlib import Path

import numpy as np

import revi

P = np.array([0.5, 0.35, 0.15])
CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]])
BALLS = {
    "TV(0.2)": revi.TV(0.2),
    "Chi2(0.2)": revi.Chi2(0.2),
    "KL(0.1)": revi.KL(0.1),
    "Wasserstein(0.2), on a line": revi.Wasserstein(0.2, abs(np.arange(3)[:, None] - np.arange(3))),
    "Contamination(0.3)": revi.Contamination(0.3),
    "Interval(0.1)": revi.Interval(0.1),
    "CVaR(0.7)": revi.CVaR(0.7),
}

figure = revi.plots.new_figure(11, 5.6)
panels = figure.subplots(2, 4).ravel()
angles = np.linspace(0.001, 2 * np.pi, 360)
for ax, (name, ball) in zip(panels, BALLS.items()):
    outline = [ball.worst_case(P, CORNERS @ [np.cos(a), np.sin(a)])[1] for a in angles]
    ax.fill(*CORNERS.T, fill=False, edgecolor="0.4")
    ax.fill(*(outline @ CORNERS).T, facecolor="#56B4E9", edgecolor="#0072B2")
    ax.plot(*P @ CORNERS, "ko")
    ax.set(title=name, aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.1, 1))
    for outcome, corner in enumerate(1.14 * CORNERS - 0.14 * CORNERS.mean(axis=0), 1):
        ax.text(*corner, outcome, ha="center", va="center")
panels[-1].text(
    0,
    0.4,
    f"The dot is p = {tuple(P.tolist())}.\nA corner is certainty\nof that outcome.",
    fontsize=12,
)
for ax in panels:
    ax.axis("off")
revi.plots.save(figure, Path(__file__).with_name("balls.png"))
