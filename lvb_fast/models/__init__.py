"""Models: the interface, a chance baseline, transformers models and served models."""

from lvb_fast.models.interface import Failure, Model, ModelError, Reply
from lvb_fast.models.load import ModelSpec, load_model, model_name
from lvb_fast.models.options import DTYPES, ModelOptions
from lvb_fast.models.prompt import Clip, Frame, Item, Prompt

__all__ = [
    "DTYPES",
    "Clip",
    "Failure",
    "Frame",
    "Item",
    "Model",
    "ModelError",
    "ModelOptions",
    "ModelSpec",
    "Prompt",
    "Reply",
    "load_model",
    "model_name",
]
