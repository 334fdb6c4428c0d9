"""A damaged MP4 is never silently shortened or renumbered, and a cut download can be told."""

import contextlib
import itertools
import random
import re
import struct
import subprocess
import sys

import av
import numpy as np
import pytest

from lvb_fast import Video, VideoError
from tests.clips import sequential_decode, write_clip
from tests.hard_files import FRAGMENTED, KINDS, MPEG

FASTSTART = {"movflags": "faststart"}
SMALL = {"frames": 300, "size": (48, 64)}


def damaged(data, start, replacement):
    return (data[:start] + replacement + data[start + len(replacement) :])[: len(data)]


def boxes(data, name):
    """The start and end of each box with that name."""
    starts = [found.start() - 4 for found in re.finditer(name, data)]
    return [(start, start + struct.unpack_from(">I", data, start)[0]) for start in starts]


def check_refused_or_numbered_as(pixels, data):
    try:
        video = Video(data)
    except VideoError:
        return
    assert len(video) == len(pixels)
    for index in range(len(video) - 1, 0, -23):
        try:
            frame = video.get_many([[index]])[0].numpy()[0]
        except VideoError:
            continue
        assert np.array_equal(frame, pixels[index]), index


@pytest.mark.parametrize(
    "flags", ["frag_keyframe+empty_moov", "frag_keyframe", "dash+frag_keyframe+global_sidx"]
)
def test_a_damaged_fragment_is_refused(flags, tmp_path):
    path = write_clip(tmp_path / "a.mp4", container_options={"movflags": flags}, **SMALL)
    data, pixels, rng = path.read_bytes(), sequential_decode(path), random.Random(0)
    for start, end in boxes(data, b"moof"):
        with pytest.raises(VideoError, match=r"bytes>: .*(fragment|MP4|not a video)"):
            Video(damaged(data, start - 100, bytes(512)))
        for name in (b"moof", b"traf", b"trun"):
            check_refused_or_numbered_as(pixels, damaged(data, data.index(name, start) + 1, b"s"))
        check_refused_or_numbered_as(pixels, damaged(data, start, rng.randbytes(64)))
        check_refused_or_numbered_as(
            pixels, damaged(data, rng.randrange(start, end - 8), bytes(512))
        )


def test_a_fragment_whose_time_is_damaged(tmp_path):
    data = write_clip(tmp_path / "a.mp4", container_options=FRAGMENTED, **SMALL).read_bytes()
    start, _ = boxes(data, b"tfdt")[2]
    with pytest.raises(VideoError, match="out of line"):
        Video(damaged(data, start + 16, b"\x01"))


@pytest.mark.parametrize("options", [{}, {"use_editlist": "0"}], ids=["edit", "no_edit"])
def test_a_damaged_table(options, tmp_path):
    path = write_clip(tmp_path / "a.mp4", container_options=options, **SMALL)
    data, pixels = path.read_bytes(), sequential_decode(path)
    stsz, stts, stsc = (boxes(data, name)[-1][0] for name in (b"stsz", b"stts", b"stsc"))
    for start in range(stsz + 20, stsz + 700, 100):
        with pytest.raises(VideoError, match=r"sample table is damaged.* sizes of 128 samples"):
            Video(damaged(data, start, bytes(512)))
    # The number of sizes, the number of times, each sample's duration, and the samples in a chunk.
    for field in (stsz + 16, stts + 16, stts + 20, stsc + 20):
        (value,) = struct.unpack_from(">I", data, field)
        for bit in range(2, 32, 3):
            flipped = struct.pack(">I", value ^ 1 << bit)
            check_refused_or_numbered_as(pixels, damaged(data, field, flipped))


def flips_that_shorten_silently(data, places, slip=0):
    found = []
    for place, bit in itertools.product(places, range(8)):
        with contextlib.suppress(VideoError):
            video = Video(damaged(data, place, bytes([data[place] ^ 1 << bit])))
            if len(video) < SMALL["frames"] - slip and not video.damage:
                found.append((place, bit, len(video)))
    return found


@pytest.mark.parametrize("name", [b"elst", b"stts", b"ctts"])
def test_no_flipped_bit_in_the_times_shortens_silently(name, tmp_path):
    data = write_clip(tmp_path / "a.mp4", **SMALL).read_bytes()
    start, end = boxes(data, name)[-1]
    # Sound files, too, have edits that end two frames early. That renumbers nothing.
    assert not flips_that_shorten_silently(data, range(start, min(end, start + 32)), slip=2)


@pytest.mark.parametrize("sample", [0, 1])
@pytest.mark.parametrize("frames_late", [3.5, 10.5, 1000])
def test_a_late_picture_at_the_start_renumbers_nothing_silently(sample, frames_late, tmp_path):
    path = write_clip(tmp_path / "a.mp4", **SMALL)
    data, pixels = path.read_bytes(), sequential_decode(path)
    field = boxes(data, b"ctts")[-1][0] + 20 + 8 * sample
    (offset,) = struct.unpack_from(">I", data, field)
    video = Video(damaged(data, field, struct.pack(">I", offset + int(512 * frames_late))))
    if len(video) == len(pixels):
        assert np.array_equal(video[:30], pixels[:30])
    else:
        assert "edit list hides" in video.damage


@pytest.mark.parametrize("fragment", [0, 4, -1])
@pytest.mark.parametrize("flags", ["frag_keyframe+empty_moov", "frag_keyframe"])
def test_no_flipped_bit_in_a_fragment_shortens_silently(flags, fragment, tmp_path):
    path = write_clip(tmp_path / "a.mp4", container_options={"movflags": flags}, **SMALL)
    data = path.read_bytes()
    start, end = boxes(data, b"moof")[fragment]
    headers = range(start, data.index(b"trun", start) + 16)
    assert not flips_that_shorten_silently(data, [*headers, *range(end, end + 8)])


def test_samples_in_the_moov_box_of_a_fragmented_file_are_not_lost_silently(tmp_path):
    path = write_clip(tmp_path / "a.mp4", container_options={"movflags": "frag_keyframe"}, **SMALL)
    data = path.read_bytes()
    for name in (b"tkhd", b"stts", b"stss", b"stsc", b"trex"):
        start, _ = boxes(data, name)[0]
        assert not flips_that_shorten_silently(data, range(start, start + 24)), name


@pytest.mark.parametrize("name", [b"stsc", b"stco", b"mdhd"])
def test_a_blank_in_the_table(name, tmp_path):
    path = write_clip(tmp_path / "a.mp4", **SMALL)
    data, pixels = path.read_bytes(), sequential_decode(path)
    start, end = boxes(data, name)[-1]
    for place in range(start + 4, end, max((end - start) // 40 * 4, 4)):
        check_refused_or_numbered_as(pixels, damaged(data, place, bytes(min(64, end - place))))


@pytest.mark.parametrize("is_count", [False, True])
def test_a_damaged_composition_offset(is_count, tmp_path):
    path = write_clip(tmp_path / "a.mp4", **SMALL)
    data, pixels = path.read_bytes(), sequential_decode(path)
    start, end = boxes(data, b"ctts")[-1]
    field = start + (16 if is_count else 20) + (end - start) // 16 * 8
    (value,) = struct.unpack_from(">I", data, field)
    for bit in range(0, 31, 2):
        flipped = struct.pack(">I", value ^ 1 << bit)
        check_refused_or_numbered_as(pixels, damaged(data, field, flipped))


@pytest.mark.parametrize("name", ["plain.mp4", "hevc_open_gop.mp4", "av1.mp4", "vp9.mp4", "mpeg4"])
def test_a_hole_in_the_pictures_renumbers_nothing(name, hard_file, tmp_path):
    if name == "mpeg4":
        path = write_clip(tmp_path / "a.mp4", 60, codec=name, options=MPEG)
    else:
        path = hard_file(name)
    data, pixels = path.read_bytes(), sequential_decode(path)
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
    for packet in packets[:20]:
        video = Video(damaged(data, packet.pos, bytes(packet.size)))
        assert len(video) == 60
        assert np.array_equal(video.get_frames_at([59]).numpy()[0], pixels[59])


def test_a_superframe_that_has_lost_its_index(hard_file):
    path = hard_file("vp9.mp4")
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
    # One frame is made hidden, as the first of a superframe is, and loses its end.
    packet, data = packets[7], path.read_bytes()
    data = damaged(data, packet.pos, bytes([data[packet.pos] & ~2]))
    assert len(Video(damaged(data, packet.pos + packet.size - 16, bytes(16)))) == 60


@pytest.mark.parametrize(("codec", "options"), [("mpeg4", MPEG), ("mpeg2video", MPEG)])
def test_a_truncated_mp4_that_needs_a_scan_keeps_its_length(codec, options, tmp_path):
    path = write_clip(
        tmp_path / "a.mp4", 100, codec=codec, options=options, container_options=FASTSTART
    )
    video = Video(path.read_bytes()[: path.stat().st_size // 2])
    assert len(video) == 100
    assert np.array_equal(video.get_frames_at([20]).numpy()[0], sequential_decode(path)[20])
    with pytest.raises(VideoError, match="truncated"):
        video.get_frames_at([99])


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [
        ("mp4", {"container_options": FASTSTART}),
        ("mp4", {"container_options": FRAGMENTED}),
        ("mp4", {"container_options": {"movflags": "frag_keyframe"}}),
        ("mp4", {"container_options": {"movflags": "dash+frag_keyframe+global_sidx"}}),
        ("webm", {"codec": "libvpx", "container_options": {"live": "1"}}),
        *[(suffix, {}) for suffix in ("mkv", "ts", "m2ts", "flv", "avi")],
        ("mpg", {"codec": "mpeg2video"}),
        ("wmv", {"codec": "wmv2"}),
        ("ivf", {"codec": "libvpx"}),
        ("ogv", {"codec": "libvpx"}),
    ],
)
def test_a_cut_download_can_be_told(suffix, settings, tmp_path):
    data = write_clip(tmp_path / f"a.{suffix}", 100, **settings).read_bytes()
    assert Video(data).damage is None
    for share in (0.43, 0.61, 0.83):
        kept = data[: int(len(data) * share)]
        for partial in (kept, kept.ljust(len(data), b"\0")):
            try:
                complaint = Video(partial).damage
            except VideoError as error:
                complaint = str(error)
            assert re.search("download|damaged|truncated", complaint), (share, len(partial))


def test_sound_files_report_no_damage(hard_file):
    # The first one's edit was shortened, and its track's header was not.
    unsound = ["edit_list_ends_early.mp4", "cut_short.mkv"]
    assert [name for name in KINDS if Video(hard_file(name)).damage] == unsound


def test_a_hole_in_matroska_is_reported(hard_file):
    data = hard_file("plain.mkv").read_bytes()
    assert "blank" in Video(damaged(data, len(data) // 2, bytes(4096))).damage


UNDER_A_MEMORY_LIMIT = """
import resource, sys
from lvb_fast import Video

for spare in range(20, 200, 15):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), resource.RLIM_INFINITY))
    try:
        print(Video(sys.argv[1]).get_frames_at([4], size=(8, 8), threads=1).indices, flush=True)
    except Exception as error:
        print(type(error).__name__, error)
"""


@pytest.mark.parametrize("codec", ["libx264", "msmpeg4"])
def test_lack_of_memory_is_not_damage(codec, tmp_path):
    pictures = [np.full((2160, 3840, 3), 40 * number, np.uint8) for number in range(5)]
    options = {"preset": "ultrafast", "refs": "4"} if codec == "libx264" else {}
    path = write_clip(tmp_path / "a.mkv", pictures, size=(2160, 3840), codec=codec, options=options)
    command = [sys.executable, "-c", UNDER_A_MEMORY_LIMIT, path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "not enough memory to decode" in output and "VideoError" not in output
