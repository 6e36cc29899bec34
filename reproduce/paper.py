"""The paper's own numbers."""

from __future__ import annotations

# Its search of the lake's TV radius, in the text's units.
PAPER_RADII = tuple(round(0.1 * step, 1) for step in range(1, 17))
PAPER_BEST_RADIUS = 1.2

# The TV radius for each of those units, by protocol. The notebook's is a quarter of the text's.
TEXT_RADIUS_UNIT = {"stated": 1.0, "published": 0.25, "tuned": 0.25}

# For TV, by environment and series, from the saved output of the authors' notebooks
# (github.com/kishanpb/RobustRL, commit 26f849f). The curves against N are read from their plots.
THEIRS: dict[tuple[str, str], tuple[float, ...]] = {
    ("frozenlake", "non-robust"): (0.9565, 0.5359, 0.2908, 0.1486, 0.0747, 0.0399),
    ("frozenlake", "robust"): (0.9994, 0.6825, 0.3975, 0.2141, 0.1121, 0.0543),
    ("frozenlake", "error"): (0.159, 0.139, 0.141, 0.108),
    ("frozenlake", "robust start value"): (0.33299,),
    ("frozenlake", "robust sweeps"): (165,),
    ("frozenlake", "non-robust start value"): (0.77830,),
    ("gambler", "error"): (0.54, 0.17, 0.045, 0.034, 0.028),
    ("gambler", "deviation of the error"): (0.0317, 0.0101, 0.0021, 0.00084, 0.0009),
}
