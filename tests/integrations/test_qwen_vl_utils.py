import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("decord")
vision_process = pytest.importorskip("qwen_vl_utils.vision_process")

from lvb_fast.integrations.qwen_vl_utils import install  # noqa: E402


@pytest.fixture(autouse=True)
def decord_backend(monkeypatch):
    backends = dict(vision_process.VIDEO_READER_BACKENDS)
    monkeypatch.setattr(vision_process, "VIDEO_READER_BACKENDS", backends)
    monkeypatch.setattr(vision_process, "FORCE_QWENVL_VIDEO_READER", "decord")
    vision_process.get_video_reader_backend.cache_clear()
    yield
    vision_process.get_video_reader_backend.cache_clear()


def process(**element):
    messages = [{"role": "user", "content": [{"type": "video", **element}]}]
    return vision_process.process_vision_info(messages, return_video_metadata=True)[1][0]


@pytest.mark.parametrize(
    "settings", [{}, {"nframes": 8}, {"fps": 3, "video_start": 2.5, "video_end": 9}]
)
def test_frames_and_metadata_equal_the_decord_backends(clip, settings):
    expected, expected_metadata = process(video=clip, **settings)
    install()
    for path in (clip, f"file://{clip}"):
        video, metadata = process(video=path, **settings)
        # On any exception it would fall back to another backend, with a warning only.
        assert metadata == expected_metadata | {"video_backend": "lvb_fast"}
        assert torch.equal(video, expected)


def test_a_url_is_left_to_the_usual_backend():
    vision_process.VIDEO_READER_BACKENDS["decord"] = lambda element: "usual"
    install()
    install()
    read = vision_process.VIDEO_READER_BACKENDS["lvb_fast"]
    assert read({"video": "http://127.0.0.1/never-fetched.mp4"}) == "usual"
