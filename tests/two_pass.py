"""Two-pass VP9, as YouTube serves it: with superframes, hidden frames and frames shown again."""

import ctypes

import av

from tests.clips import moving_pictures


class Option(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("help", ctypes.c_char_p), ("offset", ctypes.c_int))


class Statistics(ctypes.Structure):
    """The fields of AVCodecContext that link the passes. PyAV does not expose them."""

    _fields_ = (("stats_out", ctypes.c_char_p), ("stats_in", ctypes.c_char_p))


def statistics_of(encoder):
    find_option = ctypes.CDLL(av._core.__file__).av_opt_find
    find_option.restype = ctypes.POINTER(Option)
    pointer_bytes = ctypes.sizeof(ctypes.c_void_p)
    # In PyAV's object, the context follows the table of methods.
    context = ctypes.c_void_p.from_address(id(encoder) + object.__basicsize__ + pointer_bytes)
    # They start at the first aligned place after the field behind this option.
    trellis = find_option(context, b"trellis", None, 0, 0).contents.offset
    return Statistics.from_address(context.value + (trellis // pointer_bytes + 1) * pointer_bytes)


def write_two_pass_vp9(path, frames=60, *, size=(144, 160), options=None):
    settings = {"g": "30", "b": "300k", "cpu-used": "4", "auto-alt-ref": "6", "threads": "1"}
    first_pass = None
    for flag in ("+pass1", "+pass2"):
        with av.open(str(path), "w") as container:
            stream = container.add_stream(
                "libvpx-vp9", rate=25, options={**settings, **(options or {}), "flags": flag}
            )
            stream.codec_context.height, stream.codec_context.width = size
            statistics = statistics_of(stream.codec_context)
            statistics.stats_in = first_pass
            for picture in moving_pictures(frames, *size):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            container.mux(stream.encode())
            first_pass = statistics.stats_out
    return path
