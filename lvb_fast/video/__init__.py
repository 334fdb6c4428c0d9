"""The sampler: open a video, choose frames, decode them."""

from lvb_fast.video.frames import Frames, Stats, VideoMetadata
from lvb_fast.video.native import CudaError, VideoError, formula_indices
from lvb_fast.video.request import Decoders, Interpolation, Normalize, Request
from lvb_fast.video.source import FileParts, Source
from lvb_fast.video.video import Video, sample

__all__ = [
    "CudaError",
    "Decoders",
    "FileParts",
    "Frames",
    "Interpolation",
    "Normalize",
    "Request",
    "Source",
    "Stats",
    "Video",
    "VideoError",
    "VideoMetadata",
    "formula_indices",
    "sample",
]
