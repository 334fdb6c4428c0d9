"""A dataset's files, extracted or as downloaded."""

import os
from pathlib import Path

from lvb_fast.dataset import hub
from lvb_fast.dataset.annotations import Question
from lvb_fast.dataset.archive import Archive, read_parts
from lvb_fast.dataset.parsing import DatasetError
from lvb_fast.dataset.subtitles import Cue, parse_cues
from lvb_fast.video import FileParts

VALIDATION = "lvb_val.json"


class DataFolder:
    """A folder with videos/ and subtitles/ or their tar archives, or a Hugging Face dataset.

    For a dataset's name, annotations and subtitles are fetched at once, and videos by
    `fetch_videos`.
    """

    def __init__(self, data: str | os.PathLike[str]) -> None:
        self.hub_name = data if isinstance(data, str) and hub.is_dataset_name(data) else None
        if self.hub_name:
            data = hub.fetch(self.hub_name, ["*.json", "*.parquet", "subtitles.tar*"])
        self.path = Path(data).absolute()
        if not self.path.is_dir():
            raise DatasetError(
                f"{data} is not a folder; give the folder that holds {VALIDATION}, or the name "
                f"{hub.OFFICIAL_DATASET}"
            )
        self._archives: dict[str, Archive] = {}

    def fetch_videos(self) -> None:
        if self.hub_name:
            self.path = hub.fetch(self.hub_name, ["*"])
            self._archives.clear()

    def annotations(self, name: str | os.PathLike[str] | None = None) -> Path:
        """The validation file by default; else `name`, as it stands or inside the folder."""
        if name is None:
            return self.path / VALIDATION
        inside = self.path / name
        return inside if inside.exists() and not Path(name).exists() else Path(name)

    def video(self, question: Question) -> Path | FileParts:
        return self._find("videos", question.video_path)

    def cues(self, question: Question) -> list[Cue]:
        found = self._find("subtitles", question.subtitle_path)
        name = found if isinstance(found, Path) else found.name
        try:
            data = found.read_bytes() if isinstance(found, Path) else read_parts(found)
        except OSError as error:
            raise DatasetError(f"cannot read {name}: {error.strerror}") from None
        return parse_cues(data, name, question)

    def archive(self, kind: str) -> Archive:
        """The index of the "videos" or "subtitles" archive, built on first use."""
        if kind not in self._archives:
            self._archives[kind] = Archive(self.path, kind)
        return self._archives[kind]

    def _find(self, kind: str, name: str) -> Path | FileParts:
        path = self.path / kind / name
        # Path.exists raises for a name that is too long, or a folder that cannot be searched.
        if os.path.exists(path):  # noqa: PTH110
            return path
        if not self.archive(kind).exists:
            hint = "; a run downloads the videos when it needs them" if self.hub_name else ""
            raise DatasetError(f"{path} does not exist{hint}")
        return self.archive(kind).find(name)
