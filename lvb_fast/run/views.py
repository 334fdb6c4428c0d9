"""Which frames and cues each question is shown, decided before any pixel is decoded."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lvb_fast.dataset import QUESTION_ONLY, SUBTITLES_ONLY, Cue, DataFolder, DatasetError, Question
from lvb_fast.dataset.protocols import Subtitles
from lvb_fast.run.log import Failure, Record
from lvb_fast.run.settings import Settings
from lvb_fast.run.tasks import Task
from lvb_fast.selection import SelectionError, Selector
from lvb_fast.video import Video, VideoError


@dataclass(frozen=True)
class View:
    """What comes before a question in its prompt. Questions with equal views share their work."""

    subtitles: Subtitles
    indices: tuple[int, ...] = ()
    times: tuple[float, ...] = ()
    """The seconds by which cues are placed among the frames."""
    clamped: int = 0


_BASELINES = {QUESTION_ONLY: View("none"), SUBTITLES_ONLY: View("all")}


@dataclass
class VideoViews:
    """One task's views. Each answer that it wants is in `views` or in `failures`."""

    video: Video | None = None
    cues: Sequence[Cue] = ()
    views: dict[View, dict[Question, list[int]]] = field(default_factory=dict)
    """For each view, the questions that see it, and at which counts."""
    failures: list[Record] = field(default_factory=list)

    @property
    def distinct_indices(self) -> list[int]:
        return sorted({index for view in self.views for index in view.indices})

    def frame_bytes(self, size: tuple[int, int]) -> int:
        return len(self.distinct_indices) * size[0] * size[1] * 3

    def add(self, view: View, question: Question, count: int) -> None:
        self.views.setdefault(view, {}).setdefault(question, []).append(count)

    def fail(self, wanted: Sequence[tuple[Question, int]], stage: Failure, error: object) -> None:
        self.failures += [
            Record(id=question.id, frames=count, failure=stage, error=str(error) or repr(error))
            for question, count in wanted
        ]

    def fail_view(self, view: View, stage: Failure, error: object) -> None:
        questions = self.views.pop(view)
        self.fail([(q, count) for q, counts in questions.items() for count in counts], stage, error)


def choose_views(
    task: Task, data: DataFolder, settings: Settings, selector: Selector | None
) -> VideoViews:
    """A missing or broken file fails only the answers that need it."""
    result = VideoViews()
    wanted = task.wanted
    frames_need_cues = settings.subtitle_mode != "none" or (selector and selector.per_question)
    need_cues = [(q, n) for q, n in wanted if n == SUBTITLES_ONLY or (n > 0 and frames_need_cues)]
    try:
        result.cues = data.cues(task.questions[0]) if need_cues else ()
    except DatasetError as error:
        result.fail(need_cues, "subtitles", error)
        wanted = [pair for pair in wanted if pair not in need_cues]

    for question, count in wanted:
        if count in _BASELINES:
            result.add(_BASELINES[count], question, count)
    if not (wanted := [(question, count) for question, count in wanted if count > 0]):
        return result

    try:
        result.video = Video(data.video(task.questions[0]))
        views = _frame_views(result.video, wanted, result.cues, settings, selector)
    except (DatasetError, VideoError) as error:
        result.fail(wanted, "video", error)
    except SelectionError as error:
        result.fail(wanted, "selection", error)
    except MemoryError as error:
        result.fail(wanted, "memory", error)
    else:
        for view, (question, count) in zip(views, wanted, strict=True):
            result.add(view, question, count)
    return result


def _frame_views(
    video: Video,
    wanted: Sequence[tuple[Question, int]],
    cues: Sequence[Cue],
    settings: Settings,
    selector: Selector | None,
) -> list[View]:
    questions = list(dict.fromkeys(question for question, _ in wanted))
    counts = sorted({count for _, count in wanted})
    if selector:
        chosen = selector.choose(video, questions, cues, counts)
        return [_view(video, chosen[question.id][count], settings) for question, count in wanted]

    first, rules = questions[0], settings.rules
    if not rules.frames_given(first, 1):
        raise SelectionError(
            f"the {rules.name} protocol takes one frame a second at most, and {first.video_path} "
            f"is annotated as {first.duration} s long"
        )
    by_count = {
        n: _view(video, rules.indices(video, first, n), settings, rules.times(video, first, n))
        for n in counts
    }
    return [by_count[count] for _, count in wanted]


def _view(
    video: Video, chosen: Sequence[int], settings: Settings, times: Sequence[float] | None = None
) -> View:
    last = len(video) - 1
    indices = [min(index, last) for index in chosen]
    if settings.tolerance:
        indices = sorted(video.snap(indices, settings.tolerance))
    if settings.tolerance or times is None:
        times = video.timestamps[indices].tolist()
    clamped = sum(index > last for index in chosen)
    return View(settings.subtitle_mode, tuple(indices), tuple(times), clamped)
