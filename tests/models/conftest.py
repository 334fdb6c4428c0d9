import pytest


@pytest.fixture(scope="session")
def smolvlm_name():
    """The one real model that the tests use: 1 GB, downloaded once."""
    pytest.importorskip("transformers")
    return "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
