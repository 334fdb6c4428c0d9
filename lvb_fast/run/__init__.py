"""Running a model over a dataset, and the log that a run leaves."""

from lvb_fast.run.log import Record, RunError, RunLog, Timing, read_run

__all__ = ["Record", "RunError", "RunLog", "Timing", "read_run"]
