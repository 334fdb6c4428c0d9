"""95% intervals that resample whole videos, since questions on one video are not independent."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

Interval: TypeAlias = tuple[float, float]

_RESAMPLES = 10_000
_Z_SQUARED = 1.96**2


def accuracy_interval(marks: Iterable[tuple[str, int]]) -> Interval | None:
    """For the mean of (video, 0 or 1) pairs. None for a single video."""
    kinds = _kinds_of_video(marks)
    interval = _bootstrap(kinds)
    if interval is None or interval[0] < interval[1]:
        return interval
    # Videos that all score alike resample alike, which is not certainty: take Wilson's interval.
    mean, n = interval[0], kinds.total()
    centre = (n * mean + _Z_SQUARED / 2) / (n + _Z_SQUARED)
    half = (_Z_SQUARED * (n * mean * (1 - mean) + _Z_SQUARED / 4)) ** 0.5 / (n + _Z_SQUARED)
    return max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half))


def difference_interval(changes: Iterable[tuple[str, int]]) -> Interval | None:
    """For the mean of (video, -1, 0 or 1) pairs. None where resampling can show no spread."""
    interval = _bootstrap(_kinds_of_video(changes))
    return interval if interval and (interval[0] < interval[1] or interval[0] == 0) else None


def _kinds_of_video(values: Iterable[tuple[str, int]]) -> Counter[tuple[int, int]]:
    """How many videos have each (sum of values, number of questions)."""
    videos: dict[str, tuple[int, int]] = {}
    for video, value in values:
        total, questions = videos.get(video, (0, 0))
        videos[video] = total + value, questions + 1
    return Counter(videos.values())


def _bootstrap(kinds: Counter[tuple[int, int]]) -> Interval | None:
    """Drawing how often each kind comes up equals drawing videos, and ignores their order."""
    videos = kinds.total()
    if videos < 2:
        return None
    ordered = sorted(kinds)
    shares = [kinds[kind] / videos for kind in ordered]
    draws = np.random.default_rng(0).multinomial(videos, shares, _RESAMPLES)
    totals, questions = (draws @ np.array(ordered)).T
    low, high = np.percentile(totals / questions, [2.5, 97.5])
    return float(low), float(high)
