"""What is particular to the GPU. Tests that inject faults need the driver double."""

import ctypes
import multiprocessing
import os

import numpy as np
import pytest

from lvb_fast import Video
from lvb_fast.cli.main import main
from lvb_fast.video import CudaError
from lvb_fast.video.native import core
from tests.clips import write_clip
from tests.video.exactness import Reference

pytestmark = pytest.mark.cuda
NVDEC = {"device": "cuda", "decoders": "nvdec"}


@pytest.fixture
def double():
    if "LVB_DOUBLE_FFMPEG" not in os.environ:
        pytest.skip("needs the driver double")
    library = ctypes.CDLL("libcuda.so.1")
    library.double_count.restype = ctypes.c_long
    yield library
    library.double_set_fault(b"")
    assert library.double_count(b"parsers") == 0


@pytest.mark.parametrize(
    "name",
    [
        "plain.mp4",
        "plain.mkv",
        "open_gop.mp4",
        "open_gop.ts",
        "unlisted_recovery.mp4",
        "unaligned_size.mp4",
        "full_range_709.mp4",
        "rotated_90.mp4",
        "field_pictures.h264",
        "hevc_open_gop.mp4",
        "hevc_10bit.mp4",
        "vp9.webm",
        "vp9_layers.webm",
        "av1.mp4",
        "av1_10bit.mkv",
    ],
)
def test_nvdec_itself_delivers_the_cpus_pixels(name, hard_file):
    video = Video(hard_file(name))
    if not any(codec == video.codec for codec, _ in core.cuda_devices()[0]["codecs"]):
        pytest.skip(f"the card does not decode {video.codec}")
    for indices in (range(len(video)), range(2, len(video), 7), [len(video) - 1]):
        frames, expected = video.get_frames_at(indices, **NVDEC), video.get_frames_at(indices)
        assert frames.stats.fallback is None
        assert frames.stats.delivered == {"cpu": 0, "nvdec": len(indices)}
        assert frames.stats.decoded["nvdec"] == expected.stats.decoded["cpu"]
        assert np.array_equal(frames.numpy(), expected.numpy())


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("mpeg4.avi", "not used for mpeg4"),
        ("h264_444.mp4", "only for 4:2:0"),
        ("size_change.ts", "changes"),
    ],
)
def test_other_streams_go_through_the_cpu_and_say_why(name, reason, hard_file):
    frames = Video(hard_file(name)).get_frames_at([45], **NVDEC)
    Reference(hard_file(name)).check(frames, [45])
    assert frames.device == "cuda:0" and reason in frames.stats.fallback


def test_cores_and_engines_drain_one_queue(tmp_path):
    path = write_clip(tmp_path / "a.mp4", 900, options={"g": "6"})
    frames = Video(path).get_frames_at(range(900), device="cuda")
    Reference(path).check(frames, range(900))
    assert min(frames.stats.delivered.values()) > 0
    assert sum(frames.stats.delivered.values()) == 900


def test_gpu_memory_does_not_grow_over_1000_requests(hard_file):
    videos = [Video(hard_file(name)) for name in ("plain.mp4", "hevc_10bit.mp4", "mpeg4.avi")]

    def free_bytes_after(requests):
        for number in range(requests):
            videos[number % 3].get_frames_at([1], size=(8 + number % 5, 9), device="cuda")
        return core.cuda_devices()[0]["free_bytes"]

    assert free_bytes_after(100) <= free_bytes_after(1000)


def test_running_out_of_gpu_memory(hard_file):
    video = Video(hard_file("plain.mp4"))
    with pytest.raises(MemoryError, match=r"cuda:0 is out of memory: \d+ MiB .* \d+ MiB are free"):
        video.get_frames_at([0] * 2000, size=(16384, 16384), device="cuda")
    assert len(video.get_frames_at([0], device="cuda")) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_cuda_after_a_fork_is_a_clear_error(hard_file):
    video = Video(hard_file("plain.mp4"))
    inherited = [video.get_frames_at([0], device="cuda")]

    def in_child():
        inherited.clear()
        with pytest.raises(CudaError, match="spawn"):
            video.get_frames_at([0], device="cuda")
        assert len(video.get_frames_at([0])) == 1

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_torch_reads_frames_on_any_stream_after_they_are_dropped(hard_file):
    if "LVB_DOUBLE_FFMPEG" in os.environ:
        pytest.skip("torch needs a real driver")
    torch = pytest.importorskip("torch")
    video = Video(hard_file("plain.mp4"))
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(video.get_frames_at(range(60), device="cuda"))
        torch.cuda._sleep(200_000_000)
        copy = tensor.clone()
        del tensor
        video.get_frames_at([0] * 60, device="cuda")
        assert torch.equal(copy.cpu(), video.get_frames_at(range(60)).torch())


def test_doctor_names_the_engines(capsys):
    assert main(["doctor", "--require-nvdec"]) == 0
    assert "NVDEC engines: h264 8-bit" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("decode_fails", "cuvidDecodePicture failed"),
        ("map_fails", "cuvidMapVideoFrame failed"),
        ("conceals_a_picture", "reported an error"),
        ("shifts_timestamps", "does not hold the picture expected"),
        ("never_displays", "never showed"),
        ("ignores_open_entries", "passed over"),
    ],
)
def test_a_misbehaving_driver_never_lets_a_wrong_frame_out(fault, reason, double, hard_file):
    path, indices = hard_file("open_gop.mp4"), [14, 17, 18, 19, 20, 22]
    video = Video(path)
    assert video.get_frames_at(indices, **NVDEC).stats.fallback is None
    double.double_set_fault(fault.encode())
    frames = video.get_frames_at(indices, **NVDEC)
    Reference(path).check(frames, indices)
    assert frames.stats.delivered["cpu"] > 0
    assert reason in frames.stats.fallback


@pytest.mark.parametrize(
    ("fault", "size", "reason"),
    [("changes_a_pixel", (50, 52), "pixels differ"), ("no_decoder", (70, 52), "out of memory")],
)
def test_a_new_kind_of_stream_is_on_trial(fault, size, reason, double, tmp_path):
    path = write_clip(tmp_path / "new.mp4", size=size)
    double.double_set_fault(fault.encode())
    frames = Video(path).get_frames_at([3, 30], **NVDEC)
    Reference(path).check(frames, [3, 30])
    assert frames.stats.delivered["nvdec"] == 0 and reason in frames.stats.fallback


def test_a_failed_kernel_raises(double, hard_file):
    double.double_set_fault(b"launch_fails")
    with pytest.raises(CudaError, match="launching a kernel"):
        Video(hard_file("plain.mp4")).get_frames_at([3, 30], device="cuda")


def test_decoders_are_shared_and_only_targets_are_mapped(double, tmp_path):
    first, second = (Video(write_clip(tmp_path / f"{n}.mp4", seed=n)) for n in range(2))
    first.get_frames_at([20], **NVDEC)
    names = [b"decoders_created", b"caps_queries", b"streams_created", b"maps", b"pictures"]
    before = np.array([double.double_count(name) for name in names])
    stats = second.get_frames_at([20], **NVDEC).stats
    added = [double.double_count(name) for name in names] - before
    assert added.tolist() == [0, 0, 0, 1, stats.decoded["nvdec"]]
    assert stats.skipped["nvdec"] > 0 and stats.decoded["cpu"] == 0


def test_idle_decoders_stay_within_their_budget(double, tmp_path):
    for number in range(144):
        size = (48 + 16 * (number // 12), 48 + 16 * (number % 12))
        Video(write_clip(tmp_path / "a.mp4", 1, size=size)).get_frames_at([0], **NVDEC)
    assert 64 < double.double_count(b"decoders") <= 128


def test_a_second_gpu_and_the_lifetime_of_an_export(double, hard_file):
    frames = Video(hard_file("plain.mp4")).get_frames_at([0], device="cuda:1")
    assert frames.__dlpack_device__() == (2, 1)
    capsule, held = frames.__dlpack__(stream=1), double.double_count(b"bytes")
    del frames
    assert double.double_count(b"bytes") == held
    waits = double.double_count(b"device_waits")
    del capsule
    assert double.double_count(b"bytes") == held - 96 * 160 * 3
    assert double.double_count(b"device_waits") == waits + 1
