"""A whole run: from a dataset and a model to a folder of records."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lvb_fast.dataset import DataFolder, Question, read_annotations
from lvb_fast.models import ModelOptions, ModelSpec, load_model, model_name
from lvb_fast.run import launchers
from lvb_fast.run.log import Record, Timing
from lvb_fast.run.progress import Outcome, Progress
from lvb_fast.run.prompts import Job
from lvb_fast.run.settings import Resources, Settings, Subset
from lvb_fast.run.tasks import Task, make_tasks, share
from lvb_fast.run.worker import work
from lvb_fast.run.writer import LogWriter, Order, open_log
from lvb_fast.selection import SelectionSpec, Selector, load_selector


def evaluate(
    data: str | os.PathLike[str],
    model: ModelSpec,
    *,
    out: str | os.PathLike[str],
    frames: int | Iterable[int] | None = None,
    annotations: str | os.PathLike[str] | None = None,
    selection: SelectionSpec | None = None,
    subset: Subset | None = None,
    options: ModelOptions | None = None,
    resources: Resources | None = None,
    progress: bool = True,
    **settings: Any,
) -> Outcome:
    """Answer each question at each count of `frames`, and log the answers in the folder `out`.

    `settings` takes the fields of `Settings`. Repeating a call resumes it and retries failures.
    A failed question is in the result and in the log, and raises nothing.
    """
    prompting, resources = Settings(**settings), resources or Resources()
    options, subset = options or ModelOptions(), subset or Subset()
    counts = prompting.frame_counts(frames)
    rank, ranks = resources.shard or ((0, 1) if resources.ray else launchers.find_rank())
    if not resources.ray and ":" not in options.device:
        launchers.keep_own_gpus()

    folder = DataFolder(data)
    split = read_annotations(folder.annotations(annotations))
    tasks = share(make_tasks(subset.apply(split), counts, prompting.rules), rank, ranks)
    job = Job(
        data=folder,
        model=model,
        options=options,
        settings=prompting,
        selector=optional_selector(selection, split, counts),
        resources=resources,
    )
    order = Order(
        settings=_recorded_settings(job, split),
        counts=counts,
        split=split,
        subset=subset,
        annotations=folder.annotations(annotations),
    )
    with open_log(Path(out), order, rank, ranks) as log:
        resumed = sum(key in log.answered for task in tasks for key in task.costs)
        outcome = Outcome(folder=Path(out), rank=rank, ranks=ranks, resumed=resumed)
        if pending := [rest for task in tasks if (rest := task.without(log.answered)).costs]:
            _run(job, pending, log, Progress(pending, outcome, show=progress))
    return outcome


def optional_selector(
    spec: SelectionSpec | None, split: Sequence[Question], counts: Sequence[int]
) -> Selector | None:
    return None if spec is None else load_selector(spec, split, [n for n in counts if n > 0])


def _recorded_settings(job: Job, split: Sequence[Question]) -> dict[str, Any]:
    # Positions affect no answer, and the parquet copy of a split lacks them.
    content = json.dumps([vars(replace(question, position=())) for question in split])
    digest = hashlib.sha256(content.encode()).hexdigest()[:16]
    return {
        "model": model_name(job.model),
        "served": job.options.base_url is not None,
        "annotations": f"{len(split)} questions, sha256:{digest}",
        **job.settings.recorded(),
        "selection": job.selector.identity if job.selector else None,
        **job.options.affecting_answers(),
    }


def _run(job: Job, tasks: Sequence[Task], log: LogWriter, progress: Progress) -> None:
    def emit(line: Record | Timing) -> None:
        log.append(line)
        progress.add(line)

    if any(count > 0 for task in tasks for _, count in task.costs):
        job.data.fetch_videos()
    try:
        if job.resources.ray:
            from lvb_fast.run.ray_pool import work_on_ray

            work_on_ray(job, tasks, emit, progress.start)
        else:
            model = load_model(job.model, job.options)
            progress.start()
            work(job, model, tasks, emit)
    finally:
        progress.close()
