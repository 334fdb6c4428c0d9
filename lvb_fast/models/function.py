"""A user's function as a model."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from lvb_fast.models.interface import Failure, Model, ModelError, Reply
from lvb_fast.models.prompt import Prompt

ModelFunction: TypeAlias = Callable[[Prompt], str | Reply | Failure]


class FunctionModel(Model):
    def __init__(self, function: ModelFunction) -> None:
        self._function = function

    def answer(self, prompts: Sequence[Prompt]) -> Iterator[Reply | Failure]:
        return map(self._answer_one, prompts)

    def _answer_one(self, prompt: Prompt) -> Reply | Failure:
        result = self._function(prompt)
        if not isinstance(result, str | Reply | Failure):
            raise ModelError(f"the model returned {result!r}; it must return a str or a Reply")
        return Reply(result) if isinstance(result, str) else result
