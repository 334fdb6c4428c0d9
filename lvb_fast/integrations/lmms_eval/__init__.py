"""lmms-eval's LongVideoBench tasks on our sampler."""

from pathlib import Path

TASKS = Path(__file__).parent / "tasks"
"""The folder for lmms-eval's `--include_path`."""
