"""Serves a loop of small requests with one pass over the video.

A request holds no state, so each would decode from a keyframe again. This watches the requests of
one thread and, once they form a pattern, decodes those that should come next. A wrong guess costs
time and nothing else.
"""

import itertools
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from lvb_fast.video.decoding import Pass, StartPass
from lvb_fast.video.loop_patterns import next_brackets, steady_steps
from lvb_fast.video.native import VideoError, core
from lvb_fast.video.request import Workers

_MOST_STREAMS = 16
# To keep its engines busy, a stream on a GPU may hold many more outputs than it is asked to.
_MOST_STREAMS_ON_GPU, _LARGEST_STREAM_ON_GPU_BYTES = 4, 1 << 30
# The further a stream reaches, the sooner a second worker can start on the next keyframe.
_BYTES_AHEAD = 60 << 20
_STREAMS_PER_SHARE = 4
_LARGEST_REQUEST_BYTES = 48 << 20
_FEWEST_AHEAD, _MOST_AHEAD = 2, 512
# A stream plans this many frames. A loop that uses them up gets a longer stream.
_FIRST_WINDOW, _WINDOW_GROWTH, _LONGEST_WINDOW = 1024, 8, 65536
# Two frames this close are taken for the start of a loop.
_SHORT_STEP = 8
# After this many requests, a loop is expected to carry on from wherever it jumps to.
_STEADY_REQUESTS = 4
_REMEMBERED_REQUESTS = 48
# A guess of more frames than this for one request is worth making again, with more to go by.
_WIDEST_GUESS = 2

_Form = tuple[list[int], core.PixelFormat, Workers]
"""All of a request but where it starts: its frames' offsets from the first, and its settings."""


class _Stream:
    """A pass that fills requests of one form, which may start at any of `starts`, in that order."""

    def __init__(self, decoding: Pass, form: _Form, starts: Sequence[int], step: int) -> None:
        """`step` is the longest that the loop is expected to take."""
        self.form, self.step = form, step
        self.served = self.passed = 0
        self._decoding = decoding
        self._places = {start: place for place, start in enumerate(starts)}

    def will_fill(self, start: int) -> bool:
        return self._places.get(start, -1) >= self.passed

    @property
    def is_nearly_used_up(self) -> bool:
        return len(self._places) - self.passed < self.passed / 8

    def take(self, start: int) -> tuple[core.Buffer, Pass]:
        place = self._places[start]
        buffer = self._decoding.take(place - self.passed)
        self.passed = place + 1
        self.served += 1
        return buffer, self._decoding


# The streams that wait for their loops, with the least recently used first. A stream is out of
# here while it is in use, so no thread can evict it, and an exception discards it.
_waiting: dict[int, _Stream] = {}
_keys = itertools.count()
# A child could not use their threads, and might inherit a lock that one of them holds.
os.register_at_fork(before=_waiting.clear)


class ReadAhead:
    """For one thread."""

    def __init__(self, start_pass: StartPass, index: core.Video) -> None:
        self._start_pass, self._index = start_pass, index
        self._key, self._waiting = next(_keys), _waiting
        self._form: _Form | None = None
        self._starts: deque[int] = deque(maxlen=_REMEMBERED_REQUESTS)  # Of that form.

    def __del__(self) -> None:
        self._waiting.pop(self._key, None)

    def take(
        self, indices: list[int], pixels: core.PixelFormat, workers: Workers
    ) -> tuple[core.Buffer, Pass]:
        """The frames, and the pass that they came from."""
        if indices and (taken := self._take_from_stream(indices, pixels, workers)):
            return taken
        decoding = self._start_pass([(indices, pixels)], workers)
        return decoding.take(), decoding

    def _take_from_stream(
        self, indices: list[int], pixels: core.PixelFormat, workers: Workers
    ) -> tuple[core.Buffer, Pass] | None:
        start = indices[0]
        form = ([index - start for index in indices], pixels, workers)
        if form != self._form:
            self._form = form
            self._starts.clear()
        elif self._starts and start == self._starts[-1]:
            return None  # A repeat does not end a loop.
        self._starts.append(start)
        stream = _waiting.pop(self._key, None)
        if len(self._starts) == 1 or (stream and stream.form != form):
            return None
        if not (stream and stream.will_fill(start)):
            stream = self._start_stream(form, stream)
        if not stream:
            return None
        try:
            result = stream.take(start)
        except (VideoError, MemoryError):  # The cause may lie in frames that nobody asked for.
            return None
        _waiting[self._key] = stream
        most = _MOST_STREAMS if workers.cuda_ordinal is None else _MOST_STREAMS_ON_GPU
        for key in list(_waiting)[:-most]:
            _waiting.pop(key, None)
        return result

    def _start_stream(self, form: _Form, previous: _Stream | None) -> _Stream | None:
        offsets, pixels, workers = form
        step, guesses = self._guess(form, previous)
        request_bytes = len(offsets) * self._index.frame_bytes(pixels) if step else 0
        if step == 0 or request_bytes > _LARGEST_REQUEST_BYTES:
            return None
        bytes_ahead = _BYTES_AHEAD // (1 + len(_waiting) // _STREAMS_PER_SHARE)
        ahead = min(max(bytes_ahead // request_bytes, _FEWEST_AHEAD), _MOST_AHEAD)
        used_up = previous.passed * len(offsets) if previous and previous.is_nearly_used_up else 0
        window = min(max(_WINDOW_GROWTH * used_up, _FIRST_WINDOW), _LONGEST_WINDOW)
        count = max(window // len(offsets), _FEWEST_AHEAD)
        if workers.cuda_ordinal is not None:
            count = min(count, _LARGEST_STREAM_ON_GPU_BYTES // request_bytes)
        # A pass only moves forwards. Requests that overlap or go back are all decoded at once.
        ascends = step > max(offsets) - min(offsets)
        starts = list(itertools.islice(guesses, count if ascends else min(count, ahead)))
        outputs = [([start + offset for offset in offsets], pixels) for start in starts]
        decoding = self._start_pass(outputs, workers, ahead if ascends else None)
        return _Stream(decoding, form, starts, step)

    def _guess(self, form: _Form, previous: _Stream | None) -> tuple[int, Iterable[int]]:
        """The longest step to expect, or 0 for no pattern, and where requests may now start."""
        offsets, start = form[0], self._starts[-1]
        steps = steady_steps(self._starts)
        step = steps[-1]
        if len(steps) > 1 and len(offsets) == 1 and 1 < min(steps) < max(steps):
            return max(steps), self._starts_along_a_line(steps)
        if len(steps) == 1 or steps[-2] != step:
            # Is decoding on from the last frame cheaper than going back to a keyframe?
            reach = max(_SHORT_STEP, self._index.decode_distance(start))
            is_near = len(offsets) == 1 and 0 < step <= reach
            if is_near and len(self._starts) > 2 and self._starts[-3] < self._starts[-2]:
                step = 1  # Uneven steps: decode every frame, and skip those that are not asked for.
            elif not (is_near and step <= _SHORT_STEP):
                step = previous.step if previous and previous.served >= _STEADY_REQUESTS else 0
        end = len(self._index) - max(offsets) if step > 0 else -1 - min(offsets)
        return step, range(start, end, step) if step else []

    def _starts_along_a_line(self, steps: list[int]) -> Iterator[int]:
        last = self._starts[-1]
        yield last
        for bracket in next_brackets(last, steps):
            frames = range(max(bracket.start, last + 1), min(bracket.stop, len(self._index)))
            if not frames:
                return
            # Just after a keyframe, a new stream costs little.
            if len(bracket) > _WIDEST_GUESS and self._index.decode_distance(frames[0]) < max(steps):
                return
            yield from frames
            last = frames[-1]
