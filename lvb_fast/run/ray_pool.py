"""Videos dealt, longest first, to one Ray actor per GPU. Only the driver writes the log."""

import os
import queue
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import ray

from lvb_fast.models import load_model
from lvb_fast.run.log import Record, RunError, Timing
from lvb_fast.run.prompts import Job
from lvb_fast.run.ray_cluster import connected
from lvb_fast.run.tasks import Key, Task, longest_first
from lvb_fast.run.worker import Emit, work

_ATTEMPTS = 3


def work_on_ray(job: Job, tasks: Sequence[Task], emit: Emit, on_ready: Callable[[], None]) -> None:
    assert job.resources.ray
    with connected(job.resources.ray):
        _Pool(job, tasks, emit, on_ready).run()


class _Actor:
    """The worker of a local run, in a thread, between two queues."""

    def start(self, job: Job) -> int:
        """Load the model, and return how many videos it should hold at once."""
        self._tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self._lines: queue.SimpleQueue[Record | Timing | BaseException] = queue.SimpleQueue()
        os.environ["OMP_NUM_THREADS"] = str(job.resources.threads)  # Ray has set it to 1.
        model = load_model(job.model, job.options)

        def serve() -> None:
            try:
                work(job, model, iter(self._tasks.get, None), self._lines.put)
            except BaseException as error:
                self._lines.put(error)

        threading.Thread(target=serve, daemon=True).start()
        return model.concurrency + 1

    def exchange(self, tasks: Sequence[Task]) -> list[Record | Timing | BaseException]:
        """Take more tasks, and return at least one line of the log."""
        for task in tasks:
            self._tasks.put(task)
        lines = [self._lines.get()]
        return lines + [self._lines.get() for _ in range(self._lines.qsize())]


@dataclass(eq=False)
class _Slot:
    actor: Any
    call: Any
    """The actor's call in progress, if any."""
    capacity: int = 0
    """0 until its model is loaded."""
    tasks: list[Task] = field(default_factory=list)


class _Pool:
    def __init__(
        self, job: Job, tasks: Sequence[Task], emit: Emit, on_ready: Callable[[], None]
    ) -> None:
        self._emit, self._on_ready = emit, on_ready
        self._waiting = deque(longest_first(tasks))
        self._logged: set[Key] = set()
        self._deaths: Counter[str] = Counter()
        """By video."""
        self._deaths_while_loading = 0

        cluster, resources = ray.cluster_resources(), job.resources
        gpus = resources.gpus_per_worker if cluster.get("GPU") else 0
        most = int(cluster["GPU"] // gpus) if gpus else None
        self._workers = min(resources.workers or most or 1, len(tasks))
        if most is not None and self._workers > most:
            raise RunError(
                f"{self._workers} workers with {gpus} GPUs each do not fit in the "
                f"{cluster['GPU']:g} GPUs that Ray has"
            )
        threads = resources.threads or max(1, int(cluster.get("CPU", 1)) // self._workers)
        self._job = replace(job, resources=replace(resources, threads=threads))
        # Cores are shared out by `threads`: reserving them could strand a GPU on a small node.
        self._actor_class = ray.remote(num_gpus=gpus, num_cpus=0, scheduling_strategy="SPREAD")(
            _Actor
        )
        self._slots: list[_Slot] = []

    def run(self) -> None:
        try:
            self._slots += [self._start() for _ in range(self._workers)]
            while self._waiting or any(slot.tasks for slot in self._slots):
                self._deal()
                calls = {slot.call: slot for slot in self._slots if slot.call is not None}
                [finished], _ = ray.wait(list(calls))
                self._collect(calls[finished])
        finally:
            for slot in self._slots:
                ray.kill(slot.actor)

    def _start(self) -> _Slot:
        actor: Any = self._actor_class.remote()
        return _Slot(actor, actor.start.remote(self._job))

    def _deal(self) -> None:
        for slot in self._slots:
            if slot.call is None:
                held = len(slot.tasks)
                while self._waiting and self._has_room(slot, self._waiting[0]):
                    slot.tasks.append(self._waiting.popleft())
                if slot.tasks:
                    slot.call = slot.actor.exchange.remote(slot.tasks[held:])

    def _has_room(self, slot: _Slot, task: Task) -> bool:
        if not slot.tasks:
            return True
        # A video that was present at a death runs alone, so that a second one convicts only it.
        suspect = any(self._deaths[t.video_path] for t in (task, *slot.tasks))
        # The last videos are not prefetched, as another worker may be free for them sooner.
        spare = len(self._waiting) > sum(other is not slot for other in self._slots)
        return not suspect and len(slot.tasks) < slot.capacity - (not spare)

    def _collect(self, slot: _Slot) -> None:
        call, slot.call = slot.call, None
        try:
            result = ray.get(call)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            return self._replace(slot, str(error).strip().splitlines()[0])
        if not slot.capacity:
            slot.capacity, self._deaths_while_loading = result, 0
            return self._on_ready()
        for line in result:
            if isinstance(line, BaseException):
                raise line
            self._emit(line)
            if isinstance(line, Record):
                self._logged.add((line.id, line.frames))
            else:
                finished = (t for t in slot.tasks if not t.without(self._logged).costs)
                slot.tasks.remove(next(finished))

    def _replace(self, slot: _Slot, cause: str) -> None:
        self._deaths_while_loading += not slot.capacity
        if self._deaths_while_loading >= _ATTEMPTS * self._workers:
            raise RunError(f"Ray workers keep dying while they load the model: {cause}")
        for task in reversed(slot.tasks):
            rest = task.without(self._logged)
            self._deaths[task.video_path] += 1
            if self._deaths[task.video_path] < _ATTEMPTS:
                self._waiting.extendleft([rest] if rest.costs else [])
                continue
            error = f"{_ATTEMPTS} workers died on {task.video_path}: {cause}"
            for question_id, count in rest.costs:
                self._emit(Record(id=question_id, frames=count, failure="worker", error=error))
        ray.kill(slot.actor)
        self._slots[self._slots.index(slot)] = self._start()
