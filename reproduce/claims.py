"""Each of the paper's claims, judged from the CSV files by a stated rule."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reproduce.bands import Band, Columns
from reproduce.paper import PAPER_BEST_RADIUS, THEIRS
from reproduce.protocols import BALL_NAMES, TASKS
from revi.studies import Rows, grouped, matching


class Claim(NamedTuple):
    """A claim holds if its measure is at least `least`."""

    text: str
    measure: str
    least: float


CLAIMS = {
    1: Claim(
        text="The error falls quickly with the iteration k",
        measure="the error at k = 1, over the error at the end of the curve",
        least=3,
    ),
    2: Claim(
        text="The final value approaches the optimum as N grows",
        measure="the error at the smallest N, over the error at the largest",
        least=3,
    ),
    3: Claim(
        text="The gambler's non-robust policy wins far less as heads fall",
        measure="its wins at heads 0.6, less those at 0.45",
        least=0.2,
    ),
    4: Claim(
        text="The gambler's robust policy does consistently better",
        measure="its least lead over heads 0.2 to 0.45",
        least=0.001,
    ),
    5: Claim(
        text="The lake's robust policy does consistently better",
        measure="its least lead over random actions 0.1 to 0.5",
        least=0.001,
    ),
    6: Claim(
        text="REVI's policy closely follows the robust one at large N",
        measure="1 less the widest gap between their wins, at N = 3000",
        least=0.95,
    ),
    7: Claim(
        text=f"On the lake, the TV radius {PAPER_BEST_RADIUS} wins most",
        measure="its wins over the best radius's, at the worst of random actions 0.1 to 0.5",
        least=0.99,
    ),
    8: Claim(
        text="A non-robust policy can lose the order of 1 / (1 - discount)",
        measure="the least, over discounts, of the gap over discount / (198 (1 - discount))",
        least=1,
    ),
}


class Case(NamedTuple):
    """Where a claim was measured. A field that does not apply is empty."""

    protocol: str
    environment: str = ""
    kind: str = ""


class Measurement(NamedTuple):
    """A claim's measure, with the range that the ends of the figure's bands give it."""

    claim: int
    measure: Band
    remark: str = ""


def judge(results: Rows, search: Rows, gap: Rows) -> Rows:
    """Return a row for each claim under each protocol, task and ball."""
    judged = []
    for protocol, environment, kind in grouped(results, "protocol", "environment", "set"):
        case = Case(protocol, environment, kind)
        rows = matching(results, protocol=protocol, environment=environment, set=kind)
        judged += [_row(case, found) for found in _measure_figure(environment, rows)]
    for (protocol,) in grouped(search, "protocol"):
        best_radius = _best_radius(matching(search, protocol=protocol))
        judged.append(_row(Case(protocol, "frozenlake", "tv"), best_radius))
        judged.append(_row(Case(protocol), _robustness_gap(gap)))
    return sorted(judged, key=lambda row: row["claim"])


def verdict(claim: int, low: float, high: float) -> str:
    """Judge a claim by the range of its measure. A ratio of nothing to nothing tests nothing."""
    if np.isnan(low) and np.isnan(high):
        return "degenerate"
    if low >= CLAIMS[claim].least:
        return "holds"
    if high < CLAIMS[claim].least:
        return "fails"
    return "mixed"


def _row(case: Case, found: Measurement) -> dict[str, object]:
    low = float(found.measure.low)
    high = float(found.measure.high)
    return {
        "claim": found.claim,
        "protocol": case.protocol,
        "task": case.environment,
        "ball": BALL_NAMES.get(case.kind, ""),
        "theirs": _their_measure(found.claim, case),
        "ours": float(found.measure.y),
        "low": low,
        "high": high,
        "verdict": verdict(found.claim, low, high),
        "remark": found.remark,
    }


def _measure_figure(environment: str, rows: Rows) -> list[Measurement]:
    """Measure claims 1 to 6, from the rows of one figure and ball."""
    lines = grouped(rows, "panel", "series")
    by_sweep = lines["iterations", "error"]
    by_samples = lines["samples", "error"]
    non_robust = Band.from_columns(lines["robustness", "non-robust"])
    robust = Band.from_columns(lines["robustness", "robust"])
    learned = Band.from_columns(lines["robustness", "N=3000"])

    found = [_fall_with_sweeps(by_sweep), _fall_with_samples(by_samples)]
    if environment == "gambler":
        found.append(_fall_with_heads(non_robust))
    found.append(_robust_lead(environment, robust, non_robust))
    found.append(_closeness(learned, robust, by_samples))
    return found


def _first_over_last(errors: Columns) -> Band:
    band = Band.from_columns(errors)
    return band.at(0).over(band.at(-1))


def _first_to_last(errors: Columns) -> str:
    return f"{errors['y'][0]:.3g} to {errors['y'][-1]:.3g}"


def _fall_with_sweeps(errors: Columns) -> Measurement:
    last_sweep = errors["x"][-1]
    remark = f"{_first_to_last(errors)} by k = {last_sweep:.0f}"
    return Measurement(claim=1, measure=_first_over_last(errors), remark=remark)


def _fall_with_samples(errors: Columns) -> Measurement:
    remark = _first_to_last(errors)
    if np.all(errors["y"] != 0):  # An error of 0 has no logarithm.
        exponent, _ = np.polyfit(np.log(errors["x"]), np.log(errors["y"]), deg=1)
        remark += f", like N^{exponent:.2f}"
    return Measurement(claim=2, measure=_first_over_last(errors), remark=remark)


def _fall_with_heads(non_robust: Band) -> Measurement:
    heads = TASKS["gambler"].tests
    as_trained = non_robust.at(heads.index(0.6))
    shifted = non_robust.at(heads.index(0.45))
    return Measurement(claim=3, measure=as_trained.minus(shifted))


def _robust_lead(environment: str, robust: Band, non_robust: Band) -> Measurement:
    lead = robust.minus(non_robust).at(TASKS[environment].shifted_indices)
    return Measurement(
        claim=4 if environment == "gambler" else 5,
        measure=lead.least(),
        remark=f"mean lead {lead.y.mean():.3f}",
    )


def _closeness(learned: Band, robust: Band, errors: Columns) -> Measurement:
    gap = learned.minus(robust)
    # At each test, the most and the least that the bands allow the gap's size to be.
    widest = np.maximum(-gap.low, gap.high)
    narrowest = np.maximum(gap.low, -gap.high).clip(min=0)
    closeness = Band(y=1 - np.abs(gap.y), low=1 - widest, high=1 - narrowest).least()
    if np.all(errors["y"] == 0):  # V* is 0 everywhere, so the policies agree by a tie alone.
        undefined = np.array(np.nan)
        closeness = Band(undefined, undefined, undefined)
    return Measurement(claim=6, measure=closeness)


def _best_radius(search: Rows) -> Measurement:
    shares = []
    best_radii = set()
    for curve in grouped(search, "random_actions").values():
        radii = curve["x"].tolist()
        won = Band.from_columns(curve)
        our_best = int(won.y.argmax())
        their_best = radii.index(PAPER_BEST_RADIUS)
        shares.append(won.at(their_best).over(won.at(our_best)))
        best_radii.add(radii[our_best])
    share_by_test = Band(
        y=np.array([share.y for share in shares]),
        low=np.array([share.low for share in shares]),
        high=np.array([share.high for share in shares]),
    )
    least_share = share_by_test.least().clip(high=1)  # No radius wins more than the best.
    listed = ", ".join(str(radius) for radius in sorted(best_radii))
    return Measurement(claim=7, measure=least_share, remark=f"best radius: {listed}")


def _robustness_gap(rows: Rows) -> Measurement:
    (columns,) = grouped(rows).values()
    gap = columns["gap"]
    error_bound = columns["error_bound"]
    theorem = columns["theorem"]
    ratio = Band(
        y=gap / theorem, low=(gap - error_bound) / theorem, high=(gap + error_bound) / theorem
    )
    return Measurement(claim=8, measure=ratio.least(), remark="the same under every protocol")


def _their_measure(claim: int, case: Case) -> str:
    """Return the claim's measure on the paper's own numbers, or why there is none."""
    if claim == 2 and case.kind == "tv":
        errors = THEIRS[case.environment, "error"]
        return f"{errors[0] / errors[-1]:.3g}"
    if claim == 5 and case.kind == "tv":
        robust = np.array(THEIRS[case.environment, "robust"])
        non_robust = np.array(THEIRS[case.environment, "non-robust"])
        lead = (robust - non_robust)[TASKS[case.environment].shifted_indices]
        return f"{lead.min():.3g} (mean {lead.mean():.3f})"
    if claim == 7:
        return "1"
    if claim == 8:
        return "1 or more"
    if case.kind == "kl":
        return "none"
    return "plot only"
