import functools
import os

import pytest

from lvb_fast.video import CudaError
from lvb_fast.video.native import core
from tests import hard_files

DEVICES = [
    pytest.param({"device": "cpu"}, id="cpu"),
    pytest.param({"device": "cuda"}, id="cuda", marks=pytest.mark.cuda),
    pytest.param({"device": "cuda", "decoders": "cpu"}, id="upload", marks=pytest.mark.cuda),
]


def pytest_runtest_setup(item):
    """LVB_TEST_CUDA=require turns a missing GPU from a skip into a failure."""
    if item.get_closest_marker("cuda") and os.environ.get("LVB_TEST_CUDA") != "require":
        try:
            core.cuda_devices()
        except CudaError:
            pytest.skip("no GPU")


@pytest.fixture(params=DEVICES)
def on_device(request):
    """The keywords that send a request to each device in turn."""
    return request.param


@pytest.fixture(scope="session")
def hard_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hard")
    return functools.cache(lambda name: hard_files.make(name, folder))
