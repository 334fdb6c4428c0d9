"""How often each rule shows a planted moment, against uniform sampling, on generated videos."""

import statistics

import pytest

from benchmarks.planted import KINDS, STYLES, write_planted_video
from lvb_fast import Video
from lvb_fast.selection import load_selector

COUNTS = (8, 16, 32, 64)
SEEDS = range(100, 106)  # The rules were developed on seeds below 100.


@pytest.fixture(scope="module", params=STYLES)
def planted(request, tmp_path_factory):
    paths = {seed: tmp_path_factory.mktemp("planted") / "video.mp4" for seed in SEEDS}
    return {path: write_planted_video(path, request.param, seed) for seed, path in paths.items()}


def recall(rule, planted):
    """By count and kind of moment: the share of questions with a frame inside their moment."""
    selector = load_selector(rule, [], COUNTS)
    hits = {count: {kind: [] for kind in (*KINDS, "all")} for count in COUNTS}
    for path, questions in planted.items():
        moments, queries = zip(*questions, strict=True)
        chosen = selector.select(Video(path), queries, COUNTS)
        if not selector.per_question:
            chosen *= len(queries)
        for moment, frames in zip(moments, chosen, strict=True):
            for count in COUNTS:
                hit = any(frame in moment.frames for frame in frames[count])
                hits[count][moment.kind].append(hit)
                hits[count]["all"].append(hit)
    return {
        count: {kind: round(statistics.fmean(found), 3) for kind, found in kinds.items()}
        for count, kinds in hits.items()
    }


@pytest.mark.parametrize("rule", ["uniform", "shots", "query"])
def test_recall(benchmark, planted, rule, request, capsys):
    if rule == "query":
        pytest.importorskip("transformers")
    found = benchmark.pedantic(recall, (rule, planted), rounds=1)
    benchmark.extra_info["recall"] = found
    with capsys.disabled():
        print(f"\n{request.node.name}", *(f"{n:>4} frames: {found[n]}" for n in COUNTS), sep="\n")

    # A montage has far more shots than frames to spend, so no blind rule can favour the right one.
    if rule == "query" or (rule == "shots" and "lecture" in request.node.name):
        assert found[16]["all"] >= 2 * recall("uniform", planted)[16]["all"]
