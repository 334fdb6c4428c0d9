"""The extension, bound to the FFmpeg that PyAV has loaded."""

import av._core

from lvb_fast import _core as core

__all__ = ["CudaError", "VideoError", "core", "formula_indices"]

core.bind_ffmpeg(av._core.__file__)

CudaError = core.CudaError
VideoError = core.VideoError
formula_indices = core.formula_indices
