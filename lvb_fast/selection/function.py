"""A user's own rule: one function."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

from lvb_fast.selection.selector import Query, SelectionError, Selector, digest
from lvb_fast.selection.user_code import import_object, recipe
from lvb_fast.video import Video
from lvb_fast.video.request import index_list

RuleFunction: TypeAlias = Callable[..., Iterable[SupportsIndex]]


class FunctionSelector(Selector):
    """Calls `rule(video, count)` once a video, or `rule(video, count, query)` once a question."""

    def __init__(self, rule: RuleFunction | str) -> None:
        self._spec = rule
        if isinstance(rule, str):
            place, _, name = (f"{rule}:select" if rule.endswith(".py") else rule).rpartition(":")
            self._rule = import_object(place, name)
        else:
            self._rule = rule
        self._name = getattr(self._rule, "__qualname__", type(self._rule).__qualname__)
        self.per_question = _takes_a_query(self._rule, self._name)
        self.identity = f"{self._name} {digest(recipe(self._rule, isinstance(rule, str)))}"

    def __reduce__(self) -> tuple[Any, ...]:
        # A function from a file cannot be found by name in another process.
        return type(self), (self._spec,)

    def select(
        self, video: Video, queries: Sequence[Query], counts: Sequence[int]
    ) -> list[dict[int, list[int]]]:
        return [{n: self._call(video, n, query) for n in counts} for query in queries]

    def _call(self, video: Video, count: int, query: Query) -> list[int]:
        arguments = (video, count, query) if self.per_question else (video, count)
        subject = f"the rule {self._name}, asked for {count} frames of {video.name},"
        try:
            frames = index_list(self._rule(*arguments))
        except Exception as error:
            raise SelectionError(f"{subject} gave no frame numbers: {error!r}") from error
        if not 1 <= len(frames) <= count:
            raise SelectionError(f"{subject} gave {len(frames)}; it must give 1 to {count}")
        for frame in frames:
            if not 0 <= frame < len(video):
                raise SelectionError(f"{subject} gave frame {frame}; the last is {len(video) - 1}")
        return frames


def _takes_a_query(rule: Any, name: str) -> bool:
    if callable(rule):
        signature = inspect.signature(rule)
        if _accepts(signature, 2):
            return "query" in signature.parameters and _accepts(signature, 3)
        if _accepts(signature, 3):
            return True
    raise SelectionError(f"{name} must be a function of (video, count) or (video, count, query)")


def _accepts(signature: inspect.Signature, arguments: int) -> bool:
    try:
        signature.bind(*range(arguments))
    except TypeError:
        return False
    return True
