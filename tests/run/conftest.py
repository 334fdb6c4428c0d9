import shutil

import pytest

from tests.dataset.layout import write_dataset


@pytest.fixture(scope="session")
def pristine_data(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("pristine"))


@pytest.fixture
def data(pristine_data, tmp_path):
    """Videos of 12, 20 and 8 s at 5 fps, with two questions each. A test may damage them."""
    return shutil.copytree(pristine_data, tmp_path / "data")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
