"""Indexing, iteration, and the read-ahead that serves loops."""

import gc
import math
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from lvb_fast import Video, VideoError
from lvb_fast.video.decoding import DecodePass
from lvb_fast.video.loop_patterns import next_brackets, steady_steps
from tests.clips import sequential_decode, write_clip

LENGTH = 400
LOOPS = {
    "every frame": [[index] for index in range(LENGTH)],
    "every seventh": [[index] for index in range(0, LENGTH, 7)],
    "every thirtieth": [[index] for index in range(0, LENGTH, 30)],
    "uneven steps": [[int(index)] for index in np.linspace(0, LENGTH - 1, 70)],
    "a fractional step": [[round(12.5 * number)] for number in range(32)],
    "backwards": [[index] for index in reversed(range(LENGTH))],
    "clips": [[start + step] for start in (300, 20, 170) for step in range(16)],
    "batches": [list(range(first, first + 10)) for first in range(0, LENGTH, 10)],
    "sliding windows": [[first, first + 4, first + 8] for first in range(0, LENGTH - 8, 2)],
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """It has one keyframe."""
    options = {"g": str(LENGTH), "sc_threshold": "0"}
    path = tmp_path_factory.mktemp("loops") / "one_keyframe.mp4"
    return write_clip(path, LENGTH, size=(32, 48), options=options)


@pytest.fixture(scope="module")
def truth(path):
    return sequential_decode(path)


def thread_count():
    return len(list(Path("/proc/self/task").iterdir()))


def test_a_video_indexes_like_an_array(path, truth):
    video = Video(path)
    keys = [7, -1, np.int64(5), np.array(3), slice(10, 90, 30), slice(-3, None), slice(9, 9)]
    for key in [*keys, slice(None, None, -97), [5, -2, 5], np.array([1, 0]), range(3)]:
        np.testing.assert_array_equal(video[key], truth[key], strict=True)
    np.testing.assert_array_equal(list(video), truth)
    for index in (LENGTH, -LENGTH - 1):
        with pytest.raises(IndexError, match=f"frame {index} is out of range"):
            video[index]
    for key in (1.0, True, "1", None, video.timestamps > 1):
        with pytest.raises(TypeError):
            video[key]


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_does_not_go_back_to_the_keyframe(loop, path, truth, passes, on_device):
    video = Video(path)
    for indices in LOOPS[loop]:
        frames = video.get_frames_at(indices, **on_device)
        np.testing.assert_array_equal(frames.numpy(), truth[indices])
        assert (frames.indices, frames.timestamps) == (indices, list(video.timestamps[indices]))
    assert len(passes) <= 6


def test_a_loops_stats_add_up_to_its_work(path):
    video = Video(path)
    decoded = sum(video.get_frames_at([i]).stats.pictures_decoded for i in range(LENGTH))
    assert decoded == video.pictures_decoded == LENGTH + 1


@pytest.mark.parametrize("seed", range(40))
def test_a_rounded_line_stays_inside_its_guesses(seed):
    rng = random.Random(seed)
    first, slope = rng.uniform(0, 100), rng.choice([rng.uniform(2, 40), rng.randint(2, 40) + 0.5])
    rounding = rng.choice([int, round, math.ceil])
    positions = [rounding(first + slope * number) for number in range(200)]
    for known in (3, 10, 48):
        steps = steady_steps([0, 1000, *positions[:known]])
        assert len(steps) == known - 1
        if min(steps) < max(steps):
            brackets = next_brackets(positions[known - 1], steps)
            assert all(p in b for p, b in zip(positions[known:], brackets, strict=False))


def count_pictures_of_loop(video, indices, monkeypatch):
    """Against those of one request. The decoder waits for the loop, as when frames are large."""
    monkeypatch.setattr("lvb_fast.video.read_ahead._BYTES_AHEAD", 0)
    batch = video.get_many([indices])[0]
    for index, pixels in zip(indices, batch.numpy(), strict=True):
        np.testing.assert_array_equal(video.get_frames_at([index], threads=1).numpy()[0], pixels)
    return video.pictures_decoded / batch.stats.pictures_decoded - 1


@pytest.mark.parametrize("step", [8.24, 29.49])
def test_a_loop_with_a_fractional_step_skips_as_a_batch_does(step, tmp_path, monkeypatch):
    options = {"x264-params": "keyint=100:scenecut=0:b-adapt=0:bframes=3:b-pyramid=none"}
    video = Video(write_clip(tmp_path / "a.mp4", 2000, size=(32, 48), options=options))
    indices = [int(step * number) for number in range(int(2000 / step))]
    ratio = count_pictures_of_loop(video, indices, monkeypatch)
    assert ratio < 1.6


def test_a_loop_leaves_out_the_frames_that_it_has_passed_over(tmp_path, monkeypatch):
    options = {"g": "400", "x264-params": "scenecut=0:b-adapt=0:bframes=3:b-pyramid=none"}
    video = Video(write_clip(tmp_path / "a.mp4", 400, size=(32, 48), options=options))
    indices = [0, 3, 9, 50, 77, 130, 148, 190, 260, 299, 340, 399]
    ratio = count_pictures_of_loop(video, indices, monkeypatch)
    assert ratio < 2


def test_random_access_decodes_nothing_ahead(path):
    video = Video(path)
    for index in (200, 31, 350, 90, 12, 399, 150):
        assert video.get_frames_at([index]).stats == video.get_many([[index]])[0].stats


@pytest.mark.parametrize("name", ["open_gop.mp4", "hevc.ts", "av1.mp4"])
def test_any_mix_of_patterns_gives_the_right_frames(name, hard_file):
    video, rng, index = Video(hard_file(name)), random.Random(name), 0
    truths = {size: video.get_frames_at(range(60), size=size).numpy() for size in [None, (20, 30)]}
    for _ in range(40):
        steps = rng.choice(
            [[1], [1], [2], [-1], [-7], [0], [9], [1, 2, 5], [4, 5], [1, 0], [3, -1]]
        )
        offsets, size = rng.choice([[0], [0], [0], [0, 1], [2, 0, 2]]), rng.choice(list(truths))
        for _ in range(rng.randint(1, 9)):
            index += rng.choice(steps)
            indices = [(index + offset) % 60 for offset in offsets]
            pixels = video.get_frames_at(indices, size=size).numpy()
            np.testing.assert_array_equal(pixels, truths[size][indices])
            pixels[:] = 0  # They are the caller's own.


def test_threads_loop_over_one_video(path, truth):
    video = Video(path)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(video.__getitem__, range(LENGTH))), truth)
        for frames in pool.map(lambda _: [video[i] for i in range(LENGTH)], range(4)):
            np.testing.assert_array_equal(frames, truth)


def test_a_loop_carries_on_after_ctrl_c(path, truth, monkeypatch):
    video, take = Video(path), DecodePass.take
    video[0], video[1], video[2]

    def interrupted(*arguments):
        take(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DecodePass, "take", interrupted)
        video[3]
    np.testing.assert_array_equal([video[i] for i in range(3, 20)], truth[3:20])


def test_abandoned_loops_hold_a_bounded_number_of_threads(hard_file, monkeypatch):
    monkeypatch.setattr("lvb_fast.video.read_ahead._BYTES_AHEAD", 0)
    gc.collect()
    before, videos = thread_count(), [Video(hard_file("plain.mp4")) for _ in range(60)]
    for video in videos:
        for index in range(3):
            video.get_frames_at([index], threads=1)
    assert before < thread_count() <= before + 17
    del video, videos
    assert thread_count() <= before + 1  # A joined thread can take a moment to leave /proc.


def test_a_loop_notices_that_its_file_has_changed(path, tmp_path):
    (tmp_path / "copy.mp4").write_bytes(path.read_bytes())
    video = Video(tmp_path / "copy.mp4")
    video[0], video[1], video[2]
    os.utime(tmp_path / "copy.mp4", (0, 0))
    with pytest.raises(VideoError, match="has changed"):
        video[3]
