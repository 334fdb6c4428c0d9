"""What a user controls: what the model sees, which questions run, and on what resources."""

import importlib.util
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, get_args

from lvb_fast.dataset import PROTOCOLS, SUBTITLES_ONLY, Protocol, Question
from lvb_fast.dataset.protocols import Layout, Subtitles
from lvb_fast.run.log import RunError
from lvb_fast.video import Decoders
from lvb_fast.video.native import core

Size: TypeAlias = str | int | tuple[int, int]

MAX_FRAMES = 1_000_000
_SIZE = re.compile(r"auto|native|[1-9][0-9]{0,3}(x[1-9][0-9]{0,3})?")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a question becomes a prompt. Subtitles and layout default to the protocol's."""

    protocol: str = "official"
    subtitles: Subtitles | None = None
    layout: Layout | None = None
    size: Size = "auto"
    """(height, width), a limit on the longer side, "native", or "auto": what the model takes."""
    tolerance: float = 0.0
    """Seconds by which a frame may move to one that is cheaper to decode."""

    def __post_init__(self) -> None:
        _check_choice("protocol", self.protocol, PROTOCOLS)
        _check_choice("subtitles", self.subtitle_mode, get_args(Subtitles))
        _check_choice("layout", self.layout or self.rules.layout, get_args(Layout))
        if not _SIZE.fullmatch(self._size_text):
            raise RunError(
                f"size is {self.size!r}; it must be auto, native, a longest side such as 448, "
                "or HEIGHTxWIDTH such as 252x448, with sides from 1 to 9999"
            )
        if not 0 <= self.tolerance <= core.MAX_TOLERANCE:
            raise RunError(
                f"tolerance is {self.tolerance}; it must be 0 to {core.MAX_TOLERANCE:g} s"
            )

    @property
    def rules(self) -> Protocol:
        return PROTOCOLS[self.protocol]

    @property
    def subtitle_mode(self) -> Subtitles:
        return self.subtitles or self.rules.subtitles

    @property
    def as_video(self) -> bool:
        return (self.layout or self.rules.layout) == "video"

    @property
    def _size_text(self) -> str:
        sides = self.size if isinstance(self.size, tuple | list) else [self.size]
        return "x".join(map(str, sides))

    def frame_size(self, height: int, width: int) -> tuple[int, int]:
        """The size for a video of the given one, where the model has no say."""
        if self.size in ("auto", "native"):
            return height, width
        sides = [int(side) for side in self._size_text.split("x")]
        if len(sides) == 2:
            return sides[0], sides[1]
        scale = min(1.0, sides[0] / max(height, width))
        return max(1, round(height * scale)), max(1, round(width * scale))

    def frame_counts(self, frames: int | Iterable[int] | None) -> list[int]:
        """Distinct counts in rising order; by default, the protocol's one."""
        if frames is None:
            return [self.rules.default_frames]
        counts = list(frames) if isinstance(frames, Iterable) else [frames]
        if not counts or any(
            count not in range(SUBTITLES_ONLY, MAX_FRAMES + 1) for count in counts
        ):
            raise RunError(
                f"frames is {frames!r}; give whole numbers from 1 to {MAX_FRAMES:,}, "
                "0 for the question alone, or -1 for every cue and no frames"
            )
        return sorted({int(count) for count in counts})

    def recorded(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "subtitles": self.subtitle_mode,
            "layout": self.layout or self.rules.layout,
            "size": self._size_text,
            "tolerance": float(self.tolerance),
        }


@dataclass(frozen=True, kw_only=True)
class Subset:
    """The questions that match every filter given, in file order, up to `limit`."""

    groups: Sequence[int] = ()
    categories: Sequence[str] = ()
    ids: Sequence[str] = ()
    limit: int | None = None

    def apply(self, questions: Sequence[Question]) -> list[Question]:
        if self.limit is not None and self.limit < 1:
            raise RunError(f"limit is {self.limit}; it must be at least 1")
        chosen = list(questions)
        filters = {
            "duration_group": self.groups,
            "question_category": self.categories,
            "id": self.ids,
        }
        for field, values in filters.items():
            wanted: set[object] = set(values)
            present = {getattr(question, field) for question in questions}
            if unknown := wanted - present:
                examples = ", ".join(map(str, sorted(present)[: 3 if field == "id" else None]))
                raise RunError(
                    f"no question has the {field} {min(unknown, key=str)!r}; some have {examples}"
                )
            chosen = [q for q in chosen if not wanted or getattr(q, field) in wanted]
        if not chosen:
            raise RunError("no question matches all the filters at once")
        return chosen[: self.limit]


@dataclass(frozen=True, kw_only=True)
class Resources:
    """Where and how fast a run goes. None of this changes an answer."""

    prefetch_bytes: int = 4 * 2**30
    """The most frame memory held besides that of the video being answered."""
    threads: int | None = None
    decoders: Decoders = "all"
    shard: tuple[int, int] | None = None
    """(rank, ranks). By default it comes from torchrun or Slurm."""
    ray: str | None = None
    """The address of a Ray cluster, or "local" to start one on this machine."""
    workers: int | None = None
    """Ray actors; by default, as many as the GPUs allow."""
    gpus_per_worker: int = 1

    def __post_init__(self) -> None:
        least = {"prefetch_bytes": 0, "threads": 1, "workers": 1, "gpus_per_worker": 0}
        for name, bound in least.items():
            if (value := getattr(self, name)) is not None and value < bound:
                raise RunError(f"{name} is {value}; it must be at least {bound}")
        _check_choice("decoders", self.decoders, get_args(Decoders))
        if self.shard and not 0 <= self.shard[0] < self.shard[1]:
            raise RunError(f"shard is {self.shard}; the rank counts from 0, up to ranks - 1")
        if self.workers and not self.ray:
            raise RunError("workers counts Ray actors; give ray too (--ray)")
        if self.ray and not importlib.util.find_spec("ray"):
            raise RunError("Ray is missing: run `pip install '.[ray]'` in the lvb_fast checkout")


def _check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise RunError(f"{name} is {value!r}; it must be one of {', '.join(choices)}")
