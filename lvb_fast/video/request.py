"""What a caller asks for: which frames, and in what form."""

import operator
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, SupportsIndex, TypeAlias

import numpy as np

from lvb_fast.video.native import core

Interpolation: TypeAlias = Literal["bicubic", "bilinear"]
Decoders: TypeAlias = Literal["all", "cpu", "nvdec"]
Indices: TypeAlias = Iterable[SupportsIndex]


@dataclass(frozen=True, kw_only=True)
class Normalize:
    """Deliver (pixel / 255 - mean) / std as N x 3 x H x W, ready for a vision tower."""

    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    std: tuple[float, float, float] = (1.0, 1.0, 1.0)
    dtype: Literal["float16", "bfloat16", "float32"] = "float32"


@dataclass(frozen=True)
class Request:
    """One of several requests that `Video.get_many` serves in a single decode pass."""

    indices: Indices
    _: KW_ONLY
    size: tuple[int, int] | None = None
    """(height, width); None keeps the video's size."""
    interpolation: Interpolation = "bicubic"
    normalize: Normalize | None = None

    def to_native(self) -> core.Output:
        if self.size is not None and np.shape(self.size) != (2,):
            raise TypeError(f"size is {self.size!r}; it must be (height, width)")
        normalize = self.normalize or Normalize()
        return core.Output(
            indices=index_list(self.indices),
            size=self.size,
            interpolation=self.interpolation,
            float_dtype=str(normalize.dtype).removeprefix("torch.") if self.normalize else None,
            mean=normalize.mean,
            std=normalize.std,
        )


def index_list(indices: Indices) -> list[int]:
    """Plain integers from a list, range, array or tensor. Floats are refused, not rounded."""
    values = indices.tolist() if hasattr(indices, "tolist") else indices
    numbers = [operator.index(value) for value in values]
    if numbers and max(map(abs, numbers)) > np.iinfo(np.int64).max:
        raise IndexError(f"frame {max(numbers, key=abs)} is out of range for any video")
    return numbers


def cuda_ordinal(device: object) -> int | None:
    """The GPU that "cuda", "cuda:N" or a torch.device names; None for "cpu"."""
    kind, _, ordinal = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (ordinal and not ordinal.isdecimal()):
        raise ValueError(f"device is {device!r}; it must be 'cpu', 'cuda' or 'cuda:N'")
    if kind == "cpu":
        return None
    return int(ordinal) if ordinal else core.current_cuda_device()
