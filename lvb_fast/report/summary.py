"""What the page, the charts and the Markdown all say about the runs."""

import json
from collections import Counter
from collections.abc import Sequence

from lvb_fast.scoring import Run, Score
from lvb_fast.scoring.tables import Table

WAITING = "Model waiting for frames"


def by_run(scores: Sequence[Score]) -> dict[Run, list[Score]]:
    runs: dict[Run, list[Score]] = {}
    for score in scores:
        runs.setdefault(score.configuration.run, []).append(score)
    return runs


def seconds_by_stage(scores: Sequence[Score]) -> dict[str, float]:
    """For the scores of one run, summed over its workers. Empty if the log has no times."""
    timings = scores[0].configuration.run.timings
    if not timings:
        return {}
    model: Counter[str] = Counter()
    for timing in timings:
        model.update(timing.model_seconds)
    configurations = [score.configuration for score in scores]
    return {
        **{f"Model, {c.condition}": float(model[str(c.frames)]) for c in configurations},
        WAITING: sum(timing.wait_seconds for timing in timings),
        "Opening and selecting": sum(timing.select_seconds for timing in timings),
        "Decoding": sum(timing.decode_seconds for timing in timings),
    }


def time_table(scores: Sequence[Score]) -> Table:
    rows = []
    for run, own in by_run(scores).items():
        if stages := seconds_by_stage(own):
            wait = stages[WAITING]
            model = sum(sum(timing.model_seconds.values()) for timing in run.timings)
            frames = sum(timing.frames_delivered for timing in run.timings)
            pictures = sum(timing.pictures_decoded for timing in run.timings)
            share = f"{wait / (model + wait):.1%}" if wait else "0.0%"
            times = map(duration_text, (model, wait))
            rows.append([run.name, *times, share, f"{frames:,}", f"{pictures:,}"])
    header = ["", "Model", "Waiting", "Share waiting", "Frames delivered", "Pictures decoded"]
    return Table("Where the time went", header, rows)


def settings_table(scores: Sequence[Score]) -> Table:
    runs = list(by_run(scores))
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    rows = [[key, *(_setting_text(run.settings.get(key)) for run in runs)] for key in keys]
    rows = [row for row in rows if set(row[1:]) != {"-"}]
    return Table("Settings", ["", *(run.name for run in runs)], rows, labels=len(runs) + 1)


def duration_text(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _setting_text(value: object) -> str:
    if value in (None, {}):
        return "-"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
