"""One video's prompts, for every question and count, from a single decode pass."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lvb_fast.dataset import Cue, DataFolder, interleave
from lvb_fast.models import Clip, Frame, Model, ModelOptions, ModelSpec, Prompt
from lvb_fast.run.log import Record, Timing
from lvb_fast.run.settings import Resources, Settings
from lvb_fast.run.tasks import Task
from lvb_fast.run.views import View, choose_views
from lvb_fast.selection import Selector
from lvb_fast.video import VideoError


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a worker needs besides its tasks. It pickles, so the worker may be remote."""

    data: DataFolder
    model: ModelSpec
    options: ModelOptions
    settings: Settings
    selector: Selector | None
    resources: Resources


@dataclass(frozen=True)
class Ask:
    """A prompt, and the records that its reply completes: several counts can give one prompt."""

    prompt: Prompt
    records: list[Record]


class VideoPrompts:
    """Made in two steps, so that the frames' memory is known before it is taken."""

    def __init__(self, task: Task, job: Job, model: Model, device: str) -> None:
        started = time.perf_counter()
        self._job, self._model, self._device = job, model, device
        self._chosen = choose_views(task, job.data, job.settings, job.selector)
        self._frames: dict[int, Frame] | None = None
        self._size = self._frame_size()
        self.nbytes = self._chosen.frame_bytes(self._size)
        self.failures = self._chosen.failures
        """Complete once `batches` is exhausted."""
        self.timing = Timing(
            video_path=task.video_path, select_seconds=time.perf_counter() - started
        )

    def decode(self) -> None:
        """Hold each distinct frame once. If that fails, `batches` finds what is affected."""
        try:
            self._frames = self._decode(self._chosen.distinct_indices)
        except (VideoError, MemoryError):
            self._frames = None

    def batches(self) -> Iterator[list[Ask]]:
        """The prompts, fewest frames first: in one batch, unless the single pass failed."""
        views = sorted(self._chosen.views, key=lambda view: len(view.indices))
        if self._frames is not None:
            yield [ask for view in views for ask in self._asks(view, self._frames)]
            self._frames = None
            return
        for view in views:
            try:
                yield self._asks(view, self._decode(sorted(set(view.indices))))
            except VideoError as error:
                self._chosen.fail_view(view, "video", error)
            except MemoryError as error:
                self._chosen.fail_view(view, "memory", error)

    def _frame_size(self) -> tuple[int, int]:
        video, settings = self._chosen.video, self._job.settings
        if video is None:
            return 0, 0
        size = settings.frame_size(video.height, video.width)
        if settings.size != "auto":
            return size
        return self._model.frame_size(*size, as_video=settings.as_video) or size

    def _decode(self, indices: Sequence[int]) -> dict[int, Frame]:
        if not indices:
            return {}
        assert self._chosen.video is not None
        started = time.perf_counter()
        try:
            frames = self._chosen.video.get_frames_at(
                indices,
                size=self._size,
                interpolation=self._model.interpolation,
                device=self._device,
                threads=self._job.resources.threads,
                decoders=self._job.resources.decoders,
            )
        finally:
            self.timing.decode_seconds += time.perf_counter() - started
        self.timing.frames_delivered += len(frames)
        self.timing.pictures_decoded += frames.stats.pictures_decoded
        self.timing.bytes_read += frames.stats.bytes_read
        pixels = frames.numpy() if frames.device == "cpu" else frames.torch()
        return {
            index: Frame(picture, index, seconds)
            for picture, index, seconds in zip(pixels, indices, frames.timestamps, strict=True)
        }

    def _asks(self, view: View, frames: Mapping[int, Frame]) -> list[Ask]:
        rules = self._job.settings.rules
        items = self._items(view, tuple(frames[index] for index in view.indices))
        context = tuple(rules.context(items))
        given = Record(
            id="",
            frames=0,
            frame_indices=list(view.indices),
            clamped=view.clamped,
            size=list(self._size) if view.indices else None,
            cues=[item.number for item in items if isinstance(item, Cue)],
        )
        return [
            Ask(
                Prompt(question.id, context, rules.question_texts(question), question.candidates),
                [replace(given, id=question.id, frames=count) for count in counts],
            )
            for question, counts in self._chosen.views[view].items()
        ]

    def _items(self, view: View, frames: tuple[Frame, ...]) -> Sequence[Frame | Clip | Cue]:
        cues = () if view.subtitles == "none" else self._chosen.cues
        items = interleave(frames, view.times, cues, keep_all=view.subtitles == "all")
        video = self._chosen.video
        if video is None or not frames or not self._job.settings.as_video:
            return items
        clip = Clip(frames, video.fps, video.duration, len(video))
        return [clip, *(item for item in items if isinstance(item, Cue))]
