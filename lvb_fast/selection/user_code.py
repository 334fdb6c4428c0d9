"""Find an object that a user names as FILE.py:NAME or MODULE:NAME, and tell if it changes."""

import functools
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


def import_object(place: str, name: str) -> Any:
    """`name` from the Python file or module `place`."""
    module = _import_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
    if not hasattr(module, name):
        raise ValueError(f"{place} defines no {name!r}; name what to use, as in {place}:NAME")
    return getattr(module, name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    path = path.resolve()
    # Named by its whole path, so that a user's random.py does not replace Python's.
    spec = importlib.util.spec_from_file_location(str(path).replace(".", "_"), path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # It may import its neighbours, as a script can.
    spec.loader.exec_module(module)
    return module


def recipe(function: Any, whole_file: bool = False) -> bytes:
    """Its source and the plain values bound to it, so that a run cannot resume with another."""
    bound: list[object] = []
    if isinstance(function, functools.partial):
        function, bound = (
            function.func,
            [*function.args, *function.keywords, *function.keywords.values()],
        )
    if inspect.isfunction(function):
        bound += inspect.getclosurevars(function).nonlocals.values()
    try:
        source = inspect.getsource((whole_file and inspect.getmodule(function)) or function)
    except (OSError, TypeError):
        source = ""  # Typed at a prompt, or compiled.
    return repr([source, *(v for v in bound if isinstance(v, int | float | str))]).encode()
