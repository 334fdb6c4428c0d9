"""Streams batches of frames in bounded memory, with as few decode passes as their order allows."""

import itertools
from collections.abc import Iterator, Sequence

from lvb_fast.video.decoding import Output, Pass, StartPass
from lvb_fast.video.request import Workers

_BATCHES_AHEAD = 2


def stream_batches(
    start_pass: StartPass, batches: Sequence[Output], workers: Workers
) -> Iterator[tuple[list[int], Pass]]:
    """Each batch's frame numbers, with the pass whose next output it is."""
    passes = (
        (start_pass(sweep, workers, _BATCHES_AHEAD), sweep) for sweep in _forward_sweeps(batches)
    )
    steps = ((indices, decoding) for decoding, sweep in passes for indices, _ in sweep)
    # Looking one step ahead starts each sweep while the caller still has the one before.
    for step, _ in itertools.pairwise(itertools.chain(steps, [None])):
        assert step is not None
        yield step


def _forward_sweeps(batches: Sequence[Output]) -> Iterator[list[Output]]:
    """Split wherever a batch goes back in time: one pass can only move forwards."""
    sweep: list[Output] = []
    for batch in batches:
        if sweep and min(batch[0]) <= max(sweep[-1][0]):
            yield sweep
            sweep = []
        sweep.append(batch)
    if sweep:
        yield sweep
