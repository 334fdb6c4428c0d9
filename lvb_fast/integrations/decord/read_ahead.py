"""Serve a script that asks for one frame at a time in a single pass over the video.

A request holds no state, so each would decode from a keyframe again. This watches the pattern of
requests and, once there is one, streams the frames that the script will ask for next.
"""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from lvb_fast.video import Frames, Video, VideoError

_BATCH = 16
_FIRST_WINDOW = 64


def _as_array(frames: Frames) -> Any:
    return frames.numpy() if frames.device == "cpu" else frames.torch()


class ReadAhead:
    def __init__(self, video: Video, options: dict[str, Any]) -> None:
        self._video = video
        self._options = options
        self._last = -1
        self._step = 0
        self._entry_cost = 0
        """Pictures from a keyframe to the last frame that was fetched on its own."""
        self._coming = range(0)
        self._stream: Iterator[Any] = iter(())
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._video, self._options)

    def frame(self, index: int) -> Any:
        step = index - self._last
        regular = step != 0 and step == self._step
        near = 0 < step <= self._entry_cost
        self._last, self._step = index, step
        if self._process != os.getpid():  # The stream's threads did not survive the fork.
            self._process, self._coming = os.getpid(), range(0)
        if not (index in self._coming and (near or index == self._coming[0])):
            if not (regular or near):
                return self._fetch_alone(index)
            self._start_stream(index, step if regular else 1)
        try:
            return self._advance_to(index)
        except VideoError:  # The damage may lie in a frame that nobody has asked for yet.
            return self._fetch_alone(index)

    def batch(self, indices: list[int]) -> Any:
        steps = np.diff([self._last, *indices]).tolist()
        if len(indices) == 1 or (self._step and set(steps) == {self._step}):
            return _stack([self.frame(index) for index in indices])
        if indices:
            self._last, self._step = indices[-1], steps[-1]
        return _as_array(self._fetch(indices))

    def _fetch(self, indices: list[int]) -> Frames:
        self._coming, self._stream = range(0), iter(())
        return self._video.get_frames_at(indices, **self._options)

    def _fetch_alone(self, index: int) -> Any:
        frames = self._fetch([index])
        self._entry_cost = frames.stats.pictures_decoded + frames.stats.pictures_skipped
        return _as_array(frames)[0]

    def _start_stream(self, index: int, step: int) -> None:
        self._coming = range(index, len(self._video) if step > 0 else -1, step)
        self._stream = _stream(self._video, self._coming, self._options)

    def _advance_to(self, index: int) -> Any:
        passed = self._coming.index(index) + 1
        self._coming = self._coming[passed:]
        for _ in range(passed):
            frame = next(self._stream)
        # A view would keep its whole batch alive.
        return frame.clone() if hasattr(frame, "clone") else frame.copy()


def _stream(video: Video, indices: range, options: dict[str, Any]) -> Iterator[Any]:
    """Plan in growing windows: a short loop then pays little, and a long one seldom starts over."""
    batch_size = max(1, _BATCH // indices.step) if indices.step > 0 else _BATCH
    window = _FIRST_WINDOW
    while indices:
        for batch in video.iter_frames(indices[:window], batch_size=batch_size, **options):
            yield from _as_array(batch)
        indices, window = indices[window:], 4 * window


def _stack(frames: list[Any]) -> Any:
    if isinstance(frames[0], np.ndarray):
        return np.stack(frames)
    import torch

    return torch.stack(frames)
