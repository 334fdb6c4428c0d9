"""LongVideoBench's files, and the protocols that turn them into prompts."""

from lvb_fast.dataset.annotations import (
    CATEGORIES,
    DURATION_GROUPS,
    LETTERS,
    LEVELS,
    Question,
    group_by_video,
    read_annotations,
)
from lvb_fast.dataset.parsing import DatasetError
from lvb_fast.dataset.subtitles import Cue, interleave

__all__ = [
    "CATEGORIES",
    "DURATION_GROUPS",
    "LETTERS",
    "LEVELS",
    "Cue",
    "DatasetError",
    "Question",
    "group_by_video",
    "interleave",
    "read_annotations",
]
