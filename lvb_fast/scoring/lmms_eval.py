"""The logs that lmms-eval writes with --log_samples, and its way of reading a response."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lvb_fast.dataset import LETTERS, Question
from lvb_fast.dataset.parsing import as_text
from lvb_fast.run import Record
from lvb_fast.run.log import is_torn
from lvb_fast.scoring.graded import Answer, Configuration, ScoreError

UNRECORDED = "not recorded"

_DELETED_PHRASES = (
    "The best answer is",
    "The correct answer is",
    "The answer is",
    "The answer",
    "The best option is",
    "The correct option is",
    "Best answer:",
    "Best option:",
)


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    id: str
    response: str
    answer: str | None
    ours: str | None
    lmms_eval: str | None
    """None where it would guess."""


@dataclass(frozen=True, kw_only=True)
class LmmsEvalReading:
    correct: int
    """Without lucky guesses."""
    guessed: int
    expected_accuracy: float
    """With each guess worth its chance of being right."""
    disagreements: list[Disagreement]


def lmms_eval_letter(response: str) -> str | None:
    """The first capital A to E, even inside a word; None where lmms-eval picks one at random."""
    for phrase in _DELETED_PHRASES:
        response = response.replace(phrase, "")
    match = re.search("[A-E]", response)
    return match[0] if match else None


def read_as_lmms_eval(configuration: Configuration) -> LmmsEvalReading:
    correct, chances, disagreements = 0, [], []
    for answer in configuration.answers:
        if answer.response is None:
            continue
        question, letter = answer.question, lmms_eval_letter(answer.response)
        correct += letter == question.answer
        if letter is None:
            chances.append(1 / len(question.candidates))
        if letter is None or letter != answer.letter:
            disagreements.append(
                Disagreement(
                    id=question.id,
                    response=answer.response,
                    answer=question.answer,
                    ours=answer.letter,
                    lmms_eval=letter,
                )
            )
    return LmmsEvalReading(
        correct=correct,
        guessed=len(chances),
        expected_accuracy=(correct + sum(chances)) / len(configuration.answers),
        disagreements=disagreements,
    )


def protocol_of(path: Path) -> str:
    """lmms-eval names a log after its task, and records nothing else about it there."""
    match = re.search(r"samples_longvideobench_(?:val|test)_([iv])\.jsonl$", path.name)
    return f"lmms-eval-{match[1]}" if match else UNRECORDED


def read_samples(path: Path) -> list[Answer]:
    answers: dict[str, Answer] = {}
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.isspace() or (answers and is_torn(line)):
                continue
            try:
                answer = _answer(json.loads(line))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                raise ScoreError(
                    f"{path}, line {number} is not a LongVideoBench sample from lmms-eval's "
                    f"--log_samples: {cause}"
                ) from None
            # Ranks pad their shares to equal length, which repeats a few questions.
            if answers.setdefault(answer.question.id, answer).response != answer.response:
                raise ScoreError(
                    f"{path}, line {number} answers {answer.question.id!r} again, differently; "
                    "keep each run in a file of its own"
                )
    if not answers:
        raise ScoreError(f"{path} holds no samples")
    return list(answers.values())


def _answer(sample: dict[str, Any]) -> Answer:
    response = sample["filtered_resps"]
    while isinstance(response, list):
        response = response[0]
    facts = next((v for k, v in sample.items() if k.startswith("lvb_") and "id" in v), None)
    if facts is None:  # Test-split tasks log only the submission.
        facts = {"id": next(iter(sample["submission"]), None)}
    identifier = as_text(facts["id"], "id")
    text, candidates = _split_prompt(sample.get("input"))
    question = Question(
        id=identifier,
        question=text,
        candidates=candidates,
        correct_choice={letter: i for i, letter in enumerate(LETTERS)}.get(facts.get("answer", "")),
        video_id=identifier.rpartition("_")[0] or identifier,
        video_path="",
        subtitle_path="",
        duration=0.0,
        duration_group=int(float(str(facts.get("duration_group", 0)).removesuffix("s"))),
        question_category=str(facts.get("question_category", "")),
    )
    return Answer(question, Record(id=identifier, frames=0, response=as_text(response, "response")))


def _split_prompt(prompt: object) -> tuple[str, tuple[str, ...]]:
    """The question and its options. Without a prompt, five options whose text is unknown."""
    head, found, rest = prompt.rpartition("\nA. ") if isinstance(prompt, str) else ("", "", "")
    if not found:
        return "", ("",) * 5
    rest = rest.partition("\nAnswer with the option")[0]
    options = []
    for letter in LETTERS[1:]:
        option, found, rest = rest.partition(f"\n{letter}. ")
        options.append(option)
        if not found:
            break
    # An interleaved prompt has frames and subtitles before the question.
    return head.rpartition("\n")[2] if "<image>" in head else head, tuple(options)
