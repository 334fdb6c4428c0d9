"""The published ways to turn a question into frames and text. docs/protocols.md compares them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from lvb_fast.dataset.annotations import LETTERS, Question
from lvb_fast.dataset.subtitles import Cue
from lvb_fast.video import Video, formula_indices

F = TypeVar("F")
Subtitles: TypeAlias = Literal["interleaved", "all", "none"]
Layout: TypeAlias = Literal["images", "video"]

INSTRUCTION = "Answer with the option's letter from the given choices directly."

# The official loader's two frame counts that stand for a baseline without frames.
SUBTITLES_ONLY = -1
QUESTION_ONLY = 0


@dataclass(frozen=True, kw_only=True)
class Protocol:
    name: str
    """Also the name of its formula for frame numbers."""
    default_frames: int
    subtitles: Subtitles
    layout: Layout = "images"
    at_most_one_fps: bool = False
    nominal_times: bool = False
    """Cues are placed by evenly spaced times, not by the frames' own."""
    question_prefix: str = ""
    one_question_text: bool = True
    after_frame: str = ""
    after_cue: str = ""
    after_instruction: str = ""

    def frames_given(self, question: Question, count: int) -> int:
        """How many frames a request for `count` yields."""
        return max(0, min(count, int(question.duration)) if self.at_most_one_fps else count)

    def indices(self, video: Video, question: Question, count: int) -> list[int]:
        """As published: some may lie past the last frame."""
        return formula_indices(
            self.name, count, length=len(video), fps=video.fps, duration=question.duration
        )

    def times(self, video: Video, question: Question, count: int) -> list[float]:
        """The seconds by which cues are placed among the frames of `indices`."""
        if not self.nominal_times:
            return [index / video.fps for index in self.indices(video, question, count)]
        step = question.duration / count if question.duration > count else 1.0
        return [step * number for number in range(self.frames_given(question, count))]

    def question_texts(self, question: Question) -> tuple[str, ...]:
        lines = (
            self.question_prefix + question.question,
            *(f"{LETTERS[number]}. {text}" for number, text in enumerate(question.candidates)),
            INSTRUCTION + self.after_instruction,
        )
        return ("\n".join(lines),) if self.one_question_text else lines

    def context(self, items: Sequence[F | Cue]) -> list[F | str]:
        """Pictures and cues with the protocol's separators."""
        context: list[F | str] = []
        for item in items:
            if isinstance(item, Cue):
                context.append(item.text + self.after_cue)
            else:
                context += [item, self.after_frame] if self.after_frame else [item]
        return context


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(
            name="official",
            default_frames=256,
            subtitles="interleaved",
            at_most_one_fps=True,
            question_prefix="Question: ",
            one_question_text=False,
        ),
        Protocol(
            name="lmms-eval-i",
            default_frames=16,
            subtitles="interleaved",
            at_most_one_fps=True,
            nominal_times=True,
            after_frame="\n",
            after_cue="\n",
            after_instruction="\n",
        ),
        Protocol(
            name="lmms-eval-v",
            default_frames=32,
            subtitles="none",
            layout="video",
            after_cue="\n",
            after_instruction="\n",
        ),
        Protocol(name="vlmevalkit", default_frames=32, subtitles="none", after_cue="\n"),
    )
}
