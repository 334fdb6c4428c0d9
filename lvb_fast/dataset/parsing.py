"""Checked access to the JSON that annotation and subtitle files hold."""

import json
import math
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class DatasetError(ValueError):
    """A dataset file that is missing or malformed. The message names the file and the cause."""


def parse_json(data: bytes, name: object) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DatasetError(f"{name} is not valid JSON: {error}") from None


def parse_rows(rows: Any, name: object, noun: str, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    """Parse a list of objects, naming the row and the field that is wrong."""
    if not isinstance(rows, list):
        raise DatasetError(f"{name} must hold a list of {noun}s, not {rows!r:.60}")
    parsed = []
    for number, row in enumerate(rows, 1):
        try:
            if not isinstance(row, dict):
                raise ValueError(f"it is {row!r:.60}, not an object")
            parsed.append(parse(row))
        except KeyError as error:
            raise DatasetError(f"{name}, {noun} {number}: {error} is missing") from None
        except ValueError as error:
            raise DatasetError(f"{name}, {noun} {number}: {error}") from None
    return parsed


def as_text(value: Any, field: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{field} is {value!r:.60}; it must be a string")
    return value


def as_number(value: Any, field: str) -> float:
    if type(value) not in (int, float) or not abs(value) < 2**53:
        raise ValueError(f"{field} is {value!r:.60}; it must be a finite number")
    return float(value)


def as_integer(value: Any, field: str) -> int:
    """Takes 3.0 too, which is how pandas writes a column of integers that has a gap."""
    number = as_number(value, field)
    if number != math.floor(number):
        raise ValueError(f"{field} is {value!r}; it must be a whole number")
    return int(number)


def as_list(value: Any, field: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{field} is {value!r:.60}; it must be a list")
    return value
