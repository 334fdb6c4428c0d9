"""This process's place among those that torchrun or Slurm started."""

import datetime
import importlib.util
import os

from lvb_fast.run.log import RunError

_LONGEST_RUN = datetime.timedelta(days=20)


def find_rank() -> tuple[int, int]:
    """(rank, ranks). Each task of a Slurm array may itself use torchrun or srun."""
    task, tasks = _array_task()
    rank, ranks = 0, 1
    for names in (("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")):
        if all(name in os.environ for name in names):
            rank, ranks = map(_number, names)
            if not rank < ranks:
                raise RunError(f"{names[0]} is {rank}, yet {names[1]} is only {ranks}")
            break
    return task * ranks + rank, tasks * ranks


def keep_own_gpus() -> None:
    """Hide the other local ranks' GPUs, so that "auto" and "cuda" mean this rank's."""
    ranks = _number("LOCAL_WORLD_SIZE", 1)
    if ranks < 2 or not importlib.util.find_spec("torch"):
        return
    import torch

    # Counting does not initialise CUDA, which would fix the visible devices for good.
    count = torch.cuda.device_count()
    if count and not torch.cuda.is_initialized():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        gpus = visible.split(",")[:count] if visible else [str(gpu) for gpu in range(count)]
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[_number("LOCAL_RANK") % count :: ranks])


def leave_torchrun(*, failed: bool) -> None:
    """torchrun kills every rank once one exits with an error, so such a rank waits for the rest."""
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
        return
    from torch.distributed.rendezvous import rendezvous

    store, rank, ranks = next(rendezvous("env://"))
    prefix = f"lvb_fast/{_number('TORCHELASTIC_RESTART_COUNT', 0)}/finished"
    store.set(f"{prefix}/{rank}", "")
    if failed:
        store.wait([f"{prefix}/{other}" for other in range(ranks)], _LONGEST_RUN)


def _array_task() -> tuple[int, int]:
    if "SLURM_ARRAY_TASK_ID" not in os.environ:
        return 0, 1
    task, tasks = _number("SLURM_ARRAY_TASK_ID"), _number("SLURM_ARRAY_TASK_COUNT")
    first, step = _number("SLURM_ARRAY_TASK_MIN", 0), _number("SLURM_ARRAY_TASK_STEP", 1) or 1
    ids = range(first, first + tasks * step, step)
    if task not in ids or _number("SLURM_ARRAY_TASK_MAX", ids[-1]) != ids[-1]:
        raise RunError(
            "this Slurm array's task ids are not evenly spaced, so they give no shares; "
            "use a range, or give each task --shard RANK/RANKS"
        )
    return ids.index(task), tasks


def _number(name: str, default: int | None = None) -> int:
    value = os.environ.get(name, str(default))
    if not value.isdecimal():
        raise RunError(f"the variable {name} is {os.environ.get(name)!r}; it must be a number")
    return int(value)
