"""The sampler: open a video, choose frames, decode them."""

from lvb_fast.video.cache import Cache
from lvb_fast.video.formulas import formula_indices
from lvb_fast.video.frames import Frames, Stats, VideoMetadata
from lvb_fast.video.geometry import LongerSide, RandomCrop, ShorterSide
from lvb_fast.video.gpu import check_device, empty_cache
from lvb_fast.video.native import (
    MAX_TOLERANCE,
    CudaError,
    VideoError,
    cuda_architectures,
    cuda_devices,
    ffmpeg_version,
    usable_cores,
    usable_memory,
)
from lvb_fast.video.request import (
    Decoders,
    Interpolation,
    Normalize,
    Request,
    cuda_ordinal,
    index_list,
)
from lvb_fast.video.sampling import sample
from lvb_fast.video.source import FileParts, Source
from lvb_fast.video.video import Video

__all__ = [
    "MAX_TOLERANCE",
    "Cache",
    "CudaError",
    "Decoders",
    "FileParts",
    "Frames",
    "Interpolation",
    "LongerSide",
    "Normalize",
    "RandomCrop",
    "Request",
    "ShorterSide",
    "Source",
    "Stats",
    "Video",
    "VideoError",
    "VideoMetadata",
    "check_device",
    "cuda_architectures",
    "cuda_devices",
    "cuda_ordinal",
    "empty_cache",
    "ffmpeg_version",
    "formula_indices",
    "index_list",
    "sample",
    "usable_cores",
    "usable_memory",
]
