from typing import Any

from lvb_fast import Video
from lvb_fast.video import Decoders


def sample(path: str, indices: list[int], size: tuple[int, int] | None) -> Any:
    return Video(path).get_frames_at(indices, size=size).numpy()


def sample_on_gpu(path: str, indices: list[int], size: None, decoders: Decoders) -> Any:
    frames = Video(path).get_frames_at(indices, device="cuda", decoders=decoders)
    if frames.stats.fallback:
        raise RuntimeError(f"NVDEC was not used: {frames.stats.fallback}")
    return frames
