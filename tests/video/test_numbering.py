"""Frames keep the right numbers where a container and its stream tell different stories."""

import functools
import io
import random
import struct
from dataclasses import replace

import numpy as np
import pytest

from lvb_fast import Video, VideoError
from tests import packets as edits
from tests.clips import sequential_decode, write_clip
from tests.h264_writer import Coded, write_h264
from tests.hard_files import (
    FRAGMENTED,
    MPEG,
    NO_B_FRAMES,
    OPEN_GOP,
    clip,
    rejoin_groups,
    x264,
    x265,
)
from tests.packets import concatenate, groups_of, looped, read_samples, write_samples

# Enough that opening reads only parts of the stream.
LOOPS = 40
ENCODINGS = {
    "h264": functools.partial(x264, "keyint=15:scenecut=0:b-adapt=0"),
    "h264_no_b": functools.partial(x264, NO_B_FRAMES),
    "h264_open": functools.partial(x264, OPEN_GOP),
    "hevc": functools.partial(x265, "open-gop=0:scenecut=0"),
    "hevc_open": functools.partial(x265, "open-gop=1:scenecut=0:b-adapt=0:keyint=14"),
}

OTHER_ENCODINGS = {
    "mpeg2": functools.partial(clip, codec="mpeg2video", options=MPEG),
    "vp9": functools.partial(clip, codec="libvpx-vp9", options={"g": "15"}),
    "av1": functools.partial(clip, codec="libsvtav1", options={"g": "15"}),
}


MPEG_4 = {"mpeg4": functools.partial(clip, codec="mpeg4", options=MPEG)}


class Original:
    def __init__(self, path):
        self.path, self.samples, self.pixels = path, read_samples(path), sequential_decode(path)
        self.pictures = {
            sample.data: self.pixels[sample.pts // edits.FRAME] for sample in self.samples
        }

    def write(self, samples, path, options=None):
        return write_samples(samples, self.path, path, options)

    def check(self, video, indices):
        frames = video.get_many([indices])[0].numpy()
        assert np.array_equal(frames, self.pixels[np.array(indices) % len(self.pixels)])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")

    @functools.cache
    def make(name, seed=0):
        size = (144, 144) if "hevc" in name else (64, 96)  # NVDEC takes no smaller HEVC.
        write = (ENCODINGS | OTHER_ENCODINGS | MPEG_4)[name](size=size, seed=seed)
        return Original(write(folder / f"{name}{seed}.mp4"))

    return make


class CountedFile(io.BytesIO):
    bytes_read = 0

    def read(self, count=-1):
        data = super().read(count)
        self.bytes_read += len(data)
        return data


def as_remote(path):
    """A file object that is too large to be read whole, so opening reads as little as it can."""
    padding = 4 << 20
    return CountedFile(
        path.read_bytes() + struct.pack(">I4s", 8 + padding, b"free") + bytes(padding)
    )


def alone(video, index, **options):
    try:
        return video.get_many([[index]], **options)[0].numpy()[0]
    except VideoError:
        return None


def check_any_request_agrees(video, rng, **options):
    """Returns each frame as it is alone, or None where it raises."""
    frames = [alone(video, index, threads=1, **options) for index in range(len(video))]
    sound = [index for index, frame in enumerate(frames) if frame is not None]
    for indices in [sound, *(rng.choices(sound, k=count) for count in (2, 5, 20))]:
        batch = video.get_frames_at(indices, threads=rng.choice([1, 2, 5]), **options).numpy()
        assert np.array_equal(batch, [frames[index] for index in indices])
    batches = video.iter_frames(sound, batch_size=rng.choice([1, 7]), threads=1, **options)
    iterated = np.concatenate([batch.numpy() for batch in batches])
    assert np.array_equal(iterated, [frames[index] for index in sound])
    for index in set(range(len(video))) - set(sound):
        with pytest.raises(VideoError):
            video.get_frames_at([sound[0], index, sound[-1]], **options)
    return frames


@pytest.mark.parametrize("takes_time", [False, True])
@pytest.mark.parametrize("name", ENCODINGS)
def test_a_sample_without_a_picture_in_a_long_mp4(name, takes_time, original, tmp_path):
    source, rng = original(name), random.Random(name)
    samples = looped(source.samples, LOOPS)
    # As large as a picture, so that its size does not give it away.
    sei = edits.with_length(edits.HEVC_SEI if "hevc" in name else edits.H264_SEI) * 12
    # After a picture that none before it is shown later than.
    places = [
        n for n in range(500, 2000) if all(s.pts < samples[n].pts for s in samples[n - 8 : n])
    ]
    places = [n for n in places if all(s.pts > samples[n - 1].pts for s in samples[n : n + 8])]
    for place in rng.sample(places, 2):
        with_sei = edits.insert_sample(samples, place, sei, takes_time=takes_time)
        path = source.write(with_sei, tmp_path / "a.mp4")
        for video in Video(path), Video(as_remote(path)):
            assert len(video) == len(samples)
            assert video.why_scanned == "its table disagrees with its stream"
            source.check(video, [place - 1, place, place + 1, len(samples) - 1])


@pytest.mark.parametrize("place", [1, 1234, 60 * LOOPS])
@pytest.mark.parametrize("options", [{}, FRAGMENTED], ids=["plain", "fragmented"])
def test_an_end_of_stream_sample_in_a_long_file_object(place, options, original, tmp_path):
    source, marker = original("h264_no_b"), edits.with_length(edits.H264_END_OF_STREAM)
    samples = edits.insert_sample(looped(source.samples, LOOPS), place, marker, takes_time=True)
    video = Video(as_remote(source.write(samples, tmp_path / "a.mp4", options)))
    assert len(video) == 60 * LOOPS
    source.check(video, [0, 1, 1233, 1234, 1235, len(video) - 1])


def test_parameter_sets_in_a_sample_of_their_own(hard_file, tmp_path, on_device):
    source = hard_file("new_parameter_sets.mp4")
    samples = read_samples(source)
    data = samples[30].data
    end = 0
    while data[end + 4] & 31 != 5:
        end += 4 + int.from_bytes(data[end : end + 4], "big")
    samples[30] = replace(samples[30], data=data[end:])
    samples = edits.insert_sample(samples, 30, data[:end], takes_time=False)
    video = Video(write_samples(samples, source, tmp_path / "a.mp4"))
    frames = check_any_request_agrees(video, random.Random(0), **on_device)
    assert np.array_equal(frames, sequential_decode(source))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("name", ["h264_open", "hevc_open", "h264"])
def test_split_and_rejoined(name, suffix, original, tmp_path, on_device):
    source = original(name)
    video = Video(source.write(rejoin_groups(source.samples), tmp_path / f"a.{suffix}"))
    frames = check_any_request_agrees(video, random.Random(0), **on_device)
    assert np.array_equal(frames, source.pixels)


@pytest.mark.parametrize("overlap", [1.5, 2.5, 3.5])
def test_one_join_in_a_long_mp4(overlap, original, tmp_path):
    source = original("hevc_open")
    samples = looped(source.samples, LOOPS)
    place = 20 * 60 + len(groups_of(source.samples)[0])
    joined = concatenate([samples[:place], samples[place:]], overlap)
    path = source.write(
        [replace(s, pts=int(s.pts), dts=int(s.dts)) for s in joined], tmp_path / "a.mp4"
    )
    for video in Video(path), Video(as_remote(path)):
        for index in range(place - 6, place + 8):
            source.check(video, [index])


@pytest.mark.parametrize("overlap", [0, 3])
@pytest.mark.parametrize("name", ["h264_open", "hevc_open"])
def test_a_splice_keeps_the_containers_order(name, overlap, original, tmp_path, on_device):
    first, second = original(name), original(name, seed=1)
    groups = groups_of(second.samples)
    samples = concatenate([first.samples[:41], groups[1] + groups[2]], overlap)
    video = Video(first.write(samples, tmp_path / "a.mp4"))
    frames = check_any_request_agrees(video, random.Random(0), **on_device)
    leading = [sample.data for sample in groups[1] if sample.pts < groups[1][0].pts]
    assert leading
    for sample, frame in zip(sorted(samples, key=lambda s: s.pts), frames, strict=True):
        if sample.data in leading:
            assert frame is None
        else:
            assert np.array_equal(frame, (first.pictures | second.pictures)[sample.data])


def test_an_edit_that_starts_at_a_later_keyframe_is_not_damage(original, tmp_path):
    source = original("h264_open")
    last = groups_of(source.samples)[-1]
    samples = concatenate([last[:3], last, groups_of(source.samples)[1]], overlap=5)
    path = source.write(samples, tmp_path / "a.mp4")
    check_any_request_agrees(Video(path), random.Random(0))


def test_pictures_that_were_sent_twice(original, tmp_path):
    source = original("hevc_open")
    samples = concatenate([source.samples[:9], source.samples[5:20]])
    check_any_request_agrees(Video(source.write(samples, tmp_path / "a.mkv")), random.Random(0))


def check_join(first, second, end, start, path):
    """The frames are numbered as in a sequential decode, or else as in the container."""
    samples = concatenate([first.samples[:end], second.samples[start:]])
    frames = check_any_request_agrees(Video(first.write(samples, path)), random.Random(0))
    frames = [None if frame is None else frame.tobytes() for frame in frames]
    sequential = [frame.tobytes() for frame in sequential_decode(path)]
    if len(frames) == len(sequential) and all(
        frame in (None, shown) for frame, shown in zip(frames, sequential, strict=True)
    ):
        return
    pictures = first.pictures | second.pictures
    in_container = [
        pictures[sample.data].tobytes() for sample in sorted(samples, key=lambda s: s.pts)
    ]
    for frame, picture in zip(frames, in_container, strict=True):
        is_garbled_as_in_sequence = frame in sequential and frame not in in_container
        assert frame in (None, picture) or is_garbled_as_in_sequence
    assert frames[:end] == in_container[:end] and frames[-1] == in_container[-1]


# The counts in the second stream's headers nearly carry on from the first's, and so hide the join.
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("name", ["h264", "h264_open", "hevc", "mpeg4"])
@pytest.mark.parametrize(("end", "start"), [(9, 6), (9, 7), (8, 7), (7, 5), (20, 3), (5, 2)])
def test_a_join_between_keyframes(end, start, name, suffix, original, tmp_path):
    check_join(original(name), original(name, seed=1), end, start, tmp_path / f"a.{suffix}")


def test_a_join_just_after_an_open_entry_point(original, tmp_path):
    check_join(original("hevc_open"), original("hevc_open", seed=1), 15, 1, tmp_path / "a.mp4")


@pytest.mark.parametrize("counts_frames", [True, False])
def test_an_encoder_that_never_counts_is_not_taken_for_a_join(counts_frames, tmp_path):
    pictures = [Coded("IDR", 0), *[Coded("P", 0)] * 20] * 2
    path = write_h264(tmp_path / "a.h264", pictures, counts_frames=counts_frames)
    frames = check_any_request_agrees(Video(path), random.Random(0))
    assert len(frames) == len(pictures)
    assert np.array_equal(frames, sequential_decode(path))


def with_edits(data, spans):
    """Replace the one edit of an MP4 that ends with its moov box by these spans of frames."""
    start = data.rindex(b"elst") - 4
    (size,) = struct.unpack_from(">I", data, start)
    (first,) = struct.unpack_from(">I", data, start + 20)
    entries = [struct.pack(">IIHH", 40 * len(s), first + 512 * s[0], 1, 0) for s in spans]
    box = struct.pack(">I4sII", 16 + 12 * len(spans), b"elst", 0, len(spans)) + b"".join(entries)
    data = bytearray(data[:start] + box + data[start + size :])
    for parent in (data.rindex(name) - 4 for name in (b"moov", b"trak", b"edts")):
        (length,) = struct.unpack_from(">I", data, parent)
        struct.pack_into(">I", data, parent, length + len(box) - size)
    return bytes(data)


@pytest.mark.parametrize("name", ["h264_open", "hevc_open"])
@pytest.mark.parametrize(
    "spans",
    [(range(18), range(45, 60)), (range(30, 50), range(16, 25)), (range(20), range(17, 33))],
)
def test_several_edits(name, spans, original):
    source = original(name)
    video = Video(with_edits(source.path.read_bytes(), spans))
    frames = check_any_request_agrees(video, random.Random(0))
    assert np.array_equal(frames, source.pixels[[index for span in spans for index in span]])


# With seed 257, a splice that only its leading picture gives away.
@pytest.mark.parametrize("seed", [*range(32), 257])
def test_randomly_cut_joined_and_remuxed(seed, original, tmp_path):
    rng = random.Random(seed)
    name = rng.choice(list(OTHER_ENCODINGS if seed % 4 == 0 else ENCODINGS))
    sources = [original(name), original(name, seed=1)]
    suffix, options = rng.choice([("mp4", {}), ("mp4", FRAGMENTED), ("mkv", {}), ("ts", {})])
    if suffix == "ts" and name in ("vp9", "av1"):
        suffix = "webm"
    # A transport stream gets its parameter sets only with an IDR picture.
    pieces = [sources[0].samples[: rng.randint(4, 35)]] if suffix == "ts" else []
    for _ in range(rng.randint(1, 4)):
        samples = rng.choice(sources).samples
        start = rng.choice([number for number, sample in enumerate(samples) if sample.is_key])
        pieces.append(samples[start : start + rng.randint(4, 35)])
    samples = concatenate(pieces, overlap=rng.choice([0, 0, 1, 3, 6]))
    # In a plain MP4, an edit list hides what comes before time 0.
    if suffix == "mp4" and not options:
        samples = [sample.moved(-samples[0].pts - edits.FRAME * (seed % 3)) for sample in samples]
    video = Video(sources[0].write(samples, tmp_path / f"a.{suffix}", options))
    frames = check_any_request_agrees(video, rng)
    # Only the few pictures that lead up to a piece's keyframe may be lost.
    assert sum(frame is not None for frame in frames) >= len(samples) - 4 * len(pieces) - 4


@pytest.mark.parametrize("name", ["h264", "hevc_open"])
def test_opening_an_ordinary_mp4_reads_little(name, original, tmp_path):
    source = original(name)
    file = CountedFile(source.write(looped(source.samples, 400), tmp_path / "a.mp4").read_bytes())
    video = Video(file)
    assert video.why_scanned is None and Video(tmp_path / "a.mp4").why_scanned is None
    assert 0 < file.bytes_read < len(file.getvalue()) / 8
    assert video.key_indices == Video(tmp_path / "a.mp4").key_indices
    source.check(video, [5, 12_345, 23_999])


def test_a_false_keyframe_that_opening_did_not_read(original, tmp_path):
    source = original("h264_no_b")
    samples = looped(source.samples, LOOPS)
    samples[703:708] = [replace(sample, is_key=True) for sample in samples[703:708]]
    source.check(Video(as_remote(source.write(samples, tmp_path / "a.mp4"))), [704, 709])


@pytest.mark.parametrize(
    ("suffix", "codec"), [("h264", "libx264"), ("hevc", "libx265"), ("m2v", "mpeg2video")]
)
def test_a_bare_stream_takes_its_rate_from_its_headers(suffix, codec, tmp_path):
    video = Video(write_clip(tmp_path / f"a.{suffix}", 120, fps=60, codec=codec, size=(64, 96)))
    assert (video.fps, video.duration) == pytest.approx((60, 2))
    assert video.timestamps == pytest.approx(np.arange(120) / 60)
