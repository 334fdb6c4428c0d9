"""A reader backend for qwen-vl-utils."""

from typing import Any
from urllib.parse import urlsplit

import torch
from qwen_vl_utils import vision_process

from lvb_fast.video import Video

BACKEND = "lvb_fast"


def install() -> None:
    """From now on, `process_vision_info` and `fetch_video` read local files with our sampler."""
    if BACKEND in vision_process.VIDEO_READER_BACKENDS:
        return
    usual = vision_process.VIDEO_READER_BACKENDS.get(vision_process.get_video_reader_backend())

    def read(element: dict[str, Any]) -> Any:
        # The sampler never opens a URL.
        is_remote = urlsplit(element["video"]).scheme in ("http", "https")
        return usual(element) if is_remote and usual else _read_file(element)

    vision_process.VIDEO_READER_BACKENDS[BACKEND] = read
    vision_process.FORCE_QWENVL_VIDEO_READER = BACKEND
    vision_process.get_video_reader_backend.cache_clear()


def _read_file(element: dict[str, Any]) -> tuple[torch.Tensor, dict[str, Any], float]:
    video = Video(element["video"].removeprefix("file://"))
    first, last, span = vision_process.calculate_video_frame_range(element, len(video), video.fps)
    count = vision_process.smart_nframes(element, total_frames=span, video_fps=video.fps)
    # In float32, as its other backends round.
    frames = video.get_frames_at(torch.linspace(first, last, count).round().long())
    metadata = {
        "fps": video.fps,
        "frames_indices": frames.indices,
        "total_num_frames": span,
        "video_backend": BACKEND,
    }
    return frames.torch().permute(0, 3, 1, 2), metadata, count / span * video.fps
