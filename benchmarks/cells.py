"""What is measured: each cell is one video and one request."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.videos import CLIP_SECONDS, ENCODINGS, encoded_clip, looped

HOUR = 3600
EVERY_FRAME = 0
HEADLINE_COUNTS = (8, 64, 256)
SMALL = (252, 448)


@dataclass(frozen=True)
class Footage:
    """A user's clip, or generated scenery in one of ENCODINGS."""

    codec: str = "h264"
    height: int = 720
    clip: Path | None = None

    def __str__(self) -> str:
        return self.clip.stem if self.clip else f"{self.codec}-{self.height}p"

    def video(self, seconds: int) -> str:
        return str(looped(self.clip or encoded_clip(self.codec, self.height), seconds))


@dataclass(frozen=True)
class Cell:
    footage: Footage
    seconds: int
    frames: int
    size: tuple[int, int] | None = None
    headline: bool = False

    def __str__(self) -> str:
        frames = "all" if self.frames == EVERY_FRAME else self.frames
        return f"{self.footage}-{self.seconds}s-{frames}{'-resized' if self.size else ''}"


def headline_footage(clips: list[Path], full: bool) -> list[Footage]:
    heights = (360, 720) if full else (360,)
    return [Footage(clip=clip) for clip in clips] or [Footage(height=h) for h in heights]


def cells(clips: list[Path], full: bool) -> list[Cell]:
    counts = HEADLINE_COUNTS if full else HEADLINE_COUNTS[:2]
    chosen = [
        Cell(footage, HOUR, count, headline=True)
        for footage in headline_footage(clips, full)
        for count in counts
    ]
    for codec in ENCODINGS:
        footage = Footage(codec, 720 if full else 360)
        shapes = [(CLIP_SECONDS, 8), (CLIP_SECONDS, EVERY_FRAME), (600, 32), (HOUR, 8), (HOUR, 64)]
        chosen += [Cell(footage, *shape) for shape in (shapes if full else shapes[:1])]
    if full:
        chosen += [
            Cell(Footage(height=1080), CLIP_SECONDS, 8),
            Cell(Footage(height=1080), HOUR, 32, SMALL),
            Cell(Footage(), CLIP_SECONDS, EVERY_FRAME, SMALL),
            Cell(Footage(), HOUR, 64, SMALL),
            Cell(Footage(height=360), 600, 1024),
            Cell(Footage(height=360), HOUR, 1024),
        ]
    return list({str(cell): cell for cell in reversed(chosen)}.values())[::-1]
