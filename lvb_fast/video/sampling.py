"""Frames from a source in one call."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from lvb_fast.video.arguments import Seed
from lvb_fast.video.cache import Cache
from lvb_fast.video.frames import Frames
from lvb_fast.video.geometry import Crop, Size
from lvb_fast.video.request import Decoders, Interpolation, Normalize
from lvb_fast.video.source import Source
from lvb_fast.video.video import Video


def sample(
    source: Source | Video,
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
    size: Size | None = None,
    crop: Crop | None = None,
    interpolation: Interpolation = "bicubic",
    normalize: Normalize | None = None,
    device: object = "cpu",
    threads: int | None = None,
    decoders: Decoders = "all",
    storage_options: Mapping[str, Any] | None = None,
    cache: Cache | str | os.PathLike[str] | None = None,
) -> Frames:
    """Open, select and decode in one call. See `Video.select` and `Video.get_frames_at`."""
    if not isinstance(source, Video):
        video = Video(source, storage_options=storage_options, cache=cache)
    elif cache is None:
        video = source
    else:
        raise ValueError("a Video takes its cache when it is opened: Video(source, cache=...)")
    indices = video.select(
        num_frames,
        fps=fps,
        max_frames=max_frames,
        timestamps=timestamps,
        start=start,
        end=end,
        rule=rule,
        stride=stride,
        seed=seed,
        tolerance=tolerance,
        device=device,
        threads=threads,
    )
    return video.get_frames_at(
        indices,
        size=size,
        crop=crop,
        interpolation=interpolation,
        normalize=normalize,
        device=device,
        threads=threads,
        decoders=decoders,
    )
