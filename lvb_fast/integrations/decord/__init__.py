"""decord's `VideoReader` on our sampler: `from lvb_fast.integrations import decord`."""

from lvb_fast.integrations.decord import bridge
from lvb_fast.integrations.decord.reader import VideoReader, cpu, gpu
from lvb_fast.video import VideoError as DECORDError

__all__ = ["DECORDError", "VideoReader", "bridge", "cpu", "gpu"]
