from typing import Any

import numpy as np

from lvb_fast.video.native import core


def sample(path: str, indices: list[int], size: None) -> Any:
    import PyNvVideoCodec as nvc
    import torch

    decoder = nvc.SimpleDecoder(path, output_color_type=nvc.OutputColorType.RGB)
    # Its frames belong to the decoder, so they are copied out.
    return [
        torch.from_dlpack(frame).clone() for frame in decoder.get_batch_frames_by_index(indices)
    ]


def sample_on_every_engine(path: str, indices: list[int], size: None) -> Any:
    import PyNvVideoCodec as nvc
    import torch

    engines = min(core.cuda_devices()[0]["engines"], len(indices))
    decoder = nvc.MultiVideoDecoder(max_files=engines)
    decoder.configure(
        [path] * engines, [part.tolist() for part in np.array_split(indices, engines)]
    )
    slices: list[list[Any]] = [[] for _ in range(engines)]
    while batch := decoder.get_batch_frames():
        for frames, new in zip(slices, batch, strict=True):
            frames += [torch.from_dlpack(frame).clone() for frame in new]
        torch.cuda.synchronize()
    decoder.end()
    return [frame for frames in slices for frame in frames]
