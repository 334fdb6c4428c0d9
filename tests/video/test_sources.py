"""Buffers, file objects, tar members and addresses."""

import gzip
import io
import itertools
import mmap
import multiprocessing
import os
import pickle
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from lvb_fast import Video, VideoError, sample
from tests.clips import sequential_decode, write_clip
from tests.hard_files import remux, stamp_in_decode_order
from tests.range_server import serve
from tests.video.scripts import run_script

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class CountingFile:
    """Of no type that we know."""

    def __init__(self, path, most=None):
        self._file, self._most = io.BytesIO(path.read_bytes()), most
        self.seek, self.tell, self.close = self._file.seek, self._file.tell, self._file.close
        self.seekable, self.reads = self._file.seekable, []

    def read(self, count):
        data = self._file.read(min(count, self._most or count))
        self.reads.append(len(data))
        return data


@pytest.fixture(scope="module")
def looped(tmp_path_factory):
    """Makes videos that repeat one second of noise. Gives a path and that second's frames."""
    folder, rng = tmp_path_factory.mktemp("looped"), np.random.default_rng(0)
    noise = rng.integers(0, 256, (25, 32, 48, 3), np.uint8)
    options = {"x264-params": "bframes=0:scenecut=0", "crf": "8"}
    second = write_clip(folder / "second.mp4", noise, size=(32, 48), options=options)

    def make(seconds, suffix=".mp4"):
        def loop(packets):
            copies = [av.Packet(bytes(packet)) for packet in packets * seconds]
            for copy in copies[::25]:
                copy.is_keyframe = True
            stamp_in_decode_order(copies)
            return copies

        path = folder / f"{seconds}{suffix}"
        return path if path.exists() else remux(second, path, loop), sequential_decode(second)

    return make


@pytest.fixture
def path(looped):
    """Too large to be read whole."""
    return looped(200)[0]


@pytest.fixture
def check(looped):
    truth = looped(200)[1]

    def check_frames(video, count=9):
        frames = sample(video, count)
        assert frames.indices[-1] == 4999
        np.testing.assert_array_equal(frames.numpy(), truth[np.array(frames.indices) % 25])

    return check_frames


@pytest.fixture
def server(path):
    pytest.importorskip("aiohttp")
    pytest.importorskip("fsspec")
    with serve(path) as server:
        yield server


def in_forked_child(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_buffers(path, check):
    data = path.read_bytes()
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    array = np.frombuffer(data, np.uint8)
    for buffer in (memoryview(b"x" + data)[1:], array, array.repeat(2)[::2], mapped):
        check(pickle.loads(pickle.dumps(Video(buffer))))
    video = Video(reused := bytearray(data))
    reused[:] = b""
    check(video)


def test_plain_files_need_not_stay_open(path, check, tmp_path):
    with path.open("rb") as file, (tmp_path / "gone").open("w+b") as unnamed:
        (tmp_path / "gone").unlink()
        unnamed.write(path.read_bytes())
        with io.BytesIO(path.read_bytes()) as in_memory:
            videos = [Video(source) for source in (file, unnamed, in_memory)]
    for video in videos:
        check(video)
        check(pickle.loads(pickle.dumps(video)))
        in_forked_child(lambda video=video: check(video))


@pytest.mark.parametrize("mode", ["r", "r:gz", "r|", "in memory", "in a file object"])
def test_tar_members(mode, path, check, tmp_path):
    compressed = {"mode": "w:gz", "compresslevel": 0} if mode == "r:gz" else {"mode": "w"}
    with tarfile.open(archive := tmp_path / "a.tar", **compressed) as tar:
        tar.add(path, "first.mp4")
        tar.add(path, "second.mp4")
    holders = {
        "in memory": lambda: {"fileobj": io.BytesIO(archive.read_bytes())},
        "in a file object": lambda: {"fileobj": CountingFile(archive), "mode": "r:"},
    }
    with tarfile.open(**holders.get(mode, lambda: {"name": archive, "mode": mode})()) as tar:
        videos = [Video(tar.extractfile(member)) for member in tar]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(check, videos * 2))
        check(pickle.loads(pickle.dumps(videos[1])))


def test_compressed_files_and_pipes(path, check, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(path, "a.mp4")
        check(archive.open("a.mp4"))
    check(gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(path.read_bytes(), 0))))
    script = """
        import subprocess, sys, lvb_fast
        print(len(lvb_fast.Video(subprocess.Popen(["cat", sys.argv[1]], stdout=-1).stdout)))
    """
    assert run_script(script, path) == ["5000"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_other_file_objects(suffix, looped, check):
    file = CountingFile(looped(200, suffix)[0], most=100_000)
    video = Video(file)
    check(video)
    check(pickle.loads(pickle.dumps(video)))


def test_a_file_object_that_cannot_be_read(path):
    video = Video(file := CountingFile(path))

    def refused():
        with pytest.raises(VideoError, match="before a fork"):
            video[2424]

    in_forked_child(refused)
    file.close()
    with pytest.raises(VideoError, match=r"<CountingFile>: frame 2424 .*closed file"):
        video[2424]


def test_what_is_no_source(path):
    with path.open() as text, pytest.raises(TypeError, match="'rb'"):
        Video(text)
    for source in (None, 3, [str(path)], tarfile.TarInfo("a.mp4")):
        with pytest.raises(TypeError, match="must be a path"):
            Video(source)
    with pytest.raises(VideoError, match="empty"):
        Video(io.BytesIO())


def test_eight_frames_of_an_hour_take_few_reads_and_bytes(looped):
    pytest.importorskip("aiohttp")
    path, truth = looped(3600)
    file, allowed = CountingFile(path), 0.03 * path.stat().st_size
    with serve(path) as server:
        for source in (file, server.address):
            frames = sample(source, 8)
            np.testing.assert_array_equal(frames.numpy(), truth[np.array(frames.indices) % 25])
    assert len(file.reads) <= 40 and sum(file.reads) <= allowed
    assert len(server.requests) <= 40 and server.bytes_sent <= allowed


def test_opening_fetches_the_start_once_and_the_table_in_one_read(looped):
    path, _ = looped(3600)
    Video(file := CountingFile(path))
    table_bytes = path.stat().st_size - path.read_bytes().rindex(b"moov") + 4
    assert file.reads[:2] == [64 << 10, table_bytes]


def test_a_file_larger_than_the_cache_is_fetched_once_in_large_reads(tmp_path):
    shades = [np.full((600, 800, 3), shade, np.uint8) for shade in range(100)]
    path = write_clip(
        tmp_path / "a.mov", shades, size=(600, 800), codec="rawvideo", pix_fmt="rgb24"
    )
    video = Video(file := CountingFile(path))
    file.reads.clear()
    assert sample(video, 100, crop=(0, 0, 1, 1)).numpy()[:, 0, 0, 0].tolist() == list(range(100))
    assert 128e6 < sum(file.reads) <= path.stat().st_size and len(file.reads) < 25


def test_an_address_works_after_pickling_and_forking(server, check):
    video = Video(server.address, storage_options={"headers": {"Authorization": "open sesame"}})
    check(video)
    check(pickle.loads(pickle.dumps(video)))
    in_forked_child(lambda: check(video, 30))
    check(video, 50)
    assert {headers["Authorization"] for headers in server.requests} == {"open sesame"}


@pytest.mark.parametrize("fault", ["ignore ranges", "short read", "lost connection", 503])
def test_faults_that_can_be_overcome(fault, server, check):
    faults = itertools.cycle([fault, None] if fault == "short read" else [fault])
    if fault in ("lost connection", 503):
        faults = iter([fault, None, None, fault])
    server.fault = lambda: next(faults, None)
    check(server.address)


@pytest.mark.parametrize("fault", ["lost connection", "wrong range", 403])
def test_faults_that_cannot(fault, server, check, monkeypatch):
    monkeypatch.setattr("lvb_fast.video.addresses._SECONDS_BEFORE_RETRIES", [0])
    secret = server.address.replace("//", "//me:password@") + "?signature=secret"
    video = Video(secret)
    server.fault = lambda: fault
    for work in (lambda: Video(secret), lambda: sample(video, 9)):
        with pytest.raises(VideoError, match=server.address) as error:
            work()
        assert "password" not in str(error.value) and "secret" not in str(error.value)
    server.fault = lambda: None
    check(video)


def test_a_server_that_starts_to_ignore_ranges(server, check):
    video = Video(server.address)
    server.fault = lambda: "ignore ranges"
    check(video, 3)


def test_a_file_that_changes_on_the_server(server, tmp_path):
    server.path = shutil.copy(server.path, tmp_path / "copy.mp4")
    video = Video(server.address)
    pickled = pickle.dumps(video)
    os.utime(server.path, (0, 0))
    for work in (lambda: sample(video, 9), lambda: pickle.loads(pickled)):
        with pytest.raises(VideoError, match="has changed"):
            work()


def test_a_playlist_on_a_server_opens_nothing_else(server, tmp_path):
    server.path = tmp_path / "list.m3u8"
    server.path.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{server.address}\n")
    with pytest.raises(VideoError, match="not a video"):
        Video(server.address)
    assert len(server.requests) == 1


def test_ctrl_c_and_exit_do_not_wait_for_a_stalled_server(server):
    script = """
        import os, signal, sys, threading, lvb_fast
        signal.signal(signal.SIGINT, signal.default_int_handler)
        video = lvb_fast.Video(sys.argv[1])
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            video[2424]
        except KeyboardInterrupt:
            print("interrupted")
    """
    Video(server.address)
    answers = iter([None] * len(server.requests))
    server.fault = lambda: next(answers, "stall")
    assert run_script(script, server.address, timeout=20) == ["interrupted"]


def test_other_file_systems(path, check):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.pipe("/clips/a.mp4", path.read_bytes())
    video = Video("memory://clips/a.mp4")
    check(video, 3)
    memory.pipe("/clips/a.mp4", path.read_bytes())
    with pytest.raises(VideoError, match=r"a\.mp4: the file has changed"):
        video[1000]
    memory.rm("/clips/a.mp4")
    with pytest.raises(VideoError, match=r"memory://clips/a\.mp4: .*FileNotFoundError"):
        Video("memory://clips/a.mp4")


def test_s3(server, check, monkeypatch):
    pytest.importorskip("s3fs")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    options = {"key": "fake", "secret": "fake", "endpoint_url": server.origin}
    video = Video("s3://bucket/a.mp4", storage_options=options)
    check(video)
    in_forked_child(lambda: check(video, 30))


def test_the_hub(server, check):
    pytest.importorskip("huggingface_hub")
    options = {"endpoint": server.origin, "token": False}
    check(Video("hf://datasets/me/clips/a.mp4", storage_options=options), 3)
    assert server.bytes_sent < server.path.stat().st_size / 2


def test_a_file_that_changes_in_mid_request_or_under_a_pickle(tmp_path):
    old, new = (
        write_clip(tmp_path / f"{seed}.avi", 40, codec="rawvideo", seed=seed) for seed in (0, 1)
    )
    os.utime(old, (0, 0))
    video = Video(old)
    pickled, batches = pickle.dumps(video), video.iter_frames(batch_size=2)
    next(batches)
    shutil.copyfile(new, old)
    for work in (lambda: next(batches), lambda: pickle.loads(pickled)):
        with pytest.raises(VideoError, match=r"0\.avi: the file has changed"):
            work()
