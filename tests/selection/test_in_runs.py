import json

import pytest

from lvb_fast import Video, evaluate
from lvb_fast.dataset import read_annotations, write_demo_dataset
from lvb_fast.run import RunError, check, read_run
from lvb_fast.scoring import score


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_demo_dataset(tmp_path_factory.mktemp("data"), seconds=(48,))


@pytest.mark.parametrize("rule", ["uniform", "shots"])
def test_a_native_rule_is_swept_and_logged(data, tmp_path, rule):
    evaluate(data, "random", out=tmp_path, frames=[2, 5], selection=rule, progress=False)
    log, video = read_run(tmp_path), Video(data / "videos/demo0.mp4")
    assert log.settings["selection"] == rule
    assert len(log.records) == 6
    for (_, count), record in log.records.items():
        assert record.frame_indices == video.select(count, rule=rule)


def test_a_published_selection_reaches_the_log_and_the_recall(data, tmp_path):
    questions = read_annotations(data / "lvb_val.json")
    oracle, out = tmp_path / "oracle.json", tmp_path / "run"
    oracle.write_text(json.dumps([question.position for question in questions]))
    assert check(data, frames=1, selection=oracle).counts[0].recall.all_moments == 3
    evaluate(data, "random", out=out, frames=1, selection=oracle, progress=False)
    records = read_run(out).records
    assert all(records[q.id, 1].frame_indices == list(q.position) for q in questions)
    oracle.write_text("[[1], [2], [3]]")
    with pytest.raises(RunError, match="selection"):
        evaluate(data, "random", out=out, frames=1, selection=oracle, progress=False)


def test_a_rule_that_raises_is_scored_as_failed(data, tmp_path):
    evaluate(data, "random", out=tmp_path, frames=2, selection=lambda v, n: 1 / 0, progress=False)
    [entry] = score(tmp_path)
    assert entry.overall.failed == 3
    assert "ZeroDivisionError" in entry.warnings[0]
