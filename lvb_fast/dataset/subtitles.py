"""Subtitle cues in both of LongVideoBench's shapes, and their place among frames."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from lvb_fast.dataset.annotations import Question
from lvb_fast.dataset.parsing import as_list, as_number, as_text, parse_json, parse_rows

F = TypeVar("F")

_CLOCK = re.compile(r"\s*(\d{1,9}):(\d{1,9}):(\d{1,9}(?:\.\d*)?)\s*")


@dataclass(frozen=True)
class Cue:
    """One subtitle, uncleaned, timed in seconds from the start of the question's video."""

    number: int
    """Its place in the file, from 0."""
    start: float
    end: float
    text: str

    @property
    def midpoint(self) -> float:
        return (self.start + self.end) / 2


def parse_cues(data: bytes, name: object, question: Question) -> list[Cue]:
    """The cues of a subtitle file, in file order, on the clock of `question`'s video."""
    offset = question.starting_timestamp_for_subtitles
    spans = parse_rows(parse_json(data, name), name, "cue", _span)
    return [
        Cue(number, start - offset, (question.duration if end is None else end) - offset, text)
        for number, (start, end, text) in enumerate(spans)
    ]


def interleave(
    frames: Sequence[F], times: Sequence[float], cues: Sequence[Cue], *, keep_all: bool = False
) -> list[F | Cue]:
    """The official order: each cue follows the frames up to its midpoint.

    A cue that no frame falls inside is left out, unless `keep_all`.
    """
    in_order = sorted(times)
    items: list[F | Cue] = []
    placed = 0
    for cue in cues:
        while placed < len(frames) and times[placed] <= cue.midpoint:
            items.append(frames[placed])
            placed += 1
        if keep_all or _covers_a_frame(cue, in_order):
            items.append(cue)
    return [*items, *frames[placed:]]


def _covers_a_frame(cue: Cue, times: Sequence[float]) -> bool:
    start, end = cue.start, cue.end
    if end - start < 1:
        start, end = cue.midpoint - 0.5, cue.midpoint + 0.5
    first_after = bisect.bisect_right(times, start)
    return first_after < len(times) and times[first_after] < end


def _span(row: dict[str, Any]) -> tuple[float, float | None, str]:
    if "timestamp" not in row:
        end = None if row["end"] is None else _seconds(row["end"], "end")
        return _seconds(row["start"], "start"), end, as_text(row["line"], "line")
    times = as_list(row["timestamp"], "timestamp")
    if len(times) != 2:
        raise ValueError(f"timestamp is {times!r:.60}; it must be [start, end]")
    # The official loader takes an integer end for a missing one, and scores depend on that.
    missing = times[1] is None or type(times[1]) is int
    end = None if missing else as_number(times[1], "the end")
    return as_number(times[0], "the start"), end, as_text(row["text"], "text")


def _seconds(value: Any, field: str) -> float:
    match = _CLOCK.fullmatch(as_text(value, field))
    if not match:
        raise ValueError(f"{field} is {value!r:.60}; it must look like '00:01:02.500'")
    return int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3])
