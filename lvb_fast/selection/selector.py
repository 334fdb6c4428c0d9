"""What a rule may see, and what the runner gets from it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from lvb_fast.dataset import Cue, Question
from lvb_fast.video import Video


class SelectionError(ValueError):
    """A rule that cannot be loaded, or that gave no usable frames."""


@dataclass(frozen=True, kw_only=True)
class Query:
    """A question as a rule sees it: without its answer and its `position`."""

    id: str
    question: str
    candidates: tuple[str, ...]
    cues: tuple[Cue, ...]
    """The video's subtitles, in seconds on the video's own clock."""


class Selector(ABC):
    """One rule, ready to serve every question and frame count of a run."""

    identity: str
    """What a run's log calls the rule. It changes when the rule's file does."""
    per_question: bool
    """False if all the questions on a video get the same frames."""
    device: str = "cpu"
    """Where to decode and score. A worker sets it once it knows its GPU."""

    def choose(
        self,
        video: Video,
        questions: Sequence[Question],
        cues: Sequence[Cue],
        counts: Sequence[int],
    ) -> dict[str, dict[int, list[int]]]:
        """Frame numbers in time order, by question id and count. Some may lie past the end."""
        track = tuple(cues)
        queries = [
            Query(id=q.id, question=q.question, candidates=q.candidates, cues=track)
            for q in questions
        ]
        if self.per_question:
            chosen = self.select(video, queries, counts)
        else:
            chosen = self.select(video, queries[:1], counts) * len(queries)
        return {
            query.id: {count: sorted(frames[count]) for count in counts}
            for query, frames in zip(queries, chosen, strict=True)
        }

    @abstractmethod
    def select(
        self, video: Video, queries: Sequence[Query], counts: Sequence[int]
    ) -> list[dict[int, list[int]]]:
        """For each query, at most `count` frame numbers for each count.

        The frames of one query and count must not depend on the others asked for: a resumed run
        asks only for what it lacks.
        """


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()[:16]
