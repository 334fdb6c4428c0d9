"""A source for NVIDIA DALI's `fn.external_source`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lvb_fast.video import Source, sample


class VideoSource:
    """For `fn.external_source(source, num_outputs=3, batch=False)`, in parallel mode too.

    A sample is (frames, their seconds, the video's number in `videos`). An epoch's last batch is
    filled up with repeats numbered -1, since DALI would drop a batch that is not full.
    `sampling` takes the keywords of `lvb_fast.sample`.
    """

    def __init__(
        self,
        videos: Sequence[Source],
        *,
        shard_id: int = 0,
        num_shards: int = 1,
        shuffle_seed: int | None = None,
        **sampling: Any,
    ) -> None:
        if isinstance(videos, str | bytes) or not len(videos):
            raise ValueError("videos must be a list of at least one video")
        if not 0 <= shard_id < num_shards:
            raise ValueError(f"shard_id is {shard_id}; it must be from 0 to {num_shards - 1}")
        self._videos = list(videos)
        self._shard_id = shard_id
        self._num_shards = num_shards
        self._shuffle_seed = shuffle_seed
        self._sampling = sampling
        self._shuffled: tuple[int, list[int]] | None = None

    def __call__(self, sample_info: Any) -> tuple[Any, Any, Any]:
        # Every shard runs as many batches as the first, so that ranks stay in step.
        batch_start = sample_info.idx_in_epoch - sample_info.idx_in_batch
        if batch_start * self._num_shards >= len(self._videos):
            raise StopIteration
        order = self._order(sample_info.epoch_idx)
        place = sample_info.idx_in_epoch * self._num_shards + self._shard_id
        number = order[place % len(order)]
        frames = sample(self._videos[number], **self._sampling)
        return (
            frames.numpy() if frames.device == "cpu" else frames,
            np.array(frames.timestamps),
            np.array(number if place < len(order) else -1),
        )

    def _order(self, epoch: int) -> Sequence[int]:
        if self._shuffle_seed is None:
            return range(len(self._videos))
        if self._shuffled is None or self._shuffled[0] != epoch:
            generator = np.random.default_rng([self._shuffle_seed, epoch])
            self._shuffled = epoch, generator.permutation(len(self._videos)).tolist()
        return self._shuffled[1]
