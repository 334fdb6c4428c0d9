"""Feed a vision tower a few frames at a time, so that its memory does not grow with the count."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from transformers.utils.generic import ModelOutput


def limit_batch(tower: torch.nn.Module, frames_at_once: int) -> None:
    forward = tower.forward

    @functools.wraps(forward)
    def in_batches(pixel_values: torch.Tensor, **keywords: Any) -> Any:
        keywords["pixel_values"] = pixel_values
        outputs = [
            forward(**_rows(keywords, slice(first, first + frames_at_once)))
            for first in range(0, len(pixel_values), frames_at_once)
        ]
        return _concatenate(outputs)

    tower.forward = in_batches


def _rows(keywords: dict[str, Any], rows: slice) -> dict[str, Any]:
    return {
        name: value[rows] if isinstance(value, torch.Tensor) else value
        for name, value in keywords.items()
    }


def _concatenate(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if isinstance(first, ModelOutput):
        return type(first)(**{name: _concatenate([p[name] for p in parts]) for name in first})
    if isinstance(first, tuple | list):
        return tuple(map(_concatenate, zip(*parts, strict=True)))
    return None if first is None else torch.cat(list(parts))
