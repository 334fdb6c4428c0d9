"""Members of a tar archive, whole or cut into parts, located without unpacking it."""

import bisect
import io
import itertools
import re
import string
import tarfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from lvb_fast.dataset.parsing import DatasetError
from lvb_fast.video import FileParts

_END_MARKER = bytes(2 * tarfile.BLOCKSIZE)


class Archive:
    """`STEM.tar` or `STEM.tar.part.*` in a folder. Members before any damage stay readable."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._stem = stem
        self._name = folder / f"{stem}.tar"
        self._members: dict[str, tuple[int, int]] = {}
        paths, missing = ([self._name], None) if self._name.is_file() else _parts(self._name)
        self._bytes = _JoinedFiles(paths)
        self.exists = bool(paths or missing)
        self.fault: str | None = None
        """What is wrong with the archive, naming the part."""
        if paths:
            self._index()
        if missing:
            self.fault = f"{missing} is missing"

    def find(self, name: str) -> FileParts:
        if name not in self._members:
            reason = self.fault or f"it is not in {self._name}"
            raise DatasetError(f"cannot find {self._stem}/{name}: {reason}")
        return FileParts(f"{self._name}:{name}", self._bytes.ranges(*self._members[name]))

    def _index(self) -> None:
        members, stop = self._scan()
        if not self._ends_at(stop):
            # Only the header that follows a member proves that none of its bytes are lost.
            suspect = members.pop().offset if members else 0
            self.fault, sound_bytes = self._diagnose(suspect, stop)
            members = [m for m in members if m.offset_data + m.size <= sound_bytes]
        for member in members:
            if member.isreg() and not member.issparse():
                self._members[self._key(member.name)] = (member.offset_data, member.size)
            elif member.islnk() and self._key(member.linkname) in self._members:
                self._members[self._key(member.name)] = self._members[self._key(member.linkname)]

    def _scan(self) -> tuple[list[tarfile.TarInfo], int]:
        """The members up to the first thing that is not a header, and where that thing lies."""
        members: list[tarfile.TarInfo] = []
        try:
            with tarfile.open(fileobj=self._bytes, mode="r:") as archive:
                members.extend(iter(archive.next, None))
        except tarfile.ReadError:
            pass
        end = members[-1].offset_data + members[-1].size if members else 0
        return members, end + -end % tarfile.BLOCKSIZE

    def _ends_at(self, offset: int) -> bool:
        # Zeros alone prove little: videos hold some, and a short part pulls the padding forward.
        padding = self._bytes.size - offset
        block = tarfile.BLOCKSIZE if self._first_short_part() is None else tarfile.RECORDSIZE
        if not len(_END_MARKER) <= padding <= 2**20 or self._bytes.size % block:
            return False
        self._bytes.seek(offset)
        return not any(self._bytes.read(padding))

    def _first_short_part(self) -> int | None:
        """`split` gives every part but the last one size."""
        sizes = self._bytes.sizes[:-1]
        return next((number for number, size in enumerate(sizes) if size < max(sizes)), None)

    def _diagnose(self, suspect: int, stop: int) -> tuple[str, int]:
        """The fault, and how many leading bytes it leaves in their places."""
        paths, sizes, size = self._bytes.paths, self._bytes.sizes, self._bytes.size
        if (short := self._first_short_part()) is not None:
            fault = f"{paths[short]} is short: it has {sizes[short]:,} bytes, not {max(sizes):,}"
            return fault, sum(sizes[: short + 1])
        if stop + len(_END_MARKER) <= size or not stop:
            span = self._bytes.ranges(suspect, stop - suspect + 1)
            names = " or ".join(path for path, _, _ in span) or paths[0]
            return f"{names} is short, damaged or not an uncompressed tar archive", size
        if paths == [self._name] or sizes[-1] < sizes[0]:
            return f"{paths[-1]} is short: it ends before the archive does", size
        return f"{_successor(paths[-1])} is missing, or {paths[-1].name} is short", size

    def _key(self, member: str) -> str:
        return f"/{PurePosixPath(member)}".split(f"/{self._stem}/", 1)[-1].lstrip("/")


def _parts(whole: Path) -> tuple[list[Path], Path | None]:
    """The parts up to the first gap in their names, and the part that belongs there."""
    found = [
        path
        for path in whole.parent.glob(f"{whole.name}.part.*")
        if re.fullmatch(r"[a-z]+|[0-9]+", path.name.removeprefix(f"{whole.name}.part."))
        and path.is_file()
    ]
    found.sort(key=lambda path: (len(path.name), path.name))
    if found and not re.fullmatch(r"\.(a+|0*[01])", found[0].suffix):
        first = re.sub(r"[0-9]", "0", re.sub(r"[a-z]", "a", found[0].suffix))
        return [], found[0].with_suffix(first)
    for count, (path, following) in enumerate(itertools.pairwise(found), 1):
        if len(path.name) == len(following.name) and following != _successor(path):
            return found[:count], _successor(path)
    return found, None


def _successor(part: Path) -> Path:
    suffix = part.suffix[1:]
    if suffix.isdecimal():
        return part.with_suffix(f".{int(suffix) + 1:0{len(suffix)}}")
    stem = suffix.rstrip("z") or "`"
    letter = string.ascii_lowercase[ord(stem[-1]) - ord("`")]
    return part.with_suffix("." + (stem[:-1] + letter).ljust(len(suffix), "a"))


def read_parts(member: FileParts) -> bytes:
    pieces = []
    for path, offset, length in member.parts:
        with Path(path).open("rb", buffering=0) as file:
            file.seek(offset)
            pieces.append(file.read(length))
    return b"".join(pieces)


class _JoinedFiles(io.RawIOBase):
    """Files read as one. It keeps none open, so that it survives forks and pickling."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(paths)
        self.sizes = [path.stat().st_size for path in paths]
        self._starts = [0, *itertools.accumulate(self.sizes)]
        self.size = self._starts[-1]
        self._position = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.paths,)

    def ranges(self, offset: int, length: int) -> tuple[tuple[str, int, int], ...]:
        ranges = []
        for part in range(bisect.bisect_right(self._starts, offset) - 1, len(self.paths)):
            start = max(offset, self._starts[part])
            end = min(offset + length, self._starts[part + 1])
            if start >= offset + length:
                break
            ranges.append((str(self.paths[part]), start - self._starts[part], end - start))
        return tuple(ranges)

    def read(self, size: int = -1, /) -> bytes:
        data = read_parts(FileParts("", self.ranges(self._position, size)))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position
