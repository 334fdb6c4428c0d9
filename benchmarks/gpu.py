"""The sampler against its peers on a GPU. Run it through benchmarks/gpu.sh; see docs/gpus.md."""

import argparse
import contextlib
import functools
import json
import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.agreement import WrongFrames, compare
from benchmarks.cells import HOUR
from benchmarks.peers import ON_GPU, OURS
from benchmarks.videos import encoded_clip, looped
from lvb_fast import Frames, Video
from lvb_fast.video.native import core

# Peers that use one engine need minutes for the larger counts, which would break the time limit.
LONGEST_CALL_SECONDS = 20
LONGEST_REPEATED_CALL_SECONDS = 4
START_UP_SECONDS = 10
PROBES = 4
NVDEC_ONLY = "lvb_fast-nvdec"


def in_fresh_process(work: Callable[[], Any], timeout: float) -> Any:
    """This process never starts CUDA, so each fork of it meets a cold driver."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report() -> None:
        try:
            sender.send(work())
        except Exception as error:
            sender.send({"failed": f"{type(error).__name__}: {str(error).strip()[:200]}"})

    child = context.Process(target=report)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(timeout) else {"timed_out": timeout}
    except EOFError:
        return {"failed": "its process crashed"}
    finally:
        child.kill()
        child.join()


def time_sampler(name: str, path: str, count: int) -> dict[str, Any]:
    # Creating the CUDA context is the same for all, so it is left out of the cold time.
    core.cuda_devices()
    video = Video(path)
    indices = video.select(count)

    def call() -> tuple[float, Any]:
        start = time.perf_counter()
        frames = ON_GPU[name](path, indices, None)
        if not isinstance(frames, Frames):
            import torch

            torch.cuda.synchronize()
        return time.perf_counter() - start, frames

    cold, frames = call()
    result: dict[str, Any] = {"cold": cold}
    if cold < LONGEST_REPEATED_CALL_SECONDS:
        result["warm"] = min(call()[0] for _ in range(3 if cold < 0.5 else 1))
    if isinstance(frames, Frames):
        result["decoded"], frames = frames.stats.decoded, frames.numpy()
    probes = range(0, count, max(1, count // PROBES))
    expected = video.get_frames_at([indices[probe] for probe in probes]).numpy()
    result["pixels"] = compare([frames[probe] for probe in probes], expected)
    if name.startswith(OURS) and result["pixels"] != "identical":
        raise WrongFrames("the GPU's pixels are not the CPU's")
    return result


def pictures_per_second(path: str) -> float:
    """All engines' rate on whole groups of pictures, with next to nothing mapped or painted."""
    video = Video(path)
    ends = [key - 1 for key in video.key_indices[1 : 1 + 24 * core.cuda_devices()[0]["engines"]]]
    for _ in range(2):
        start = time.perf_counter()
        stats = video.get_frames_at(ends, size=(8, 8), device="cuda", decoders="nvdec").stats
    return stats.decoded["nvdec"] / (time.perf_counter() - start)


def seconds(result: dict[str, Any]) -> float | None:
    """The warm time, or for a call too slow to repeat, its only one."""
    return result.get("warm", result.get("cold"))


def measure_video(path: str, counts: list[int], deadline: float) -> dict[str, Any]:
    rate = in_fresh_process(functools.partial(pictures_per_second, path), 60)
    cells, too_slow = {}, set()
    for count in counts:
        results = {}
        for name in ON_GPU:
            if not name.startswith(OURS) and (name in too_slow or time.monotonic() > deadline):
                results[name] = {"left_out": "it would not finish within the time limit"}
                continue
            work = functools.partial(time_sampler, name, path, count)
            results[name] = in_fresh_process(work, LONGEST_CALL_SECONDS + START_UP_SECONDS)
            if (
                "timed_out" in results[name]
                or 3 * (seconds(results[name]) or 0) > LONGEST_CALL_SECONDS
            ):
                too_slow.add(name)
            print(f"{Path(path).stem} {count:5} {name:22} {results[name]}", flush=True)
        cells[count] = {"samplers": results, **ratios(results, rate)}
        print({key: value for key, value in cells[count].items() if key != "samplers"})
    return {"pictures_per_second": rate, "frames": cells}


def ratios(results: dict[str, Any], rate: Any) -> dict[str, Any]:
    ours, nvdec = seconds(results[OURS]), seconds(results[NVDEC_ONLY])
    if not (ours and nvdec and isinstance(rate, float)):
        return {}
    floor = results[NVDEC_ONLY]["decoded"]["nvdec"] / rate
    peers = {name: seconds(result) for name, result in results.items() if not name.startswith(OURS)}
    return {
        "floor_seconds": floor,
        "nvdec_over_floor": nvdec / floor,
        "speedups": {name: taken / ours for name, taken in peers.items() if taken},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, help="a clip to use instead of generated scenery")
    parser.add_argument("--heights", type=int, nargs="+", default=[720, 1080])
    parser.add_argument("--counts", type=int, nargs="+", default=[8, 64, 256, 1024])
    parser.add_argument("--seconds", type=float, default=280, help="start no peer after this long")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    args = parser.parse_args()
    with contextlib.suppress(ImportError):
        import torch  # noqa: F401  (once here, instead of in every fork)

    start, cards = time.monotonic(), in_fresh_process(core.cuda_devices, 60)
    if not isinstance(cards, list) or not cards[0]["codecs"]:
        parser.error(f"no GPU can decode video: {cards}")
    report: dict[str, Any] = {"card": cards[0], "cores": core.usable_cores(), "videos": {}}
    output = args.out / f"gpu-{re.sub(r'[^a-z0-9]+', '-', cards[0]['name'].lower())}.json"
    for number, height in enumerate(args.heights, 1):
        path = str(looped(encoded_clip("h264", height, args.footage), HOUR))
        deadline = start + args.seconds * number / len(args.heights)
        report["videos"][f"h264-{height}p"] = measure_video(path, args.counts, deadline)
        output.write_text(json.dumps(report, indent=1) + "\n")
    print(f"Wrote {output}")
    cells = [cell for video in report["videos"].values() for cell in video["frames"].values()]
    return 0 if all("floor_seconds" in cell for cell in cells) else 1


if __name__ == "__main__":
    raise SystemExit(main())
