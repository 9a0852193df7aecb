"""Fields within a cell, named with dots: `data.text`, `answers.0`, `labels.name`."""

import ast
import json
from collections.abc import Iterator, Sequence
from typing import Any

_LISTED_DEPTH = 4


def pick(value: Any, path: Sequence[str]) -> Any:
    """The field, or None. In a list, a number picks one item and a name picks from each."""
    if not path:
        return value
    if isinstance(value, str):  # As CSV and spreadsheets hold it.
        value = nested(value)
    if isinstance(value, dict):
        for length in range(len(path), 0, -1):  # A key may have dots of its own.
            if (key := ".".join(path[:length])) in value:
                return pick(value[key], path[length:])
    elif isinstance(value, list):
        if path[0].isdecimal():
            return pick(value[int(path[0])], path[1:]) if int(path[0]) < len(value) else None
        found = [field for item in value if (field := pick(item, path)) is not None]
        return None if value and not found else found
    return None


def field_names(name: str, value: Any, depth: int = _LISTED_DEPTH) -> Iterator[str]:
    """The dotted names of an object's innermost fields. Any other value has just its own name."""
    if isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from field_names(f"{name}.{key}", inner, depth - 1)
    else:
        yield name


def nested(cell: str) -> Any:
    """The list or mapping that a cell holds, as JSON or Python prints it, or else None."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    try:
        return ast.literal_eval(cell.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
