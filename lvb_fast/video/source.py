"""Where a video's bytes come from."""

import os
from dataclasses import dataclass
from typing import TypeAlias

from lvb_fast.video.native import core


@dataclass(frozen=True)
class FileParts:
    """A video stored as byte ranges of other files, such as a member of a split tar archive."""

    name: str
    """What error messages call the video."""
    parts: tuple[tuple[str, int, int], ...]
    """(path, offset, length in bytes) of each range, in order."""


Source: TypeAlias = str | os.PathLike[str] | bytes | FileParts


def open_source(source: Source) -> core.Source:
    if isinstance(source, bytes):
        return core.Source.from_bytes(source)
    if isinstance(source, FileParts):
        parts = [(os.fsencode(path), offset, length) for path, offset, length in source.parts]
        return core.Source.from_parts(os.fsencode(source.name), parts)
    return core.Source.from_path(os.fsencode(source))
