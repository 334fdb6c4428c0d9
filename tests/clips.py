"""Small generated clips, and the sequential decode that defines the right answer."""

import contextlib
from fractions import Fraction

import av
import numpy as np

QUIET_AND_QUICK = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    # With more threads, this encoder has been seen to deadlock.
    "libsvtav1": {"preset": "11", "svtav1-params": "lp=1"},
}


def moving_pictures(count, height, width, seed=0):
    """A textured scene that pans and changes, so that no two frames decode alike."""
    rng = np.random.default_rng(seed)
    scene = rng.integers(0, 256, (height // 6 + 2, width // 6 + 2, 3), dtype=np.uint8)
    scene = scene.repeat(6, axis=0).repeat(6, axis=1)[:height, :width]
    for number in range(count):
        picture = np.roll(scene, (number, 2 * number), axis=(0, 1))
        picture[:16, :16] = rng.integers(0, 256, 3)
        yield picture


def write_clip(
    path,
    frames=50,
    *,
    size=(96, 160),
    fps=25,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    container_options=None,
    pts=None,
    seed=0,
):
    """Encode `frames` (a count, or RGB arrays of `size`) into `path`, and return `path`."""
    pictures = moving_pictures(frames, *size, seed) if isinstance(frames, int) else frames
    with av.open(str(path), "w", options=container_options or {}) as container:
        settings = {"g": "25", "threads": "1", **QUIET_AND_QUICK.get(codec, {}), **(options or {})}
        stream = container.add_stream(codec, rate=Fraction(fps), options=settings)
        stream.codec_context.height, stream.codec_context.width = size
        stream.codec_context.pix_fmt = pix_fmt
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = pts[number] if pts else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def sequential_frames(path):
    """Each frame that PyAV shows, in order."""
    with av.open(str(path)) as container:
        stream = container.streams.best("video")
        stream.codec_context.thread_count = 1
        for packet in container.demux(stream):
            # Like the ffmpeg command, carry on past a packet that holds no picture.
            with contextlib.suppress(av.InvalidDataError):
                yield from packet.decode()


def upright_rgb(frame):
    turns = frame.rotation // 90
    if frame.interlaced_frame:
        # PyAV would convert each field by itself, which the official loader does not.
        frame = av.VideoFrame.from_ndarray(frame.to_ndarray(), format=frame.format.name)
    return np.rot90(frame.to_ndarray(format="rgb24"), turns)


def sequential_decode(path):
    return np.stack([upright_rgb(frame) for frame in sequential_frames(path)])
