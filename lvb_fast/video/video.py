"""An indexed video and the requests that it serves."""

import functools
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsIndex, cast

import numpy as np
import numpy.typing as npt

from lvb_fast.video.arguments import Seed, as_integer, as_list, as_number, check_count
from lvb_fast.video.batches import stream_batches
from lvb_fast.video.cache import Cache, CachedPass, VideoCache
from lvb_fast.video.decoding import DecodePass, Output, StartPass
from lvb_fast.video.formulas import formula_indices, random_clip
from lvb_fast.video.frames import Frames, Stats, VideoMetadata
from lvb_fast.video.geometry import Crop, Size
from lvb_fast.video.native import VideoError, core
from lvb_fast.video.read_ahead import ReadAhead
from lvb_fast.video.readers import CHANGED
from lvb_fast.video.request import (
    Decoders,
    Indices,
    Interpolation,
    Normalize,
    Request,
    Workers,
    index_list,
)
from lvb_fast.video.source import Source, open_source

_PLAIN_PIXELS = Request([]).pixel_format(height=1, width=1)
_ON_THE_CPU = Workers(None, None, "all")

_State = tuple[Source, Mapping[str, Any] | None, Hashable, Cache | None]


class Video:
    """An index of one video. Threads and forked processes can share it."""

    def __init__(
        self,
        source: Source,
        *,
        storage_options: Mapping[str, Any] | None = None,
        cache: Cache | str | os.PathLike[str] | None = None,
    ) -> None:
        """`storage_options` go to fsspec, if the source is an address.

        `cache` is a folder that keeps the index, shot scans and delivered frames for later use.
        """
        self._store = _as_cache(cache)
        self._source = open_source(source, storage_options)
        self._storage_options = storage_options
        self._cache = VideoCache.find(self._store, self._source) if self._store else None
        self._start_pass: StartPass
        if self._cache:
            self._native = self._cache.open_index(self._source)
            self._start_pass = functools.partial(
                CachedPass, self._cache, self._source, self._native
            )
        else:
            self._native = core.Video(self._source.native)
            self._start_pass = functools.partial(DecodePass, self._source, self._native)
        self._last_scan: tuple[str, list[int]] = "", []
        self._per_thread = threading.local()
        self._metadata = VideoMetadata(
            total_num_frames=len(self),
            fps=self.fps,
            width=self.width,
            height=self.height,
            duration=self.duration,
            video_backend="lvb_fast",
            frames_indices=[],
        )

    def __getstate__(self) -> _State:
        if self._source.location is not None:
            return self._source.location, self._storage_options, self._source.version, self._store
        data = self._source.native.read_all()
        self._source.check_unchanged()
        return data, None, None, self._store

    def __setstate__(self, state: _State) -> None:
        source, storage_options, version, cache = state
        Video.__init__(self, source, storage_options=storage_options, cache=cache)
        if self._source.version != version:
            raise VideoError(f"{self.name}: {CHANGED}")

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, key: SupportsIndex | slice | Indices) -> npt.NDArray[np.uint8]:
        """H x W x 3 for a number; N x H x W x 3 for a slice or a list. -1 is the last frame."""
        if isinstance(key, slice):
            return self.get_frames_at(range(len(self))[key]).numpy()
        if type(key) is int and 0 <= key < len(self):
            return self._frame(key, self._read_ahead())
        single = not isinstance(key, Iterable) or getattr(key, "ndim", None) == 0
        given: Any = [key] if single else key
        indices = [n + len(self) if -len(self) <= n < 0 else n for n in index_list(given)]
        pixels = self.get_frames_at(indices).numpy()
        return pixels[0] if single else pixels

    def __iter__(self) -> Iterator[npt.NDArray[np.uint8]]:
        # With a read-ahead of its own, it is not disturbed by requests in the body of the loop.
        read_ahead = ReadAhead(self._start_pass, self._native)
        return (self._frame(index, read_ahead) for index in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"Video({self.name!r}, {self.codec}, {len(self)} frames of "
            f"{self.width}x{self.height} at {self.fps:.4g} fps)"
        )

    @property
    def name(self) -> str:
        return self._native.name

    @property
    def codec(self) -> str:
        return self._native.codec

    @property
    def fps(self) -> float:
        """The stream's average frame rate."""
        return self._native.fps

    @property
    def stated_fps(self) -> float:
        """The rate that the container states, which decord, OpenCV and PyAV report.

        It differs from `fps` where it is far from true, as in some variable-rate files.
        """
        return self._native.stated_fps

    @property
    def duration(self) -> float:
        """Seconds from the start of the first frame to the end of the last."""
        return self._native.duration

    @property
    def height(self) -> int:
        return self._native.height

    @property
    def width(self) -> int:
        return self._native.width

    @property
    def timestamps(self) -> npt.NDArray[np.float64]:
        """Each frame's presentation seconds, counted from the first frame. Read-only."""
        return self._native.timestamps

    @property
    def key_indices(self) -> list[int]:
        """The frames at which decoding can start."""
        return self._native.key_indices()

    @property
    def damage(self) -> str | None:
        """How the container shows that part of the file is missing, if it does."""
        return self._native.damage or None

    @property
    def why_scanned(self) -> str | None:
        """Why an MP4's table, or Matroska's quick walk, was given up for a scan of the file."""
        return self._native.why_scanned

    @property
    def pictures_decoded(self) -> int:
        """By all the requests and shot scans that this object has served."""
        return self._native.pictures_decoded

    def select(
        self,
        num_frames: int | None = None,
        *,
        fps: float | None = None,
        max_frames: int | None = None,
        timestamps: Iterable[float] | None = None,
        start: float | None = None,
        end: float | None = None,
        rule: str = "uniform",
        stride: int = 1,
        seed: Seed = None,
        tolerance: float = 0.0,
        device: object = "cpu",
        threads: int | None = None,
    ) -> list[int]:
        """Frame numbers by exactly one of `num_frames`, `fps` and `timestamps`.

        `rule` spends `num_frames`: "uniform", "official", "lmms-eval-i", "lmms-eval-v",
        "vlmevalkit", "shots", which decodes thumbnails on `device`, or "random-clip", which takes
        frames `stride` apart from a start that `seed` decides. `max_frames` caps `fps`. `start`
        and `end` are seconds. `tolerance` lets each frame move by that many seconds to one that is
        cheaper to decode.
        """
        if sum(choice is not None for choice in (num_frames, fps, timestamps)) != 1:
            raise ValueError("give exactly one of num_frames, fps and timestamps")
        if max_frames is not None and fps is None:
            raise ValueError("max_frames caps fps; it has no use without it")
        if rule != "uniform" and num_frames is None:
            raise ValueError("a rule needs num_frames")
        if rule != "random-clip" and (stride != 1 or seed is not None):
            raise ValueError("stride and seed are for rule='random-clip'")
        workers = Workers.checked(device, threads, "all")
        span = self._span(start, end)
        if timestamps is not None:
            times = [as_number("a timestamp", time) for time in as_list("timestamps", timestamps)]
            indices = self._native.frames_at_times(span, times)
        elif num_frames is None:
            cap = None if max_frames is None else check_count("max_frames", max_frames)
            indices = self._native.frames_by_rate(span, as_number("fps", fps), cap)
        elif rule == "shots":
            count = check_count("num_frames", num_frames)
            indices = core.frames_by_shots(
                span, self._ranked_shots(span, workers.to_native()), count
            )
        else:
            count, length = check_count("num_frames", num_frames), span.end - span.first
            if rule == "random-clip":
                offsets = random_clip(count, length, check_count("stride", stride), seed)
            else:
                offsets = formula_indices(
                    rule, count, length=length, fps=self.stated_fps, duration=span.duration
                )
            indices = [min(span.first + offset, span.end - 1) for offset in offsets]
        return self._native.snap(span, indices, as_number("tolerance", tolerance))

    def snap(self, indices: Indices, tolerance: float) -> list[int]:
        """Move each frame to the cheapest distinct one within `tolerance` seconds."""
        seconds = as_number("tolerance", tolerance)
        return self._native.snap(self._span(None, None), index_list(indices), seconds)

    def cached_array(self, key: str, compute: Callable[[], npt.ArrayLike]) -> npt.NDArray[Any]:
        """What `compute` makes of this video, from the cache if there is one and it holds that.

        `key` must name everything else that the result depends on. The frames that `compute` asks
        for are not kept.
        """

        def checked() -> npt.NDArray[Any]:
            array = np.asarray(compute())
            self._source.check_unchanged()
            return array

        self._source.check_unchanged()
        return self._cache.array(key, checked) if self._cache else checked()

    def _ranked_shots(self, span: core.Span, workers: core.Workers) -> list[int]:
        """One scan serves every frame count."""
        key, (scanned, ranked) = f"shots of {span.first} to {span.end}", self._last_scan
        if key != scanned:
            ranked = self.cached_array(
                key, lambda: self._native.ranked_shots(span, workers)
            ).tolist()
            self._last_scan = key, ranked
        self._source.check_unchanged()
        return ranked

    def _span(self, start: float | None, end: float | None) -> core.Span:
        return self._native.span(
            None if start is None else as_number("start", start),
            None if end is None else as_number("end", end),
        )

    def get_frames_at(
        self,
        indices: Indices,
        *,
        size: Size | None = None,
        crop: Crop | None = None,
        interpolation: Interpolation = "bicubic",
        normalize: Normalize | None = None,
        device: object = "cpu",
        threads: int | None = None,
        decoders: Decoders = "all",
    ) -> Frames:
        """The given frames, in the given order. See `Request` for `size` and `crop`.

        A loop of such requests is noticed, and served by decoding ahead.
        """
        request = Request(
            indices, size=size, crop=crop, interpolation=interpolation, normalize=normalize
        )
        indices, pixels = self._output(request)
        workers = Workers.checked(device, threads, decoders)
        buffer, decoding = self._read_ahead().take(indices, pixels, workers)
        return self._frames(indices, buffer, decoding.stats(restart=True))

    def get_many(
        self,
        requests: Iterable[Request | Indices],
        *,
        device: object = "cpu",
        threads: int | None = None,
        decoders: Decoders = "all",
    ) -> list[Frames]:
        """Serve several requests with one decode pass. Their `stats` all describe that pass."""
        outputs = [
            self._output(request if isinstance(request, Request) else Request(request))
            for request in requests
        ]
        workers = Workers.checked(device, threads, decoders)
        decoding = self._start_pass(outputs, workers)
        buffers = [(indices, decoding.take()) for indices, _ in outputs]
        stats = decoding.stats()
        return [self._frames(indices, buffer, stats) for indices, buffer in buffers]

    def iter_frames(
        self,
        indices: Indices | None = None,
        *,
        batch_size: int = 32,
        size: Size | None = None,
        crop: Crop | None = None,
        interpolation: Interpolation = "bicubic",
        normalize: Normalize | None = None,
        device: object = "cpu",
        threads: int | None = None,
        decoders: Decoders = "all",
    ) -> Iterator[Frames]:
        """Yield `indices` (every frame by default) in batches, decoding two batches ahead."""
        if (count := as_integer("batch_size", batch_size)) < 1:
            raise ValueError(f"batch_size is {count}; it must be at least 1")
        request = Request(
            range(len(self)) if indices is None else indices,
            size=size,
            crop=crop,
            interpolation=interpolation,
            normalize=normalize,
        )
        numbers, pixels = self._output(request)
        batches = [(numbers[i : i + count], pixels) for i in range(0, len(numbers), count)]
        workers = Workers.checked(device, threads, decoders)
        workers.to_native()  # A generator would raise for bad ones only at its first batch.
        return self._stream(batches, workers)

    def _output(self, request: Request) -> Output:
        indices = index_list(request.indices)
        self._native.check_indices(indices)
        return indices, request.pixel_format(self._metadata["height"], self._metadata["width"])

    def _read_ahead(self) -> ReadAhead:
        if not hasattr(self._per_thread, "read_ahead"):
            self._per_thread.read_ahead = ReadAhead(self._start_pass, self._native)
        return cast(ReadAhead, self._per_thread.read_ahead)

    def _frame(self, index: int, read_ahead: ReadAhead) -> npt.NDArray[np.uint8]:
        """Checking arguments and describing the result would cost as much as a small frame."""
        buffer, _ = read_ahead.take([index], _PLAIN_PIXELS, _ON_THE_CPU)
        return buffer.host_bytes().reshape(buffer.shape[1:])

    def _stream(self, batches: Sequence[Output], workers: Workers) -> Iterator[Frames]:
        for indices, decoding in stream_batches(self._start_pass, batches, workers):
            yield self._frames(indices, decoding.take(), decoding.stats())

    def _frames(self, indices: list[int], buffer: core.Buffer, stats: Stats) -> Frames:
        metadata: VideoMetadata = {**self._metadata, "frames_indices": indices}
        return Frames(buffer, metadata, self._native.seconds_of(indices), stats)


def _as_cache(cache: Cache | str | os.PathLike[str] | None) -> Cache | None:
    return cache if cache is None or isinstance(cache, Cache) else Cache(cache)
