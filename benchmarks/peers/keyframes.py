import functools

from lvb_fast import Video


@functools.cache
def keyframes_of(path: str) -> list[int]:
    """Given free to the peers that have no index, so that they seek only when it pays."""
    return Video(path).key_indices
