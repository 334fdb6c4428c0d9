import pytest

from lvb_fast import Video
from lvb_fast.dataset.annotations import parse_annotations
from tests.clips import write_clip
from tests.scoring.runs import question


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """20 s at 10 frames a second."""
    path = tmp_path_factory.mktemp("selection") / "a.mp4"
    return Video(write_clip(path, 200, size=(48, 64), fps=10))


@pytest.fixture
def questions():
    rows = [question("a", n, question=f"Question {n}?", position=[77]) for n in range(2)]
    return parse_annotations(rows, "questions")
