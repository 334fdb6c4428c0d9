"""Runs the GPU tests in a process whose NVIDIA driver is the double in this folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lvb_fast.video.native import core
from tests.clips import write_clip

TESTS = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not core.cuda_architectures(), reason="built without CUDA")


@pytest.fixture(scope="module")
def double(build):
    return build(["driver_double"])


def run_python(arguments, libraries, ffmpeg_library):
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(libraries),
        "LVB_DOUBLE_FFMPEG": ffmpeg_library,
        "LVB_TEST_CUDA": "require",
    }
    command = [sys.executable, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
    return result.stdout


def test_the_exactness_suite_and_the_fault_tests_pass(double, ffmpeg_library):
    arguments = ["-m", "pytest", "-q", "-x", "-m", "cuda", TESTS / "video"]
    assert " passed" in run_python(arguments, double, ffmpeg_library)


def test_without_the_video_library_the_cpu_decodes_and_says_why(double, ffmpeg_library, tmp_path):
    shutil.copy(double / "libcuda.so.1", tmp_path)
    (tmp_path / "libnvcuvid.so.1").write_text("hides a real one")
    script = """if True:
        import sys, lvb_fast
        from lvb_fast.cli.main import main
        frames = lvb_fast.sample(sys.argv[1], 4, device="cuda")
        assert frames.device == "cuda:0"
        assert (frames.numpy() == lvb_fast.sample(sys.argv[1], 4).numpy()).all()
        print(frames.stats.fallback)
        main(["doctor"])
    """
    output = run_python(["-c", script, write_clip(tmp_path / "a.mp4")], tmp_path, ffmpeg_library)
    assert output.count("NVIDIA_DRIVER_CAPABILITIES") >= 2
