"""Our task files against lmms-eval's own tasks, on a small local dataset."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import lvb_fast
from lvb_fast.integrations.lmms_eval import TASKS

lmms_utils = pytest.importorskip("lmms_eval.utils")
pytest.importorskip("decord")

from lmms_eval.tasks.longvideobench import utils as original  # noqa: E402

DOC = {
    "id": "clip_0",
    "video_path": "clip.mp4",
    "subtitle_path": "clip.json",
    "duration": 11.8,
    "duration_group": 15,
    "starting_timestamp_for_subtitles": 0.0,
    "question_category": "S2E",
    "question": "What moves?",
    **{f"option{number}": text for number, text in enumerate(["a", "b", "c", "N/A", "N/A"])},
    "correct_choice": 1,
}


@pytest.fixture
def home(tmp_path, clip, monkeypatch):
    """Holds the dataset where lmms-eval keeps it, and its annotations under the Hub's name."""
    cache, annotations = (
        tmp_path / "datasets/longvideobench",
        tmp_path / "longvideobench/LongVideoBench",
    )
    for folder in (cache / "videos", cache / "subtitles", annotations):
        folder.mkdir(parents=True)
    shutil.copy(clip, cache / "videos")
    (cache / "subtitles/clip.json").write_text('[{"timestamp": [2.5, 4.5], "text": "a cue"}]')
    table = pyarrow.Table.from_pylist([DOC, DOC | {"id": "clip_1", "correct_choice": 0}])
    for split in ("validation", "test"):
        pyarrow.parquet.write_table(table, annotations / f"{split}.parquet")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    return tmp_path


def configs(task):
    theirs = Path(original.__file__).with_name(f"longvideobench_{task}.yaml")
    return (
        lmms_utils.load_yaml_config(str(path)) for path in (TASKS / f"lvb_fast_{task}.yaml", theirs)
    )


def run(home, *arguments):
    offline = {"HF_HUB_OFFLINE": "1", "HF_TOKEN": "unused"}
    checkout = {"PYTHONPATH": str(Path(lvb_fast.__file__).parents[1])}
    subprocess.run(
        [sys.executable, *arguments], cwd=home, env=os.environ | offline | checkout, check=True
    )


@pytest.mark.parametrize("task", ["val_i", "val_v", "test_i", "test_v"])
def test_prompts_and_settings_equal_the_originals(home, task):
    ours, theirs = configs(task)
    for key in ("dataset_path", "test_split", "doc_to_target", "generation_kwargs"):
        assert ours[key] == theirs[key]
    texts, metrics = set(), set()
    for config in (ours, theirs):
        texts.add(config["doc_to_text"](DOC, config["lmms_eval_specific_kwargs"]["default"]))
        (metric,) = config["metric_list"]
        metrics.add((metric["metric"], metric["aggregation"].__name__))
    assert len(texts) == len(metrics) == 1
    assert ("a cue" in texts.pop()) == task.endswith("_i")


def test_frames_equal_the_originals_and_do_not_come_from_decord(home, monkeypatch):
    ours, theirs = configs("val_i")
    expected = theirs["doc_to_visual"](DOC)
    monkeypatch.setattr("decord.VideoReader.__init__", None)
    np.testing.assert_array_equal(ours["doc_to_visual"](DOC), expected)
    assert len(expected) == 11


def test_the_command_line_scores_a_video_task(home):
    options = ["--model", "dummy", "--model_args", "response=B,read_bytes=1", "--log_samples"]
    tasks = ["--include_path", TASKS, "--tasks", "lvb_fast_val_v,lvb_fast_test_v"]
    run(home, "-m", "lmms_eval", *options, *tasks, "--output_path", "out")
    (results,) = home.glob("out/**/*results.json")
    assert json.loads(results.read_text())["results"]["lvb_fast_val_v"]["lvb_acc,none"] == 0.5
    (submission,) = home.glob("out/submissions/*.json")
    assert json.loads(submission.read_text()) == {"clip_0": "B", "clip_1": "B"}


def test_a_video_task_moves_the_models_readers_to_our_sampler(home):
    script = f"""
import decord, qwen_vl_utils
from lmms_eval.models.model_utils.load_video import load_video_decord
from lvb_fast.integrations.lmms_eval import hooks

(path,) = hooks.video({DOC})
decord.video_reader.VideoReader.__init__ = None
assert load_video_decord(path, 4).shape == (4, 96, 160, 3)
_, metadata = qwen_vl_utils.fetch_video(dict(video=path), return_video_metadata=True)
assert metadata["video_backend"] == "lvb_fast"
"""
    run(home, "-c", script)
