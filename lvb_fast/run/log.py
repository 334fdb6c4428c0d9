"""What a run's folder holds, and how it is read. docs/log-format.md describes the files."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from lvb_fast.dataset import Question, read_annotations

FORMAT_VERSION = 1
MANIFEST = "run.json"
QUESTIONS = "questions.json"

Failure = Literal["video", "subtitles", "selection", "memory", "model", "worker"]


class RunError(ValueError):
    """A run that cannot start or go on, or a folder that is not a readable run."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """One question at one frame count: what the model was given, and what it said."""

    id: str
    frames: int
    """The count asked for. -1 is every cue and no frames; 0 is the question alone."""
    response: str | None = None
    """The model's raw text; None if the question failed."""
    failure: Failure | None = None
    """The stage that failed. `error` gives the cause."""
    error: str | None = None
    frame_indices: list[int] = field(default_factory=list)
    clamped: int = 0
    """How many of the indices lay past the last frame, and took it instead."""
    size: list[int] | None = None
    """Height and width of the frames."""
    cues: list[int] = field(default_factory=list)
    """The cues in the prompt, by their place in the subtitle file."""
    prompt_tokens: int | None = None

    def __post_init__(self) -> None:
        for name, kind in (("id", str), ("frames", int), ("response", str | None)):
            if not isinstance(value := getattr(self, name), kind):
                raise RunError(f"a record's {name} cannot be {value!r:.60}")

    @property
    def failed(self) -> bool:
        return self.response is None


@dataclass(kw_only=True)
class Timing:
    """Where the time went for one video. Selection and decoding overlap the model's work."""

    video_path: str
    select_seconds: float = 0.0
    """Opening the video, reading its subtitles and choosing frames."""
    decode_seconds: float = 0.0
    wait_seconds: float = 0.0
    """How long the model stood idle, waiting for this video."""
    model_seconds: dict[str, float] = field(default_factory=dict)
    """By frame count."""
    frames_delivered: int = 0
    pictures_decoded: int = 0
    bytes_read: int = 0


@dataclass(frozen=True, kw_only=True)
class RunLog:
    """A run's folder, read whole. A question with no record at some count is unfinished."""

    folder: Path
    settings: dict[str, Any]
    """Everything that affects answers: model, protocol, subtitles, selection and so on."""
    frame_counts: list[int]
    questions: list[Question]
    """Every question that the run was asked for, with its answer if the split has one."""
    split_size: int
    """How many questions the whole annotation file has."""
    records: dict[tuple[str, int], Record]
    """By question id and frame count. An answer supersedes a failure."""
    timings: list[Timing]


Line = TypeVar("Line", Record, Timing)

FILE_PREFIXES: dict[type[Record | Timing], str] = {Record: "records", Timing: "timings"}


def read_run(folder: str | os.PathLike[str]) -> RunLog:
    folder = Path(folder)
    manifest = read_manifest(folder)
    records: dict[tuple[str, int], Record] = {}
    for record in read_lines(folder, Record):
        key = (record.id, record.frames)
        if key not in records or records[key].failed:
            records[key] = record
    return RunLog(
        folder=folder,
        settings=manifest["settings"],
        frame_counts=manifest["frames"],
        questions=read_annotations(folder / QUESTIONS),
        split_size=manifest["split_size"],
        records=records,
        timings=list(read_lines(folder, Timing)),
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        version = manifest["format_version"]
    except (FileNotFoundError, NotADirectoryError):
        raise RunError(f"{folder} is not the folder of a run: it has no {MANIFEST}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise RunError(f"{path} is not the manifest of a run: {error!r}") from None
    if version != FORMAT_VERSION:
        raise RunError(
            f"{path} has format version {version!r}, and this lvb_fast reads {FORMAT_VERSION}; "
            "use the release that wrote it"
        )
    for key, kind in (("settings", dict), ("frames", list), ("split_size", int), ("subsets", list)):
        if not isinstance(manifest.get(key), kind):
            raise RunError(f"{path} is damaged: {key!r} is missing or is not a {kind.__name__}")
    return manifest


def read_lines(folder: Path, kind: type[Line]) -> Iterator[Line]:
    """Each whole line of every rank's file. A torn last line is a write that never finished."""
    names = {entry.name for entry in fields(kind)}
    for path in sorted(folder.glob(f"{FILE_PREFIXES[kind]}*.jsonl")):
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                if is_torn(line):
                    break  # A running rank may yet write the rest, which is not a line either.
                try:
                    values = json.loads(line)
                    yield kind(**{name: values[name] for name in names & values.keys()})
                except (ValueError, TypeError, AttributeError) as error:
                    raise RunError(
                        f"{path}, line {number} is damaged ({error}); delete the line, and "
                        "repeat the run's command to compute it again"
                    ) from None


def is_torn(line: bytes) -> bool:
    """Editors drop a file's last newline, so a line without one may still be whole."""
    if line.endswith(b"\n"):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False
