"""Frames that another method chose, read from the files that papers publish."""

import glob
import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lvb_fast.dataset import Question
from lvb_fast.dataset.parsing import as_integer, as_list, as_number, as_text, parse_json, parse_rows
from lvb_fast.selection.selector import Query, SelectionError, Selector, digest
from lvb_fast.video import Video

_COUNT = "{frames}"
_SECONDS_FIELD = "keyframe_timestamps"
_FIELDS = ("keyframe_indices", "frame_idx", _SECONDS_FIELD)
# Annotated durations are up to 2 s off, and nothing in the benchmark exceeds 60 frames a second.
_SLACK_SECONDS = 3
_HIGHEST_FPS = 125


@dataclass(frozen=True)
class _Choice:
    values: list[float]
    in_seconds: bool = False

    def frames(self, video: Video, count: int) -> list[int]:
        values = sorted(self.values)
        if len(values) > count:
            values = [values[(2 * i + 1) * len(values) // (2 * count)] for i in range(count)]
        end = video.duration + _SLACK_SECONDS
        last = max(self.values)
        if last > (end if self.in_seconds else end * video.fps):
            raise SelectionError(
                f"the selection names {'second' if self.in_seconds else 'frame'} {last:g}, but "
                f"{video.name} has {len(video)} frames in {video.duration:.1f} s: it was made for "
                "another video or frame rate"
            )
        if not self.in_seconds:
            return [int(value) for value in values]
        return video.select(timestamps=np.minimum(values, video.timestamps[-1]))


class PublishedSelector(Selector):
    """`pattern` names one file for every count, or with {frames} in it, one file for each."""

    per_question = True

    def __init__(self, pattern: str, questions: Sequence[Question], counts: Sequence[int]) -> None:
        paths = {count: Path(pattern.replace(_COUNT, str(count))) for count in counts}
        files = {path: _read(path, questions) for path in dict.fromkeys(paths.values())}
        self._choices = {count: files[path] for count, path in paths.items()}
        for count, path in paths.items():
            _warn_of_another_budget(path, files[path], count)
        # Every file that fits the pattern counts, so that a run can gain a frame count later.
        names = glob.glob(glob.escape(pattern).replace(_COUNT, "[0-9]*"))  # noqa: PTH207
        content = b"".join(Path(name).read_bytes() for name in sorted(names))
        self.identity = f"{Path(pattern).name} {digest(content)}"

    def select(
        self, video: Video, queries: Sequence[Query], counts: Sequence[int]
    ) -> list[dict[int, list[int]]]:
        return [
            {n: self._choices[n][query.id].frames(video, n) for n in counts} for query in queries
        ]


def _read(path: Path, questions: Sequence[Question]) -> dict[str, _Choice]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SelectionError(f"cannot read the selection {path}: {error.strerror}") from None
    rows = parse_json(data, path)
    if not isinstance(rows, list) or not rows:
        raise SelectionError(f"{path} must hold a list, one entry a question, not {rows!r:.60}")
    match = _by_position if isinstance(rows[0], list) else _by_identity
    choices = match(rows, path, questions)
    for question in questions:
        choice = choices[question.id]
        limit = (question.duration + _SLACK_SECONDS) * (1 if choice.in_seconds else _HIGHEST_FPS)
        if max(choice.values) > limit:
            raise SelectionError(
                f"{path} does not fit these annotations: {max(choice.values):g} lies past the end "
                f"of the {question.duration:g} s video of {question.id!r}. Is the order the same?"
            )
    return choices


def _by_position(rows: list[Any], path: Path, questions: Sequence[Question]) -> dict[str, _Choice]:
    if len(rows) != len(questions):
        raise SelectionError(
            f"{path} has {len(rows)} lists of frames and no ids, and the annotations have "
            f"{len(questions)} questions; use the whole annotation file that it was made for"
        )
    choices = parse_rows([{"frames": row} for row in rows], path, "list", _frame_list)
    return {question.id: choice for question, choice in zip(questions, choices, strict=True)}


def _frame_list(row: dict[str, Any]) -> _Choice:
    return _choice(row["frames"], "frames")


def _by_identity(rows: list[Any], path: Path, questions: Sequence[Question]) -> dict[str, _Choice]:
    """Entries are found by id, or without one by video and question; the rest must agree."""
    entries: dict[object, list[tuple[dict[str, Any], _Choice]]] = {}
    for key, row, choice in parse_rows(rows, path, "entry", _entry):
        entries.setdefault(key, []).append((row, choice))
    choices = {}
    for question in questions:
        found = entries.get(question.id) or [
            (row, choice)
            for row, choice in entries.get((question.video_id, _words(question.question)), [])
            if row.get("candidates", list(question.candidates)) == list(question.candidates)
        ]
        if not found:
            raise SelectionError(
                f"{path} has no entry for the question {question.id!r}: none has that id, "
                "or else its video_id and its exact text"
            )
        for row, choice in found:
            if choice != found[0][1]:
                raise SelectionError(f"{path} has differing entries for {question.id!r}")
            _check_agreement(row, question, path)
        choices[question.id] = found[0][1]
    return choices


def _entry(row: dict[str, Any]) -> tuple[object, dict[str, Any], _Choice]:
    fields = [field for field in _FIELDS if field in row]
    if not fields:
        raise ValueError(f"it has none of the fields {', '.join(_FIELDS)}")
    choice = _choice(row[fields[0]], fields[0])
    if "id" in row:
        return as_text(row["id"], "id"), row, choice
    if not {"video_id", "question"} <= row.keys():
        raise ValueError("it needs an id, or a video_id and a question")
    text = _words(as_text(row["question"], "question"))
    return (as_text(row["video_id"], "video_id"), text), row, choice


def _choice(values: Any, field: str) -> _Choice:
    parse = as_number if field == _SECONDS_FIELD else as_integer
    numbers = [parse(value, f"a value in {field}") for value in as_list(values, field)]
    if not numbers:
        raise ValueError(f"{field} is empty")
    if min(numbers) < 0:
        raise ValueError(f"{field} holds {min(numbers):g}; it must hold nothing negative")
    return _Choice(numbers, in_seconds=field == _SECONDS_FIELD)


def _check_agreement(row: dict[str, Any], question: Question, path: Path) -> None:
    for field in ("video_id", "question"):
        ours = getattr(question, field)
        if field in row and _words(str(row[field])) != _words(ours):
            raise SelectionError(
                f"{path} was made for other annotations: the {field} of {question.id!r} is "
                f"{row[field]!r:.200} there and {ours!r:.200} here"
            )


def _words(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _warn_of_another_budget(path: Path, choices: dict[str, _Choice], count: int) -> None:
    budget = max(len(choice.values) for choice in choices.values())
    if budget != count:
        effect = "evenly thinned, which is not the published method" if budget > count else "all"
        logging.getLogger(__name__).warning(
            "%s holds up to %d frames a question; at %d the model gets them %s",
            *(path, budget, count, effect),
        )
