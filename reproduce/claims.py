"""The ledger: each of the paper's claims, judged from the CSV files by a stated rule."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from reproduce.protocols import BALL_NAMES, PAPER_BEST_RADIUS, TASKS, THEIRS
from revi.studies import Rows, grouped, markdown_table, matching

Line = dict[str, Any]


class Claim(NamedTuple):
    """A claim holds if its measure is at least `least`."""

    text: str
    measure: str
    least: float


CLAIMS = {
    1: Claim(
        "The error falls quickly with the iteration k",
        "the error at k = 1, over the error at the end of the curve",
        3,
    ),
    2: Claim(
        "The final value approaches the optimum as N grows",
        "the error at the smallest N, over the error at the largest",
        3,
    ),
    3: Claim(
        "The gambler's non-robust policy wins far less as heads fall",
        "its wins at heads 0.6, less those at 0.45",
        0.2,
    ),
    4: Claim(
        "The gambler's robust policy does consistently better",
        "its least lead over heads 0.2 to 0.45",
        0.001,
    ),
    5: Claim(
        "The lake's robust policy does consistently better",
        "its least lead over random actions 0.1 to 0.5",
        0.001,
    ),
    6: Claim(
        "REVI's policy closely follows the robust one at large N",
        "1 less the widest gap between their wins, at N = 3000",
        0.95,
    ),
    7: Claim(
        f"On the lake, the TV radius {PAPER_BEST_RADIUS} wins most",
        "its wins over the best radius's, at the worst of random actions 0.1 to 0.5",
        0.99,
    ),
    8: Claim(
        "A non-robust policy can lose the order of 1 / (1 - discount)",
        "the least, over discounts, of the gap over discount / (198 (1 - discount))",
        1,
    ),
}


def verdict(claim: int, low: float, high: float) -> str:
    """Judge a claim by the range of its measure. A ratio of nothing to nothing tests nothing."""
    if np.isnan(low) and np.isnan(high):
        return "degenerate"
    return (
        "holds"
        if low >= CLAIMS[claim].least
        else "fails"
        if high < CLAIMS[claim].least
        else "mixed"
    )


def _band(line: Line, where: Any = slice(None)) -> Any:
    return np.array([line["y"], line["low"], line["high"]])[:, where]


def _less(a: Any, b: Any) -> Any:
    return a - b[[0, 2, 1]]


def _over(a: Any, b: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return a.clip(0) / b.clip(0)[[0, 2, 1]]


def _measures(environment: str, lines: dict[Any, Line]) -> Iterator[tuple[int, Any, str]]:
    """Yield the claims about one figure and ball: each with its measure and range, and a remark."""
    task, by_samples = TASKS[environment], lines["samples", "error"]
    for claim, line in ((1, lines["iterations", "error"]), (2, by_samples)):
        remark = f"{line['y'][0]:.3g} to {line['y'][-1]:.3g}" + f" by k = {line['x'][-1]:.0f}" * (
            claim == 1
        )
        if claim == 2 and line["y"].all():
            remark += f", like N^{np.polyfit(np.log(line['x']), np.log(line['y']), 1)[0]:.2f}"
        yield claim, _over(_band(line, 0), _band(line, -1)), remark
    plain, robust = lines["robustness", "non-robust"], lines["robustness", "robust"]
    if environment == "gambler":
        yield 3, _less(*(_band(plain, task.tests.index(heads)) for heads in (0.6, 0.45))), ""
    lead = _less(_band(robust), _band(plain))[:, np.isin(task.tests, task.shifted)]
    yield 4 if environment == "gambler" else 5, lead.min(axis=1), f"mean lead {lead[0].mean():.3f}"
    gap, low, high = _less(_band(lines["robustness", "N=3000"]), _band(robust))
    closeness = 1 - np.array(
        [abs(gap), np.maximum(-low, high), np.maximum(low, -high).clip(0)]
    ).max(axis=1)
    yield 6, closeness * (1 if by_samples["y"].any() else np.nan), ""


def _theirs(claim: int, environment: str, kind: str) -> str:
    if claim == 2 and kind == "tv":
        return f"{THEIRS[environment, 'error'][0] / THEIRS[environment, 'error'][-1]:.3g}"
    if claim == 5 and kind == "tv":
        lead = np.subtract(THEIRS[environment, "robust"], THEIRS[environment, "non-robust"])[1:]
        return f"{lead.min():.3g} (mean {lead.mean():.3f})"
    return {7: "1", 8: "1 or more"}.get(claim, "none" if kind == "kl" else "plot only")


def judge(results: Rows, search: Rows, gap: Rows) -> Rows:
    """Return a row for each claim under each protocol, task and ball."""
    found: list[tuple[Any, ...]] = []
    for protocol, environment, kind in grouped(results, "protocol", "environment", "set"):
        lines = grouped(
            matching(results, protocol=protocol, environment=environment, set=kind),
            "panel",
            "series",
        )
        found += [
            (claim, protocol, environment, kind, *rest)
            for claim, *rest in _measures(environment, lines)
        ]
    bound = grouped(gap)[()]
    ratio = ((bound["gap"] + np.outer([0, -1, 1], bound["error_bound"])) / bound["theorem"]).min(
        axis=1
    )
    for (protocol,) in grouped(search, "protocol"):
        curves = grouped(matching(search, protocol=protocol), "random_actions").values()
        shares = [
            _over(_band(c, c["x"] == PAPER_BEST_RADIUS)[:, 0], _band(c, c["y"].argmax()))
            for c in curves
        ]
        peaks = sorted({float(c["x"][c["y"].argmax()]) for c in curves})
        found.append(
            (
                7,
                protocol,
                "frozenlake",
                "tv",
                np.min(shares, axis=0).clip(max=1),
                f"best radius: {', '.join(map(str, peaks))}",
            )
        )
        found.append((8, protocol, "", "", ratio, "the same under every protocol"))
    return [
        {
            "claim": claim,
            "protocol": protocol,
            "task": environment,
            "ball": BALL_NAMES.get(kind, ""),
            "theirs": _theirs(claim, environment, kind),
            "ours": float(ours),
            "low": float(low),
            "high": float(high),
            "verdict": verdict(claim, low, high),
            "remark": remark,
        }
        for claim, protocol, environment, kind, (ours, low, high), remark in sorted(
            found, key=lambda row: row[0]
        )
    ]


def ledger(judged: Rows, beside: Rows) -> str:
    """Return `claims.md`."""
    parts = [
        "# Ledger of claims",
        "`python -m reproduce` writes this page from the CSV files beside it. Each claim has a "
        "measure and a least value. `low` and `high` carry the ends of the figures' bands "
        "through the measure. A claim **holds** if `low` reaches the least value, **fails** if "
        "`high` does not, and is **mixed** otherwise. It is **degenerate** where the optimal "
        "value is 0 everywhere, so that there is nothing to measure. The paper states its claims "
        "in words: the measures and the least values are ours. `theirs` is the same measure on "
        "the paper's numbers, where it has any.",
        "The leads of claims 4 and 5 under `tuned` have a limit. Only the robust side was tuned, "
        "on the test games, and another discount gives the non-robust policy about as much: 0.999 "
        "on the lake, and 0.9 for the gambler.",
    ]
    for number, claim in CLAIMS.items():
        rows = [
            {k: v for k, v in row.items() if k != "claim"} for row in matching(judged, claim=number)
        ]
        parts += [
            f"## {number}. {claim.text}",
            f"Measure: {claim.measure}. Least value: {claim.least}.",
            markdown_table(rows),
        ]
    names = {
        "environment": "task",
        "series": "series",
        "x": "at",
        "theirs": "theirs",
        "y": "ours",
        "low": "low",
        "high": "high",
        "inside": "inside",
    }
    parts += [
        "## The paper's numbers beside ours",
        f"For TV, under `published`. **{len(matching(beside, inside='no'))} of {len(beside)} are "
        "outside our range over seeds.** That range leaves out runs that never win. For a "
        "deviation it is the 95% range of an F test. Our win ratios are exact, while theirs come "
        "from played games and carry that noise. Their errors are read from a plot, to two or "
        "three digits.",
        markdown_table([{new: row[old] for old, new in names.items()} for row in beside]),
    ]
    return "\n\n".join(parts) + "\n"


def changes_table(rows: Rows) -> str:
    """Return `changes.md`."""
    parts = [
        "# From the text to the notebooks",
        "`python -m reproduce` writes this page from `changes.csv`, which also has the spread "
        "over seeds. `added` rows apply the notebooks' changes in turn, so the last is the "
        "`published` protocol. `undone` rows take that protocol and undo one change. `lead` is "
        "the robust policy's mean lead in games won on the shifted tests, and `error` is REVI's "
        "final error at the smallest N. The notebooks' inexact duals and reseeded games are not "
        "replayed.",
    ]
    for environment, kind in grouped(rows, "environment", "set"):
        table = [
            {
                "mode": mode,
                "change": name,
                **dict(zip(line["measure"].tolist(), line["y"].round(4).tolist())),
                "never win": f"{line['never_win'][0]:.0f} of {line['seeds'][0]:.0f}",
            }
            for (mode, name), line in grouped(
                matching(rows, environment=environment, set=kind), "mode", "x"
            ).items()
        ]
        parts += [f"## {TASKS[environment].title}, {BALL_NAMES[kind]}", markdown_table(table)]
    return "\n\n".join(parts) + "\n"
