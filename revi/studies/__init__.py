"""What comparisons and scaling studies share: learners, counted draws, and resumable cells."""

from revi.studies.cells import Failure, run_cells
from revi.studies.learners import Learner, plug_in, policy_loss, revi_learner, robust_q_learning
from revi.studies.metered import BudgetExceeded, MeteredSimulator
from revi.studies.results import (
    Rows,
    grouped,
    markdown_table,
    matching,
    read_rows,
    resampled_means,
    write_rows,
)

__all__ = [
    "Rows",
    "grouped",
    "markdown_table",
    "matching",
    "read_rows",
    "resampled_means",
    "write_rows",
    "BudgetExceeded",
    "Failure",
    "Learner",
    "MeteredSimulator",
    "plug_in",
    "policy_loss",
    "revi_learner",
    "robust_q_learning",
    "run_cells",
]
