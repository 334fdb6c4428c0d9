"""Find the logs that a user names, and read each into configurations."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from lvb_fast.dataset import Question, read_annotations
from lvb_fast.run import read_run
from lvb_fast.run.log import MANIFEST
from lvb_fast.scoring.graded import Answer, Configuration, Run, ScoreError
from lvb_fast.scoring.lmms_eval import protocol_of, read_samples

AnyPath: TypeAlias = str | os.PathLike[str]
Logs: TypeAlias = AnyPath | Iterable[AnyPath]


def read_logs(logs: Logs, annotations: AnyPath | None = None) -> list[Configuration]:
    """`annotations` replaces what the logs say about the questions and their answers."""
    given = [logs] if isinstance(logs, str | os.PathLike) else logs
    paths = list(dict.fromkeys(found.resolve() for log in given for found in _find(Path(log))))
    known = {q.id: q for q in read_annotations(annotations)} if annotations else None
    configurations = []
    for path, name in zip(paths, _shortest_names(paths), strict=True):
        read = _read_run_folder if path.is_dir() else _read_lmms_eval_log
        configurations += read(path, name, known)
    return configurations


def _find(path: Path) -> list[Path]:
    if not path.exists():
        raise ScoreError(f"{path} does not exist")
    if path.is_file():
        of_a_run = (path.parent / MANIFEST).exists() and "samples" not in path.name
        return [path.parent if of_a_run else path]
    if (path / MANIFEST).exists():
        return [path]
    found = [manifest.parent for manifest in path.glob(f"*/{MANIFEST}")]
    found += [*path.glob("*samples*.jsonl"), *path.glob("*/*samples*.jsonl")]
    if not found:
        raise ScoreError(f"{path} holds no {MANIFEST} of a run, and no lmms-eval *samples*.jsonl")
    return sorted(found)


def _shortest_names(paths: Sequence[Path]) -> list[str]:
    """The last parts of each path: as many as it takes to tell them apart."""
    names = [path.name for path in paths]
    depth = 1
    while len(set(names)) < len(paths):
        depth += 1
        names = [str(Path(*path.parts[-depth:])) for path in paths]
    return names


def _read_run_folder(
    path: Path, name: str, known: dict[str, Question] | None
) -> list[Configuration]:
    log = read_run(path)
    questions = log.questions if known is None else _look_up(log.questions, known, path)
    run = Run(
        name=name, path=path, settings=log.settings, split_size=log.split_size, timings=log.timings
    )
    return [
        Configuration(run, count, [Answer(q, log.records.get((q.id, count))) for q in questions])
        for count in sorted(log.frame_counts)
    ]


def _read_lmms_eval_log(
    path: Path, name: str, known: dict[str, Question] | None
) -> list[Configuration]:
    answers = read_samples(path)
    if known is not None:
        _look_up([answer.question for answer in answers], known, path)
        records = {answer.question.id: answer.record for answer in answers}
        answers = [Answer(question, records.get(question.id)) for question in known.values()]
    run = Run(
        name=name.removesuffix(".jsonl"),
        path=path,
        settings={"protocol": protocol_of(path)},
        split_size=None if known is None else len(known),
    )
    return [Configuration(run, None, answers)]


def _look_up(
    questions: Sequence[Question], known: dict[str, Question], path: Path
) -> list[Question]:
    if strangers := [question.id for question in questions if question.id not in known]:
        raise ScoreError(
            f"the annotations lack {len(strangers)} of the {len(questions)} questions in {path}, "
            f"such as {strangers[0]!r}; are they of another split?"
        )
    return [known[question.id] for question in questions]
