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
from lvb_fast.dataset.folder import DataFolder
from lvb_fast.dataset.official import LongVideoBenchDataset
from lvb_fast.dataset.parsing import DatasetError
from lvb_fast.dataset.protocols import PROTOCOLS, QUESTION_ONLY, SUBTITLES_ONLY, Protocol
from lvb_fast.dataset.subtitles import Cue, interleave
from lvb_fast.dataset.synthetic import write_demo_dataset

__all__ = [
    "CATEGORIES",
    "DURATION_GROUPS",
    "LETTERS",
    "LEVELS",
    "PROTOCOLS",
    "QUESTION_ONLY",
    "SUBTITLES_ONLY",
    "Cue",
    "DataFolder",
    "DatasetError",
    "LongVideoBenchDataset",
    "Protocol",
    "Question",
    "group_by_video",
    "interleave",
    "read_annotations",
    "write_demo_dataset",
]
