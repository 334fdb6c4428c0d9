"""Tiny datasets in LongVideoBench's layout, extracted or as downloaded."""

import io
import itertools
import json
import shutil
import string
import tarfile

from tests.clips import write_clip

FPS = 5
SIZE = (48, 64)
CUES = [
    {"start": "00:00:00.000", "end": "00:00:00.800", "line": "first"},
    {"timestamp": [2.2, 2.4], "text": "second"},
    {"start": "00:00:05.500", "end": "00:00:07.000", "line": "third"},
    {"timestamp": [90.0, 91.0], "text": "after the end"},
]


def annotation(video="v0", number=0, **changes):
    return {
        "id": f"{video}_{number}",
        "video_id": video,
        "question": f"What is {number}?",
        "candidates": ["one", "two", "three"],
        "correct_choice": number % 3,
        "position": [15 * number],
        "question_category": ("S2E", "T3O")[number % 2],
        "video_path": f"{video}.mp4",
        "subtitle_path": f"{video}_en.json",
        "duration_group": 15,
        "starting_timestamp_for_subtitles": 0,
        "duration": 12.0,
        **changes,
    }


def write_dataset(folder, seconds=(12, 20, 8), questions=2):
    (folder / "videos").mkdir(parents=True)
    (folder / "subtitles").mkdir()
    rows = []
    for number, length in enumerate(seconds):
        name = f"v{number}"
        path = folder / "videos" / f"{name}.mp4"
        fast_start = {"movflags": "faststart"}
        write_clip(
            path, length * FPS, size=SIZE, fps=FPS, seed=number, container_options=fast_start
        )
        (folder / "subtitles" / f"{name}_en.json").write_text(json.dumps(CUES))
        group = 15 if length <= 15 else 60
        rows += [
            annotation(name, n, duration=float(length), duration_group=group)
            for n in range(questions)
        ]
    (folder / "lvb_val.json").write_text(json.dumps(rows))
    return folder


def edit_annotations(folder, edit):
    rows = json.loads((folder / "lvb_val.json").read_text())
    edit(rows)
    (folder / "lvb_val.json").write_text(json.dumps(rows))


def tar_bytes(members, tar_format=tarfile.GNU_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tar_format) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def write_parts(folder, data, part_bytes):
    suffixes = map("".join, itertools.product(string.ascii_lowercase, repeat=2))
    parts = []
    for start, suffix in zip(range(0, len(data), part_bytes), suffixes, strict=False):
        parts.append(folder / f"videos.tar.part.{suffix}")
        parts[-1].write_bytes(data[start : start + part_bytes])
    return parts


def pack(extracted, folder, part_bytes=7001):
    """The same dataset as it is downloaded."""

    def archive(kind):
        files = sorted((extracted / kind).iterdir())
        return tar_bytes({f"{kind}/{path.name}": path.read_bytes() for path in files})

    folder.mkdir()
    shutil.copy(extracted / "lvb_val.json", folder)
    (folder / "subtitles.tar").write_bytes(archive("subtitles"))
    write_parts(folder, archive("videos"), part_bytes)
    return folder
