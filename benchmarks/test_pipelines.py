"""Loops, addresses, training and the shot scan, opening included. See docs/benchmarks.md.

Each case is timed for our sampler and for each peer in each of its settings. The summary compares
ours with the fastest of those.
"""

import functools
import multiprocessing
import random

import numpy as np
import pytest

from benchmarks.cells import HOUR
from benchmarks.peers import OURS
from benchmarks.timing import timed
from benchmarks.videos import CLIP_SECONDS
from lvb_fast import Video, sample
from lvb_fast.integrations import decord as drop_in
from lvb_fast.video import usable_cores
from tests.range_server import serve

LATENCY_SECONDS = 0.03
CLIP_FRAMES, CLIP_STRIDE, CLIP_SIZE, CLIPS = 16, 4, (224, 224), 32
LOOPS = {
    "every-frame": range(600),
    "every-30th": range(0, 1800, 30),
    "linspace": np.linspace(0, 899, 110, dtype=int).tolist(),
    "irregular": sorted(random.Random(0).sample(range(1800), 90)),
    "random": random.Random(0).sample(range(1800), 16),
}


def measure(benchmark, case, subject, sampler, work, rounds=3):
    benchmark.group = f"{case} {subject}"
    benchmark.extra_info |= {"case": case, "subject": str(subject), "sampler": sampler}
    return timed(benchmark, work, rounds=rounds)


def torchcodec_decoder(source, size=None, **settings):
    decoders = pytest.importorskip("torchcodec.decoders")
    from torchcodec.transforms import Resize

    transforms = [Resize(size)] if size else None
    return decoders.VideoDecoder(
        source, dimension_order="NHWC", seek_mode="approximate", transforms=transforms, **settings
    )


def with_get_frames_at(path):
    video = Video(path)
    return lambda index: video.get_frames_at([index]).numpy()[0]


def with_decord(path, threads, module=None):
    reader = (module or pytest.importorskip("decord")).VideoReader(path, num_threads=threads)
    return lambda index: reader[index].asnumpy()


def with_torchcodec(path, threads):
    return torchcodec_decoder(path, num_ffmpeg_threads=threads).__getitem__


FRAME_READERS = {
    OURS: lambda path: Video(path).__getitem__,
    f"{OURS}-get_frames_at": with_get_frames_at,
    f"{OURS}-drop-in": functools.partial(with_decord, threads=0, module=drop_in),
    "decord": functools.partial(with_decord, threads=1),
    "decord-threads": functools.partial(with_decord, threads=0),
    "torchcodec": functools.partial(with_torchcodec, threads=1),
    "torchcodec-threads": functools.partial(with_torchcodec, threads=0),
}


@pytest.mark.parametrize("sampler", FRAME_READERS)
@pytest.mark.parametrize("loop", LOOPS)
def test_loop(benchmark, footage, loop, sampler):
    path, indices = footage.video(60), LOOPS[loop]
    indices = [index for index in indices if index < len(Video(path))]
    FRAME_READERS[sampler](path)

    def work():
        read = FRAME_READERS[sampler](path)
        for index in indices:
            frame = read(index)
        return frame

    last = measure(benchmark, "loop", f"{footage} {loop}", sampler, work, rounds=9)
    np.testing.assert_array_equal(last, Video(path)[indices[-1]])


def _serve_forever(path, addresses):
    with serve(path, LATENCY_SECONDS) as server:
        addresses.put(server.address)
        server.closing.wait()


@pytest.fixture
def address(footage):
    """Served by another process, which shares no GIL with the client."""
    pytest.importorskip("aiohttp")
    context = multiprocessing.get_context("fork")
    addresses = context.SimpleQueue()
    server = context.Process(target=_serve_forever, args=[footage.video(HOUR), addresses])
    server.start()
    yield addresses.get()
    server.kill()


@pytest.mark.parametrize("sampler", [OURS, "torchcodec", "torchcodec-threads"])
def test_address(benchmark, footage, address, sampler):
    expected = sample(footage.video(HOUR), 64)

    def work():
        if sampler == OURS:
            return sample(address, 64).numpy()
        decoder = torchcodec_decoder(address, num_ffmpeg_threads=int(sampler == "torchcodec"))
        return decoder.get_frames_at(expected.indices).data

    frames = measure(benchmark, "address", footage, sampler, work, 3 if sampler == OURS else 1)
    np.testing.assert_array_equal(frames, expected.numpy())


class RandomClips:
    """Every sampler gets the same clips, and resizes them with its own bilinear filter."""

    def __init__(self, path, sampler):
        self.path, self.sampler = path, sampler
        self.clip = {"rule": "random-clip", "stride": CLIP_STRIDE}
        self.indices = [Video(path).select(CLIP_FRAMES, **self.clip, seed=i) for i in range(CLIPS)]

    def __len__(self):
        return CLIPS

    def __getitem__(self, number):
        if self.sampler == OURS:
            resize = {"size": CLIP_SIZE, "interpolation": "bilinear"}
            return sample(self.path, CLIP_FRAMES, **self.clip, seed=number, **resize).torch()
        if self.sampler == "torchcodec":
            return torchcodec_decoder(self.path, CLIP_SIZE).get_frames_at(self.indices[number]).data
        height, width = CLIP_SIZE
        decord = pytest.importorskip("decord")
        reader = decord.VideoReader(self.path, width=width, height=height, num_threads=1)
        return reader.get_batch(self.indices[number]).asnumpy()


@pytest.mark.parametrize("sampler", [OURS, "torchcodec", "decord"])
def test_training(benchmark, footage, sampler):
    data = pytest.importorskip("torch.utils.data")
    clips = RandomClips(footage.video(CLIP_SECONDS), sampler)
    expected = np.asarray(RandomClips(clips.path, OURS)[CLIPS - 1], float)
    clips[0]  # Imports happen before the workers are forked.
    loader = data.DataLoader(
        clips, batch_size=2, num_workers=usable_cores(), persistent_workers=True
    )
    list(loader)
    batches = measure(benchmark, "training", footage, sampler, lambda: list(loader))
    assert np.abs(batches[-1][-1].numpy() - expected).mean() < 3


@pytest.mark.parametrize("seconds", [600, HOUR])
def test_shot_scan(benchmark, footage, seconds):
    path = footage.video(seconds)
    assert len(timed(benchmark, lambda: Video(path).select(64, rule="shots"), rounds=1)) == 64
