import bisect
from typing import Any

from benchmarks.peers.keyframes import keyframes_of


def sample(path: str, indices: list[int], size: tuple[int, int] | None) -> Any:
    import cv2

    capture, keys, frames, position = cv2.VideoCapture(path), keyframes_of(path), [], 0
    for index in indices:
        if keys[bisect.bisect(keys, index) - 1] > position:
            capture.set(cv2.CAP_PROP_POS_FRAMES, index)
            position = index
        for _ in range(index + 1 - position):
            capture.grab()
        position = index + 1
        found, frame = capture.retrieve()
        if not found:
            raise RuntimeError(f"OpenCV gave no frame {index}")
        if size:
            frame = cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA)
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
    return frames
