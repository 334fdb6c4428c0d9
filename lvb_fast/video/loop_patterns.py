"""Guesses where a loop will go next, from where it has been. These are pure functions."""

import itertools
import math
from collections.abc import Iterator, Sequence

# Keeps a bound that is a whole number from being rounded past.
_SLACK = 1e-6


def steady_steps(positions: Sequence[int]) -> list[int]:
    """The latest steps that differ by at most one, as those of a fractional step do."""
    steps: list[int] = []
    for later, earlier in itertools.pairwise(reversed(positions)):
        longer = [later - earlier, *steps]
        if max(longer) - min(longer) > 1:
            break
        steps = longer
    return steps


def next_brackets(position: int, steps: Sequence[int]) -> Iterator[range]:
    """Where each coming request can be, after ascending `steady_steps` that led to `position`.

    A loop over `linspace`, or at a rate that does not divide the video's, rounds the points of a
    line. Any two of its positions are within one of their true distance, which bounds the slope.
    """
    path = list(itertools.accumulate(steps, initial=position - sum(steps)))
    spans = [(path[j] - path[i], j - i) for i, j in itertools.combinations(range(len(path)), 2)]
    least = max((distance - 1) / count for distance, count in spans)
    most = min((distance + 1) / count for distance, count in spans)
    if least <= most + _SLACK:
        low = max(earlier - 1 + age * least for age, earlier in enumerate(reversed(path)))
        high = min(earlier + 1 + age * most for age, earlier in enumerate(reversed(path)))
    else:  # They follow no line, so only their two sizes are known.
        least, most, low, high = min(steps), max(steps), position, position
    for count in itertools.count(1):
        first = max(math.ceil(low + count * least - _SLACK), position + count * min(steps))
        last = min(math.floor(high + count * most + _SLACK), position + count * max(steps))
        yield range(first, last + 1)
