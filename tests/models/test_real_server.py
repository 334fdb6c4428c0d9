"""The served runner against `transformers serve` with SmolVLM2, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lvb_fast.models import ModelOptions, load_model
from tests.models.prompts import as_video, colour_prompts

for package in ("openai", "fastapi", "uvicorn"):
    pytest.importorskip(package)


@pytest.fixture(scope="module")
def untiled_model(smolvlm_name, tmp_path_factory):
    """The server tiles each image into 17 unless the checkpoint says otherwise."""
    from huggingface_hub import snapshot_download

    folder = tmp_path_factory.mktemp("smolvlm")
    saved = snapshot_download(smolvlm_name, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    for file in Path(saved).iterdir():
        if file.name == "preprocessor_config.json":
            settings = json.loads(file.read_text()) | {"do_image_splitting": False}
            (folder / file.name).write_text(json.dumps(settings))
        else:
            (folder / file.name).symlink_to(file)
    return str(folder)


@pytest.fixture(scope="module")
def server_url(untiled_model):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", untiled_model, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            while not is_listening(port):
                assert server.poll() is None, "the server stopped"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_server_sees_the_frames_and_counts_tokens_as_a_local_run_does(
    untiled_model, server_url, monkeypatch
):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    prompts = colour_prompts((220, 0, 0)) + colour_prompts((0, 0, 220), as_video)[:1]
    served = load_model(untiled_model, ModelOptions(base_url=server_url, max_new_tokens=1))
    replies = list(served.answer(prompts))
    assert [reply.text.strip().lower() for reply in replies] == ["red", "red", "blue"]

    local = load_model(untiled_model, ModelOptions(context_length=1)).answer(prompts[:2])
    assert [reply.prompt_tokens for reply in replies[:2]] == [r.prompt_tokens for r in local]
