import bisect
from typing import Any

import av

from benchmarks.peers.keyframes import keyframes_of


def sample(path: str, indices: list[int], size: tuple[int, int] | None) -> Any:
    height, width = size or (None, None)
    keys, frames, position = keyframes_of(path), [], -1
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_type = "AUTO"
        ticks = 1 / (stream.average_rate * stream.time_base)
        reformatter, decoded = av.video.reformatter.VideoReformatter(), container.decode(stream)
        for index in indices:
            if keys[bisect.bisect(keys, index) - 1] > position + 1:
                container.seek(round(index * ticks), stream=stream)
                decoded = container.decode(stream)
            while position < index:
                frame = next(decoded)
                position = round(frame.pts / ticks)
            frames.append(reformatter.reformat(frame, width, height, "rgb24").to_ndarray())
    return frames
