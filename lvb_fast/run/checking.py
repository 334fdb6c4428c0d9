"""A run's dry run: its unreadable files, its frames and memory, and its evidence recall."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from lvb_fast.dataset import DataFolder, DatasetError, read_annotations
from lvb_fast.run.evaluation import optional_selector
from lvb_fast.run.log import RunError
from lvb_fast.run.recall import NEAR_SECONDS, Recall
from lvb_fast.run.settings import Settings, Subset
from lvb_fast.run.tasks import Task, make_tasks
from lvb_fast.run.views import VideoViews, choose_views
from lvb_fast.selection import SelectionSpec
from lvb_fast.video import Video, VideoError
from lvb_fast.video.native import core

_PROBE_SECONDS = 10.0


@dataclass
class CountNeeds:
    """One frame count, over the questions whose files are readable."""

    frames: int
    questions: int = 0
    frames_given: int = 0
    fewer_than_asked: int = 0
    """Questions that get fewer frames than the count."""
    clamped: int = 0
    """Questions with an index past their video's last frame."""
    recall: Recall = field(default_factory=Recall)


@dataclass
class Findings:
    questions: int
    videos: int
    counts: list[CountNeeds]
    problems: dict[str, list[str]] = field(default_factory=dict)
    """For each error, the ids of the questions that it would fail."""
    distinct_frames: int = 0
    """What a run decodes, since it serves all counts and questions with one pass."""
    largest_video_bytes: int = 0
    """The most frame memory that one video takes. With size "auto", at the video's own size."""


def check(
    data: str | os.PathLike[str],
    *,
    frames: int | Iterable[int] | None = None,
    annotations: str | os.PathLike[str] | None = None,
    selection: SelectionSpec | None = None,
    subset: Subset | None = None,
    near: float = NEAR_SECONDS,
    **settings: Any,
) -> Findings:
    """Takes the arguments of `evaluate`. It downloads no video, and decodes one frame of each."""
    if not near >= 0:
        raise RunError(f"near is {near}; it must be 0 or more seconds")
    prompting, folder = Settings(**settings), DataFolder(data)
    counts = prompting.frame_counts(frames)
    split = read_annotations(folder.annotations(annotations))
    questions = (subset or Subset()).apply(split)
    selector = optional_selector(selection, split, counts)
    tasks = make_tasks(questions, counts, prompting.rules)
    findings = Findings(len(questions), len(tasks), [CountNeeds(count) for count in counts])

    def inspect(task: Task) -> VideoViews:
        chosen = choose_views(task, folder, prompting, selector)
        # A run would stop at broken subtitles, but a user wants to hear of both files at once.
        with_frames = [(question, count) for question, count in task.wanted if count > 0]
        try:
            if with_frames:
                _probe(chosen.video or Video(folder.video(task.questions[0])))
        except (DatasetError, VideoError) as error:
            chosen.views = {view: seen for view, seen in chosen.views.items() if not view.indices}
            chosen.fail(with_frames, "video", error)
        return chosen

    # A selection rule may use every core itself, and need not be thread-safe.
    threads = 1 if selector else core.usable_cores()
    with ThreadPoolExecutor(threads) as pool:
        # In slices, so that only a few videos are open at once.
        for first in range(0, len(tasks), 4 * threads):
            for chosen in pool.map(inspect, tasks[first : first + 4 * threads]):
                _tally(findings, chosen, prompting, near)
    return findings


def _probe(video: Video) -> None:
    """An unfinished download can have a whole index, so try a cheap frame near the end."""
    video.get_frames_at(video.snap([len(video) - 1], _PROBE_SECONDS), threads=1)


def _tally(findings: Findings, chosen: VideoViews, settings: Settings, near: float) -> None:
    for record in chosen.failures:
        ids = findings.problems.setdefault(str(record.error), [])
        ids += [] if record.id in ids else [record.id]
    needs = {entry.frames: entry for entry in findings.counts}
    for view, questions in chosen.views.items():
        for question, count in ((q, n) for q, counts in questions.items() for n in counts):
            needs[count].questions += 1
            needs[count].frames_given += len(view.indices)
            needs[count].fewer_than_asked += len(view.indices) < count
            needs[count].clamped += view.clamped > 0
            if chosen.video:
                needs[count].recall.add(chosen.video, view.indices, question.position, near)
    if chosen.video:
        indices = chosen.distinct_indices
        findings.distinct_frames += len(indices)
        nbytes = chosen.frame_bytes(settings.frame_size(chosen.video.height, chosen.video.width))
        findings.largest_video_bytes = max(findings.largest_video_bytes, nbytes)
