"""Writing a run's folder so that no crash, full disk or second run can lose an answer."""

import contextlib
import fcntl
import importlib.metadata
import io
import json
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lvb_fast.dataset import Question, read_annotations
from lvb_fast.run.log import (
    FILE_PREFIXES,
    FORMAT_VERSION,
    MANIFEST,
    QUESTIONS,
    Record,
    RunError,
    Timing,
    is_torn,
    read_lines,
    read_manifest,
)
from lvb_fast.run.settings import Subset
from lvb_fast.run.tasks import Key


@dataclass(frozen=True, kw_only=True)
class Order:
    """What one command asks of a run's folder."""

    settings: dict[str, Any]
    counts: Sequence[int]
    split: Sequence[Question]
    subset: Subset
    annotations: Path


class LogWriter:
    """Appends to one rank's files. Any thread may call it."""

    def __init__(self, files: dict[type, io.FileIO], answered: set[Key]) -> None:
        self._files = files
        self._lock = threading.Lock()
        self.answered = answered
        """What the folder held at the start."""

    def append(self, line: Record | Timing) -> None:
        data = json.dumps(vars(line), separators=(",", ":")).encode() + b"\n"
        file = self._files[type(line)]
        with self._lock, _writing(file.name):
            end = file.seek(0, os.SEEK_END)
            try:
                while data:
                    data = data[file.write(data) :]
            except BaseException:
                file.truncate(end)  # Another thread may yet append, and must not join a torn line.
                raise
            if isinstance(line, Timing):
                os.fsync(self._files[Record].fileno())


@contextlib.contextmanager
def open_log(folder: Path, order: Order, rank: int, ranks: int) -> Iterator[LogWriter]:
    """Start or resume a run. The ranks of one run share the folder; anything else is refused."""
    suffix = f"-{rank}-of-{ranks}" if ranks > 1 else ""
    busy = RunError(f"another run is writing to {folder}; wait for it, or use another folder")
    with contextlib.ExitStack() as stack:

        def keep_open(name: str) -> io.FileIO:
            return stack.enter_context((folder / name).open("a+b", buffering=0))

        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / ".setup.lock").open("a+b") as setup_lock:
                fcntl.flock(setup_lock, fcntl.LOCK_EX)
                run_lock = keep_open(".run.lock")
                alone = _try_lock(run_lock, fcntl.LOCK_EX)
                if not (_try_lock(run_lock, fcntl.LOCK_SH) if ranks > 1 else alone):
                    raise busy
                if ranks > 1 and not _try_lock(keep_open(f".rank{suffix}.lock"), fcntl.LOCK_EX):
                    raise busy
                answered = _enter(folder, order, alone=alone)
                files: dict[type, io.FileIO] = {
                    kind: _mend(keep_open(f"{prefix}{suffix}.jsonl"))
                    for kind, prefix in FILE_PREFIXES.items()
                }
        yield LogWriter(files, answered)


def _enter(folder: Path, order: Order, *, alone: bool) -> set[Key]:
    """Add the order to the folder's manifest, and return what is already answered."""
    logs = [path for prefix in FILE_PREFIXES.values() for path in folder.glob(f"{prefix}*.jsonl")]
    if not (folder / MANIFEST).exists():
        if strangers := [*logs, *folder.glob(QUESTIONS)]:
            raise RunError(f"{strangers[0]} exists, but {MANIFEST} does not; use another folder")
        _extend(folder, order, {"frames": [], "subsets": []})
        return set()

    manifest = read_manifest(folder)
    answered = {(r.id, r.frames) for r in read_lines(folder, Record) if not r.failed}
    if changes := _changes(manifest["settings"], order.settings):
        if answered or not alone:
            raise RunError(
                f"{folder} holds a run with other settings: {'; '.join(changes)}. "
                "Repeat those, or use another folder"
            )
        # Nothing was ever answered, as after a mistyped model name, so nothing can be mixed up.
        for path in (*logs, *folder.glob(QUESTIONS)):
            path.unlink()
        manifest = {"frames": [], "subsets": []}
    _extend(folder, order, manifest)
    return answered


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    new = _as_stored(new)
    return [
        f"{name} was {json.dumps(old.get(name))}, and is now {json.dumps(new.get(name))}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]


def _extend(folder: Path, order: Order, manifest: dict[str, Any]) -> None:
    """A run covers every count and question that any command has asked of it."""
    subset = _as_stored(asdict(order.subset))
    extended = {
        "format_version": FORMAT_VERSION,
        "lvb_fast": importlib.metadata.version("lvb-fast"),
        "annotation_file": str(order.annotations.absolute()),
        "split_size": len(order.split),
        **manifest,
        "settings": order.settings,
        "frames": sorted({*manifest["frames"], *order.counts}),
        "subsets": manifest["subsets"] + [subset] * (subset not in manifest["subsets"]),
    }
    earlier = read_annotations(folder / QUESTIONS) if (folder / QUESTIONS).exists() else []
    ids = {question.id for question in (*earlier, *order.subset.apply(order.split))}
    _replace(folder / MANIFEST, json.dumps(extended, indent=2, default=repr))
    _replace(folder / QUESTIONS, json.dumps([vars(q) for q in order.split if q.id in ids]))


def _as_stored(values: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(values, default=repr)))


def _replace(path: Path, text: str) -> None:
    data = text.encode() + b"\n"
    if path.exists() and path.read_bytes() == data:
        return
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _mend(file: io.FileIO) -> io.FileIO:
    """Make the file end with a whole line."""
    last = b"\n"
    with Path(str(file.name)).open("rb") as lines:
        for last in lines:  # noqa: B007
            pass
    if is_torn(last):
        file.truncate(file.seek(0, os.SEEK_END) - len(last))
    elif not last.endswith(b"\n"):
        file.write(b"\n")
    return file


def _try_lock(file: io.FileIO, kind: int) -> bool:
    """The kernel drops these locks when their process dies, so none is ever stale."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def _writing(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot write to {path}: {error.strerror}. Any answers already there are safe, "
            "and the same command will resume"
        ) from error
