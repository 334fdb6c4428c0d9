"""Running a model over a dataset, and the log that a run leaves."""

from lvb_fast.run.checking import Findings, check
from lvb_fast.run.evaluation import evaluate
from lvb_fast.run.log import Record, RunError, RunLog, Timing, read_run
from lvb_fast.run.progress import Outcome
from lvb_fast.run.settings import Resources, Settings, Subset

__all__ = [
    "Findings",
    "Outcome",
    "Record",
    "Resources",
    "RunError",
    "RunLog",
    "Settings",
    "Subset",
    "Timing",
    "check",
    "evaluate",
    "read_run",
]
