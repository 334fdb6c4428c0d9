"""From what a user names to a model."""

from typing import TypeAlias

from lvb_fast.models.chance import RandomModel
from lvb_fast.models.function import FunctionModel, ModelFunction
from lvb_fast.models.interface import Model
from lvb_fast.models.options import ModelOptions

ModelSpec: TypeAlias = str | Model | ModelFunction


def load_model(spec: ModelSpec, options: ModelOptions | None = None) -> Model:
    """`spec` is "random", "FILE.py:NAME", "MODULE:NAME", a transformers name or folder, the name
    of a served model (with `options.base_url`), a function or a `Model`."""
    options = options or ModelOptions()
    if isinstance(spec, Model):
        return spec
    model = RandomModel(options) if spec == "random" else FunctionModel(spec)  # type: ignore[arg-type]
    if options.device != "auto":
        model.device = options.device
    return model


def model_name(spec: ModelSpec) -> str:
    """What a run's log calls the model."""
    if isinstance(spec, str):
        return spec
    return getattr(spec, "__qualname__", type(spec).__qualname__)
