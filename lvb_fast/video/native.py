"""The extension, bound to the FFmpeg that PyAV has loaded."""

import av._core
import PIL

from lvb_fast import _core as core

__all__ = ["CudaError", "VideoError", "core", "formula_indices"]

core.bind_ffmpeg(av._core.__file__)
core.follow_pillow(int(PIL.__version__.partition(".")[0]))

CudaError = core.CudaError
VideoError = core.VideoError
formula_indices = core.formula_indices
