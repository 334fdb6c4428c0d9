"""From what a user names to a model."""

import importlib.util
from pathlib import Path
from typing import Any, TypeAlias

from lvb_fast.models.chance import RandomModel
from lvb_fast.models.function import FunctionModel, ModelFunction
from lvb_fast.models.interface import Model, ModelError
from lvb_fast.models.options import ModelOptions
from lvb_fast.selection.selector import digest
from lvb_fast.selection.user_code import import_object, recipe

ModelSpec: TypeAlias = str | Model | ModelFunction


def load_model(spec: ModelSpec, options: ModelOptions | None = None) -> Model:
    """`spec` is "random", a transformers name or folder, "FILE.py[:NAME]", "MODULE:NAME", the name
    of a served model (with `options.base_url`), a function or a `Model`."""
    options = options or ModelOptions()
    if not isinstance(spec, str):
        return _as_model(spec, options)
    if options.base_url is not None:
        _require_extra("openai", "openai")
        from lvb_fast.models.served import ServedModel

        return ServedModel(spec, options)
    if spec == "random":
        return _as_model(RandomModel(options), options)
    if spec.endswith(".py"):
        return _as_model(import_object(spec, "answer"), options)
    place, _, name = spec.rpartition(":")
    if place and not Path(spec).is_dir():
        return _as_model(import_object(place, name), options)
    _require_extra("hf", "torch", "torchvision", "transformers", "accelerate")
    from lvb_fast.models.hf import load_checkpoint

    return load_checkpoint(spec, options)


def model_name(spec: ModelSpec) -> str:
    """What a run's log calls the model. A digest keeps a run from resuming with edited code."""
    if isinstance(spec, str):
        # Read, not imported: the file may load weights, and a cluster's driver needs none.
        file = Path(spec if spec.endswith(".py") else spec.rpartition(":")[0])
        is_code = file.suffix == ".py" and file.is_file()
        return f"{spec} {digest(file.read_bytes())}" if is_code else spec
    if isinstance(spec, Model) and spec.name:
        return spec.name
    code = type(spec) if isinstance(spec, Model) else spec
    return f"{getattr(code, '__qualname__', type(code).__qualname__)} {digest(recipe(code))}"


def _as_model(found: Any, options: ModelOptions) -> Model:
    if isinstance(found, type):
        try:
            found = found(**options.extra)
        except TypeError as error:
            raise ModelError(f"cannot build {found.__name__}({options.extra}): {error}") from error
    if not isinstance(found, Model) and not callable(found):
        raise ModelError(f"{found!r} is not a model: give a function of a prompt, or a Model")
    model = found if isinstance(found, Model) else FunctionModel(found)
    if options.device != "auto":
        model.device = options.device
    return model


def _require_extra(extra: str, *packages: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise ImportError(
            f"this model needs {', '.join(missing)}: "
            f"run `pip install '.[{extra}]'` in the lvb_fast checkout"
        )
