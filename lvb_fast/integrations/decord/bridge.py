"""The type of array that a reader returns. As in decord, each thread has its own setting."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt

_chosen = threading.local()


class NDArray:
    """Frames in a NumPy array or, on a GPU, in a torch tensor."""

    def __init__(self, pixels: Any) -> None:
        self._pixels = pixels
        self.shape = tuple(pixels.shape)
        self.dtype = "uint8"

    def asnumpy(self) -> npt.NDArray[np.uint8]:
        return np.asarray(
            self._pixels if isinstance(self._pixels, np.ndarray) else self._pixels.cpu()
        )

    def to_dlpack(self) -> Any:
        return self._pixels.__dlpack__()


def set_bridge(new_bridge: str) -> None:
    if new_bridge not in ("native", "torch"):
        raise ValueError(f"the bridge is {new_bridge!r}; it must be 'native' or 'torch'")
    _chosen.type = new_bridge


def reset_bridge() -> None:
    vars(_chosen).clear()


@contextmanager
def use_torch() -> Iterator[None]:
    before = getattr(_chosen, "type", None)
    set_bridge("torch")
    try:
        yield
    finally:
        _chosen.type = before


def bridge_out(pixels: Any) -> Any:
    # A script that takes only VideoReader from here may still set its bridge on decord itself.
    decords = getattr(sys.modules.get("decord.bridge"), "_CURRENT_BRIDGE", None)
    if (getattr(_chosen, "type", None) or getattr(decords, "type", None)) != "torch":
        return NDArray(pixels)
    import torch

    return torch.as_tensor(pixels)
