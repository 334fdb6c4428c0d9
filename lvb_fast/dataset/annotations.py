"""Questions, from LongVideoBench's JSON and parquet annotation files."""

import itertools
import os
import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lvb_fast.dataset.parsing import (
    DatasetError,
    as_integer,
    as_list,
    as_number,
    as_text,
    parse_json,
    parse_rows,
)

LETTERS = string.ascii_uppercase
DURATION_GROUPS = (15, 60, 600, 3600)
LEVELS = {
    "L1-Perception": ("S2E", "S2O", "S2A", "E2O", "O2E", "T2E", "T2O", "T2A"),
    "L2-Relation": ("E3E", "O3O", "SSS", "SOS", "SAA", "T3E", "T3O", "TOS", "TAA"),
}
CATEGORIES = tuple(itertools.chain(*LEVELS.values()))


@dataclass(frozen=True, kw_only=True)
class Question:
    """One annotation. The fields have the names that the JSON files give them."""

    id: str
    question: str
    candidates: tuple[str, ...]
    correct_choice: int | None
    """From 0; None in the test split."""
    video_id: str
    video_path: str
    subtitle_path: str
    duration: float
    """Annotated seconds, which may differ from the file's."""
    duration_group: int
    question_category: str
    starting_timestamp_for_subtitles: float = 0.0
    position: tuple[int, ...] = ()
    """Frame numbers of the moments referred to; only the validation JSON has them."""

    @property
    def answer(self) -> str | None:
        """The correct letter."""
        return None if self.correct_choice is None else LETTERS[self.correct_choice]

    @property
    def level(self) -> str | None:
        """A key of `LEVELS`. It follows from the category: the files omit or respell it."""
        return next((key for key, names in LEVELS.items() if self.question_category in names), None)


def read_annotations(path: str | os.PathLike[str]) -> list[Question]:
    """The questions of a .json or .parquet file, in file order."""
    return parse_annotations(read_rows(path), path)


def read_rows(path: str | os.PathLike[str]) -> Any:
    """What an annotation file holds, unchecked."""
    path = Path(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DatasetError(f"cannot read the annotations {path}: {error.strerror}") from None
    if path.suffix != ".parquet":
        return parse_json(data, path)

    import pyarrow.parquet

    try:
        return pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read().to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise DatasetError(f"{path} is not a valid parquet file: {error}") from None


def parse_annotations(rows: Any, name: object) -> list[Question]:
    questions = parse_rows(rows, name, "question", _question)
    if not questions:
        raise DatasetError(f"{name} holds no questions")
    [(commonest, count)] = Counter(question.id for question in questions).most_common(1)
    if count > 1:
        raise DatasetError(f"{name}: {count} questions have the id {commonest!r}")
    return questions


def group_by_video(questions: Iterable[Question]) -> list[list[Question]]:
    """Lists of the questions that share their frames and subtitles, in order of appearance."""
    groups: dict[object, list[Question]] = {}
    for q in questions:
        key = (q.video_path, q.subtitle_path, q.duration, q.starting_timestamp_for_subtitles)
        groups.setdefault(key, []).append(q)
    return list(groups.values())


def _question(row: dict[str, Any]) -> Question:
    candidates = _candidates(row)
    video_path = as_text(row["video_path"], "video_path")
    duration = as_number(row["duration"], "duration")
    if duration <= 0:
        raise ValueError(f"duration is {duration}; it must be positive")
    offset = "starting_timestamp_for_subtitles"
    return Question(
        id=as_text(row["id"], "id"),
        question=as_text(row["question"], "question"),
        candidates=candidates,
        correct_choice=_correct_choice(row.get("correct_choice"), len(candidates)),
        video_id=as_text(row.get("video_id", video_path), "video_id"),
        video_path=video_path,
        subtitle_path=as_text(row["subtitle_path"], "subtitle_path"),
        duration=duration,
        duration_group=as_integer(row["duration_group"], "duration_group"),
        question_category=as_text(row["question_category"], "question_category"),
        starting_timestamp_for_subtitles=as_number(row[offset], offset),
        position=tuple(
            as_integer(frame, "position")
            for frame in as_list(row.get("position") or [], "position")
        ),
    )


def _candidates(row: dict[str, Any]) -> tuple[str, ...]:
    if "candidates" in row or "option0" not in row:
        options = as_list(row["candidates"], "candidates")
    else:
        columns = (f"option{number}" for number in itertools.count())
        options = [row[column] for column in itertools.takewhile(row.__contains__, columns)]
        while options and options[-1] in ("N/A", None):
            options.pop()
    if not 2 <= len(options) <= len(LETTERS):
        raise ValueError(f"it has {len(options)} candidates; it must have 2 to {len(LETTERS)}")
    return tuple(as_text(option, "a candidate") for option in options)


def _correct_choice(value: Any, candidates: int) -> int | None:
    if value is None or value == -1:
        return None
    choice = as_integer(value, "correct_choice")
    if not 0 <= choice < candidates:
        raise ValueError(f"correct_choice is {choice}; it must be from 0 to {candidates - 1}")
    return choice
