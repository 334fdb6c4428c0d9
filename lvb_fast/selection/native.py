"""The sampler's own rules, which look at the video and not at the question."""

from collections.abc import Sequence

from lvb_fast.selection.selector import Query, Selector
from lvb_fast.video import Video


class NativeSelector(Selector):
    per_question = False

    def __init__(self, rule: str) -> None:
        self.identity = rule

    def select(
        self, video: Video, queries: Sequence[Query], counts: Sequence[int]
    ) -> list[dict[int, list[int]]]:
        return [{n: video.select(n, rule=self.identity, device=self.device) for n in counts}]
