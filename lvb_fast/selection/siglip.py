"""SigLIP embeddings of frames and phrases."""

import functools
import importlib.util
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from lvb_fast.selection.selector import SelectionError
from lvb_fast.video import Normalize, Video

Embeddings: TypeAlias = npt.NDArray[np.float32]


class Siglip:
    """Returns one unit-length row for each frame or phrase."""

    def __init__(self, name: str, device: str) -> None:
        import torch
        import transformers

        from lvb_fast.selection.precision import choose_dtype

        self._device = device
        dtype = choose_dtype(torch.float16, on_gpu=device != "cpu")
        self._model = transformers.AutoModel.from_pretrained(name, dtype=dtype).to(device).eval()
        self._processor = transformers.AutoProcessor.from_pretrained(name)

    def embed_frames(self, video: Video, indices: Sequence[int]) -> Embeddings:
        side = self._model.config.vision_config.image_size
        images = self._processor.image_processor
        normalize = Normalize(
            mean=tuple(images.image_mean), std=tuple(images.image_std), dtype=self._model.dtype
        )
        batches = video.iter_frames(
            indices, batch_size=16, size=(side, side), normalize=normalize, device=self._device
        )
        embed = self._model.get_image_features
        return np.concatenate([_embed(embed, batch.torch()) for batch in batches])

    def embed_phrases(self, phrases: Sequence[str]) -> Embeddings:
        # SigLIP pools its last position, so it needs the padding that it was trained with.
        tokens = self._processor.tokenizer(
            list(phrases),
            padding="max_length",
            max_length=self._model.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        return _embed(self._model.get_text_features, tokens["input_ids"].to(self._device))


def _embed(tower: Any, inputs: Any) -> Embeddings:
    import torch

    with torch.inference_mode():
        features = tower(inputs).pooler_output.float()
        rows: Embeddings = torch.nn.functional.normalize(features, dim=-1).cpu().numpy()
    return rows


def check_siglip(name: str) -> None:
    """Fails for a missing package or a wrong name, without loading any weights."""
    for package in ("torch", "transformers", "sentencepiece"):
        if not importlib.util.find_spec(package):
            raise SelectionError(f"the query rule needs {package}: install lvb-fast's `hf` extra")
    import transformers

    if transformers.AutoConfig.from_pretrained(name).model_type != "siglip":
        raise SelectionError(f"{name} is not a fixed-resolution SigLIP model")


@functools.lru_cache(maxsize=1)
def load_siglip(name: str, device: str) -> Siglip:
    return Siglip(name, device)
