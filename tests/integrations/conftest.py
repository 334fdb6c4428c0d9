import pytest

from tests.clips import sequential_decode, write_clip


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """12 s at 25 fps, with a keyframe each second."""
    return str(write_clip(tmp_path_factory.mktemp("integrations") / "clip.mp4", 300))


@pytest.fixture(scope="session")
def truth(clip):
    return sequential_decode(clip)
