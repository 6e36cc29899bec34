"""What comparisons and scaling studies share: learners, counted draws, and resumable cells."""

from revi.io.files import write_text
from revi.statistics.sample_sizes import bisect_log_samples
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
    "BudgetExceeded",
    "Failure",
    "Learner",
    "MeteredSimulator",
    "Rows",
    "bisect_log_samples",
    "grouped",
    "markdown_table",
    "matching",
    "plug_in",
    "policy_loss",
    "read_rows",
    "resampled_means",
    "revi_learner",
    "robust_q_learning",
    "run_cells",
    "write_rows",
    "write_text",
]
