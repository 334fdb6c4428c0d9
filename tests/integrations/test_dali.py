import numpy as np
import pytest

from lvb_fast.integrations.dali import VideoSource
from tests.clips import sequential_decode, write_clip

dali = pytest.importorskip("nvidia.dali")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dali")
    return [write_clip(folder / f"{seed}.mp4", 26, seed=seed) for seed in range(5)]


def build(source, parallel=False):
    @dali.pipeline_def(batch_size=2, num_threads=1, device_id=None, py_start_method="spawn")
    def pipeline():
        frames, seconds, number = dali.fn.external_source(
            source, num_outputs=3, batch=False, parallel=parallel, layout=["FHWC"]
        )
        return dali.fn.flip(frames, horizontal=1), seconds, number

    return pipeline()


def epoch(pipeline):
    samples = []
    while True:
        try:
            samples += zip(*(output.as_array() for output in pipeline.run()), strict=True)
        except StopIteration:
            pipeline.reset()
            return samples


@pytest.mark.parametrize("parallel", [False, True])
def test_a_cpu_pipeline_gets_every_videos_frames(videos, parallel):
    samples = epoch(build(VideoSource(videos, timestamps=[0, 0.4, 1]), parallel))
    assert [number for _, _, number in samples] == [0, 1, 2, 3, 4, -1]
    for frames, seconds, number in samples[:5]:
        expected = sequential_decode(videos[number])[[0, 10, 25], :, ::-1]
        np.testing.assert_array_equal(frames, expected)
        np.testing.assert_allclose(seconds, [0, 0.4, 1])


def test_shuffled_shards_cover_each_epoch_once_and_stay_in_step(videos):
    shards = [
        build(VideoSource(videos, num_frames=1, shard_id=shard, num_shards=2, shuffle_seed=0))
        for shard in range(2)
    ]
    epochs = [[[int(n) for _, _, n in epoch(shard)] for shard in shards] for _ in range(2)]
    for first, second in epochs:
        assert len(first) == len(second)
        assert sorted(first + second) == [-1, -1, -1, 0, 1, 2, 3, 4]
    assert epochs[0] != epochs[1]


def test_bad_arguments_are_refused(videos):
    with pytest.raises(ValueError, match="list"):
        VideoSource("one.mp4")
    with pytest.raises(ValueError, match="shard_id is 2"):
        VideoSource(videos, shard_id=2, num_shards=2)
