import os
import subprocess
from pathlib import Path

import av
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def ffmpeg_library():
    """A library of PyAV's that needs no interpreter, and that depends on all those we use."""
    found = list((Path(av.__file__).parents[1] / "av.libs").glob("libavdevice*"))
    if not found:
        pytest.skip("PyAV was not installed from a wheel")
    return str(found[0])


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds targets of tests/native with the given flags, and returns their folder."""

    def build_targets(targets, flags="-O2"):
        cmake = Path(pytest.importorskip("cmake").CMAKE_BIN_DIR) / "cmake"
        folder = tmp_path_factory.mktemp("build")
        options = ["-DLVB_PYTHON=OFF", "-DLVB_TEST_PROGRAMS=ON", f"-DCMAKE_CXX_FLAGS={flags}"]
        subprocess.run([cmake, "-S", ROOT, "-B", folder, *options], check=True)
        jobs = str(len(os.sched_getaffinity(0)))
        subprocess.run([cmake, "--build", folder, "-j", jobs, "-t", *targets], check=True)
        return folder / "tests" / "native"

    return build_targets
