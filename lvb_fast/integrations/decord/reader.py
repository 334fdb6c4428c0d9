"""The reader, with decord's signatures."""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lvb_fast.integrations.decord.bridge import bridge_out
from lvb_fast.integrations.decord.read_ahead import ReadAhead
from lvb_fast.video import Video

_CPU, _GPU = 1, 2  # DLPack's numbers, which decord's own contexts hold too.


class Context(NamedTuple):
    device_type: int
    device_id: int


def cpu(dev_id: int = 0) -> Context:
    return Context(_CPU, dev_id)


def gpu(dev_id: int = 0) -> Context:
    return Context(_GPU, dev_id)


class VideoReader:
    """Like decord's, it keeps a position, so it is for one thread at a time."""

    def __init__(
        self,
        uri: Any,
        ctx: Context | None = None,
        width: int = -1,
        height: int = -1,
        num_threads: int = 0,
        fault_tol: float = -1,
    ) -> None:
        """`fault_tol` is ignored: a damaged frame raises, and is never replaced by another."""
        video = self._video = Video(uri.read() if hasattr(uri, "read") else uri)
        self.ctx = ctx or cpu()
        self.width = width if width > 0 else video.width
        self.height = height if height > 0 else video.height
        options = {
            "size": (self.height, self.width) if width > 0 or height > 0 else None,
            "interpolation": "bilinear",
            "device": f"cuda:{self.ctx.device_id}" if self.ctx.device_type == _GPU else "cpu",
            "threads": num_threads or None,
        }
        self._frames = ReadAhead(video, options)
        self._position = 0

    def __len__(self) -> int:
        return len(self._video)

    def __getitem__(self, idx: Any) -> Any:
        if isinstance(idx, slice):
            return self.get_batch(idx)
        self._position = self._checked(idx).item()
        return self.next()

    def next(self) -> Any:
        if self._position >= len(self):
            raise StopIteration
        self._position += 1
        return bridge_out(self._frames.frame(self._position - 1))

    def get_batch(self, indices: Any) -> Any:
        numbers = self._checked(indices).ravel().tolist()
        if numbers:
            self._position = numbers[-1] + 1
        return bridge_out(self._frames.batch(numbers))

    def seek_accurate(self, pos: int) -> None:
        self._position = self._checked(pos).item()

    seek = seek_accurate

    def skip_frames(self, num: int = 1) -> None:
        if num < 1:
            raise ValueError(f"num is {num}; it must be at least 1")
        self._position += num

    def get_avg_fps(self) -> float:
        return self._video.fps

    def get_key_indices(self) -> list[int]:
        return self._video.key_indices

    def get_frame_timestamp(self, idx: Any) -> npt.NDArray[np.float32]:
        """The seconds at which each frame starts and ends."""
        indices, starts = self._checked(idx), self._video.timestamps
        following = starts[np.minimum(indices + 1, len(self) - 1)]
        ends = np.where(indices + 1 < len(self), following, self._video.duration)
        return np.stack([starts[indices], ends], axis=-1).astype(np.float32)

    def _checked(self, indices: Any) -> npt.NDArray[np.int64]:
        """As in decord, negative indices count from the end and floats are truncated."""
        if isinstance(indices, slice):
            indices = range(len(self))[indices]
        numbers = np.asarray(indices).astype(np.int64)
        if (outside := numbers[(numbers < -len(self)) | (numbers >= len(self))]).size:
            raise IndexError(
                f"{self._video.name} has {len(self)} frames, and no frame {outside[0]}"
            )
        return np.asarray(numbers % len(self))
