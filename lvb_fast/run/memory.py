"""The memory that frames take. Those that would get the whole run killed are refused."""

import re
from collections.abc import Sized
from pathlib import Path

from lvb_fast.video.native import core


def frame_bytes(indices: Sized, size: tuple[int, int]) -> int:
    return len(indices) * size[0] * size[1] * 3


def require_room(nbytes: int) -> None:
    """The sampler refuses only what could never fit. A run also holds a model and other videos."""
    room = min(
        _kilobytes("/proc/meminfo", "MemAvailable") * 1024,
        core.usable_memory() - _kilobytes("/proc/self/status", "VmRSS") * 1024,
    )
    if nbytes > room:
        raise MemoryError(
            f"the frames need {nbytes / 2**20:,.0f} MiB, and {max(room, 0) / 2**20:,.0f} MiB is "
            "free; give a smaller --size or --prefetch"
        )


def _kilobytes(path: str, name: str) -> int:
    [amount] = re.findall(rf"^{name}:\s*(\d+) kB".encode(), Path(path).read_bytes(), re.MULTILINE)
    return int(amount)
