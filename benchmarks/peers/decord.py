from typing import Any


def sample(path: str, indices: list[int], size: tuple[int, int] | None, threads: int) -> Any:
    import decord

    height, width = size or (-1, -1)
    reader = decord.VideoReader(path, decord.cpu(0), width, height, num_threads=threads)
    return reader.get_batch(indices).asnumpy()
