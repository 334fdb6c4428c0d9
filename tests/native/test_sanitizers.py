"""LVB_TEST_SANITIZE=N runs these for N rounds a clip."""

import os
import subprocess

import pytest

from tests.hard_files import KINDS, make

ROUNDS = os.environ.get("LVB_TEST_SANITIZE")
pytestmark = pytest.mark.skipif(not ROUNDS, reason="LVB_TEST_SANITIZE is not set")


def run(program, library, clips, **environment):
    # Older sanitizers cannot cope with the address randomisation of newer kernels.
    command = ["setarch", "-R", program, library, ROUNDS, *clips]
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, errors="replace"
    )
    assert result.returncode == 0, result.stderr[-6000:]
    return [int(word) for word in result.stdout.split() if word.isdecimal()]


def test_mutated_input_under_asan_and_ubsan(build, ffmpeg_library, tmp_path):
    flags = "-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    clips = [make(name, tmp_path) for name in KINDS]
    decoded, refused = run(build(["fuzz"], flags) / "fuzz", ffmpeg_library, clips)
    assert decoded > 0 and refused > 0


def test_scheduler_under_tsan(build, ffmpeg_library, tmp_path):
    folder = build(["stress", "driver_double"], "-O1 -g1 -fsanitize=thread")
    names = ["open_gop.mp4", "unlisted_recovery.mp4", "hevc_open_gop.mp4", "transport_stream.ts"]
    (compared,) = run(
        folder / "stress",
        ffmpeg_library,
        [make(name, tmp_path) for name in names],
        LD_LIBRARY_PATH=str(folder),
        LVB_DOUBLE_FFMPEG=ffmpeg_library,
        # FFmpeg is not instrumented, so TSan cannot see how its own threads synchronise.
        TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1",
    )
    assert compared > 0
