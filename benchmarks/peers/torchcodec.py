from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from lvb_fast.video.native import core


def sample(path: str, indices: list[int], size: tuple[int, int] | None, **settings: Any) -> Any:
    from torchcodec.decoders import VideoDecoder
    from torchcodec.transforms import Resize

    transforms = [Resize(size)] if size else None
    decoder = VideoDecoder(path, dimension_order="NHWC", transforms=transforms, **settings)
    frames = decoder.get_frames_at(indices).data
    if "device" in settings and decoder.cpu_fallback:
        raise RuntimeError(f"torchcodec fell back to the CPU: {decoder.cpu_fallback}")
    return frames


def sample_on_every_core(path: str, indices: list[int], size: tuple[int, int] | None) -> Any:
    slices = np.array_split(indices, min(core.usable_cores(), len(indices)))

    def decode(part: Any) -> Any:
        return sample(path, part.tolist(), size, seek_mode="approximate")

    with ThreadPoolExecutor(len(slices)) as pool:
        return [frame for frames in pool.map(decode, slices) for frame in frames]


def sample_on_gpu(path: str, indices: list[int], size: None) -> Any:
    return sample(path, indices, size, device="cuda", seek_mode="approximate")


def sample_on_every_core_and_upload(path: str, indices: list[int], size: None) -> Any:
    return [frame.cuda() for frame in sample_on_every_core(path, indices, size)]
