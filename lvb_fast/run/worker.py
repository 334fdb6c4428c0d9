"""One model, answering one video after another."""

import queue
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from lvb_fast.models import Failure, Model, ModelError, Prompt, Reply
from lvb_fast.run.log import Record, Timing
from lvb_fast.run.prefetch import Prefetcher
from lvb_fast.run.prompts import Ask, Job, VideoPrompts
from lvb_fast.run.tasks import Task
from lvb_fast.video.native import core

Emit: TypeAlias = Callable[[Record | Timing], None]
"""Takes each record as it is made, and a video's one timing after its last record."""


def work(job: Job, model: Model, tasks: Iterable[Task], emit: Emit) -> None:
    device = _decoding_device(job, model)
    if job.selector:
        job.selector.device = device
    videos = (VideoPrompts(task, job, model, device) for task in tasks)
    prefetcher = Prefetcher(videos, job.resources.prefetch_bytes)
    try:
        _in_threads(lambda: _drain(prefetcher, model, emit), model.concurrency)
    finally:
        prefetcher.close()


def _decoding_device(job: Job, model: Model) -> str:
    if model.device != "cpu" and job.options.device == "auto" and not core.cuda_architectures():
        warnings.warn(
            "lvb_fast was built without CUDA, so frames are decoded on the CPU; "
            "`lvb-fast doctor` says how to change that",
            stacklevel=1,
        )
        return "cpu"
    return model.device


def _in_threads(function: Callable[[], None], threads: int) -> None:
    """Unlike an executor, this leaves at the first error, without waiting for slow requests."""
    if threads == 1:
        return function()
    outcomes: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def call() -> None:
        try:
            function()
        except BaseException as error:
            outcomes.put(error)
        else:
            outcomes.put(None)

    for _ in range(threads):
        threading.Thread(target=call, name="answer", daemon=True).start()
    for _ in range(threads):
        if error := outcomes.get():
            raise error


def _drain(prefetcher: Prefetcher[VideoPrompts], model: Model, emit: Emit) -> None:
    idle_since = time.perf_counter()
    while video := prefetcher.take():
        timing = video.timing
        for asks in video.batches():
            timing.wait_seconds += (time.perf_counter() - idle_since) / model.concurrency
            _answer(asks, model, timing, emit)
            asks.clear()  # Lets go of the frames before more are decoded.
            idle_since = time.perf_counter()
        prefetcher.release(video)
        for record in video.failures:
            emit(record)
        emit(timing)


def _answer(asks: Sequence[Ask], model: Model, timing: Timing, emit: Emit) -> None:
    started = time.perf_counter()
    for result, ask in zip(_results(model, [ask.prompt for ask in asks]), asks, strict=True):
        for record in ask.records:
            emit(_completed(record, result))
        count, now = str(ask.records[0].frames), time.perf_counter()
        seconds = (now - started) / model.concurrency
        timing.model_seconds[count] = timing.model_seconds.get(count, 0.0) + seconds
        started = now


def _results(model: Model, prompts: Sequence[Prompt]) -> Iterator[Reply | Failure]:
    """One result for each prompt. An exception costs the prompt that raised it, and no other."""
    done = 0
    while done < len(prompts):
        try:
            for result in model.answer(prompts[done:]):
                if not isinstance(result, Reply | Failure) or done == len(prompts):
                    raise ModelError(f"the model gave {result!r:.60} where no such reply was due")
                done += 1
                yield result
            if done < len(prompts):
                raise ModelError(f"the model gave no reply to {prompts[done].id}")
        except ModelError:
            raise
        except Exception as error:
            if done == len(prompts):
                raise
            done += 1
            yield Failure.from_error(error)


def _completed(record: Record, result: Reply | Failure) -> Record:
    tokens = None if result.prompt_tokens is None else int(result.prompt_tokens)
    if isinstance(result, Reply):
        return replace(record, response=result.text, prompt_tokens=tokens)
    return replace(record, failure="model", error=result.cause, prompt_tokens=tokens)
