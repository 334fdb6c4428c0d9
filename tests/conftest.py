import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real clips and annotations, which belong to others and are not in the tree."""
    if "LVB_TEST_DATA" not in os.environ:
        pytest.skip("LVB_TEST_DATA is not set")
    return Path(os.environ["LVB_TEST_DATA"]).resolve()
