"""Exact, fast frame sampling for long videos, and a LongVideoBench evaluator built on it."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# A checkout hides the installed package, and only the installed one holds the extension.
__path__ = pkgutil.extend_path(__path__, __name__)

from lvb_fast.video import Frames, Normalize, Request, Video, VideoError, sample

if TYPE_CHECKING:
    from lvb_fast.dataset import LongVideoBenchDataset
    from lvb_fast.run import evaluate
    from lvb_fast.scoring import parse_answer

__all__ = [
    "Frames",
    "LongVideoBenchDataset",
    "Normalize",
    "Request",
    "Video",
    "VideoError",
    "evaluate",
    "parse_answer",
    "sample",
]

# Loaded on first use, so that a pipeline that only samples does not pay for the evaluator.
_EVALUATOR_NAMES = {
    "LongVideoBenchDataset": "lvb_fast.dataset",
    "evaluate": "lvb_fast.run",
    "parse_answer": "lvb_fast.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _EVALUATOR_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_EVALUATOR_NAMES[name]), name)
