from typing import Any

import numpy as np


def sample(path: str, indices: list[int], size: None) -> Any:
    import torch
    from nvidia.dali import fn, pipeline_def

    @pipeline_def(batch_size=1, num_threads=2, device_id=0, prefetch_queue_depth=1)
    def decode() -> Any:
        encoded = fn.external_source(lambda _: np.memmap(path, np.uint8, "r"), batch=False)
        return fn.decoders.video(encoded, device="mixed", frames=indices)

    (batch,) = decode().run()
    return torch.from_dlpack(batch[0]).clone()
