"""Find an object that a user names as FILE.py:NAME or MODULE:NAME."""

import importlib
import importlib.util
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
