"""Uncertainty sets: one file for each ball. Their duals are in `kernels/backup/duals`."""

# The classes of `revi` that the command's `--set` names, in lower case.
BUILT_IN = ("TV", "Chi2", "KL", "Wasserstein", "Contamination", "Interval", "CVaR")
