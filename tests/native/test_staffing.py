"""The worker-count policy, on machines that the tests do not have."""

import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

CSRC = Path(__file__).parents[2] / "csrc"
MIB, GIB = 1 << 20, 1 << 30
Staffing = namedtuple("Staffing", "sessions cpu_workers codec_threads open_outputs")


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    program = tmp_path_factory.mktemp("staffing") / "staffing"
    sources = [Path(__file__).with_name("staffing.cpp"), CSRC / "request/staffing.cpp"]
    subprocess.run(["c++", "-std=c++2a", f"-I{CSRC}", *sources, "-o", program], check=True)

    def ask(frames, stretches, *, engines, cores_decode=True, batches=0, batch_bytes=1, free=GIB):
        numbers = [frames, stretches, batches or 1, 2 if batches else 0, 16, engines]
        line = " ".join(map(str, [*numbers, int(cores_decode), batch_bytes, free]))
        return Staffing(*map(int, subprocess.check_output(program, input=line.encode()).split()))

    return ask


def test_a_sparse_request_starts_both_kinds_of_worker(staff):
    assert staff(8, 8, engines=7)[:2] == (8, 8)
    assert staff(64, 64, engines=7)[:2] == (14, 16)
    assert staff(64, 64, engines=7, cores_decode=False)[:2] == (14, 0)
    assert staff(64, 64, engines=0)[:2] == (0, 16)


def test_a_stream_looks_ahead_for_every_session_as_far_as_memory_allows(staff):
    hour = {"frames": 108_000, "stretches": 720, "batches": 3375, "engines": 7}
    small = staff(**hour, batch_bytes=5 * MIB, free=70 * GIB)
    assert small.sessions == 14 and small.open_outputs == 66
    assert staff(**hour, batch_bytes=200 * MIB, free=70 * GIB).open_outputs == 7 * GIB // (
        200 * MIB
    )
    crowded = staff(**hour, batch_bytes=200 * MIB, free=GIB)
    assert crowded.open_outputs == 2 and crowded.sessions == 2


def test_on_the_cpu_the_few_runs_of_a_stream_get_the_codecs_threads(staff):
    assert staff(108_000, 720, batches=3375, engines=0) == (0, 2, 17, 2)
