"""The key-value cache of a video's frames and subtitles, reused for each question on it."""

from typing import Any

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

from lvb_fast.models.hf.inputs import Inputs

_PER_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids")
# Settings that only reshape the next token's scores. Beams, for one, need a cache per beam.
_COMPATIBLE_SETTINGS = {
    "bad_words_ids",
    "eos_token_id",
    "min_new_tokens",
    "min_p",
    "no_repeat_ngram_size",
    "repetition_penalty",
    "suppress_tokens",
    "top_k",
}


def can_rewind(network: Any, settings: dict[str, Any]) -> bool:
    """Whether the cache can be cut back to a prefix. A sliding window has forgotten its start."""
    layers = DynamicCache(config=network.config).layers
    whole = all(type(layer) is DynamicLayer for layer in layers)
    return whole and set(settings) <= _COMPATIBLE_SETTINGS


class Prefix:
    """Serves prompts that have the same frames.

    A lone question is split from its context too. Rounding then depends on the prompt alone, and
    not on which other questions a resumed or sharded run happens to hold.
    """

    def __init__(self, network: Any) -> None:
        self._network = network
        self._encoded: tuple[torch.Tensor, DynamicCache] | None = None

    def continue_from(self, inputs: Inputs, length: int) -> Inputs:
        """Keywords for `generate` in which a cache stands for the first `length` tokens."""
        tokens = inputs["input_ids"][:, :length]
        if self._encoded is None or not torch.equal(self._encoded[0], tokens):
            self.forget()
            self._encoded = tokens, self._encode(inputs, length)
        cache = self._encoded[1]
        cache.crop(length - cache.get_seq_length())
        return {name: inputs[name] for name in _PER_TOKEN if name in inputs} | {"cache": cache}

    def forget(self) -> None:
        self._encoded = None

    def _encode(self, inputs: Inputs, length: int) -> DynamicCache:
        cut = {name: inputs[name][:, :length] for name in _PER_TOKEN if name in inputs}
        cache = DynamicCache(config=self._network.config)
        # Through `generate`, which is where Qwen works out and keeps its multimodal positions.
        self._network.generate(
            **inputs | cut,
            cache=cache,
            max_new_tokens=1,
            do_sample=False,
            num_beams=1,
            use_cache=True,
        )
        return cache
