"""Load a checkpoint on a sensible device, in a sensible precision."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from lvb_fast.models.hf.model import TransformersModel
from lvb_fast.models.interface import ModelError
from lvb_fast.models.options import ModelOptions
from lvb_fast.selection.precision import choose_dtype
from lvb_fast.video.request import cuda_ordinal


def load_checkpoint(name: str, options: ModelOptions) -> TransformersModel:
    device_map = choose_device_map(options.device)
    config = _load(AutoConfig, name)
    if config.model_type not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise ModelError(f"{name} is a {config.model_type} model, not an image-text-to-text one")
    processor = _load(AutoProcessor, name)
    dtype = options.dtype
    if dtype == "auto":
        dtype = choose_dtype(config.dtype, on_gpu=device_map != "cpu")
    network = _load(AutoModelForImageTextToText, name, dtype=dtype, device_map=device_map)
    return TransformersModel(network, processor, options)


def choose_device_map(device: str) -> str:
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if device == "auto":
        return "auto" if gpus else "cpu"
    if device != "cpu" and (not gpus or (cuda_ordinal(device) or 0) >= gpus):
        raise ModelError(f"device is {device!r}, but torch sees {gpus} CUDA GPUs")
    return device


def _load(auto_class: Any, name: str, **keywords: Any) -> Any:
    try:
        return auto_class.from_pretrained(name, trust_remote_code=False, **keywords)
    except (OSError, ValueError, torch.OutOfMemoryError) as error:
        raise ModelError(f"cannot load the model {name}: {error}") from error
