"""The character classes and case mapping of Hugging Face's `tokenizers`.

That library mixes tables from several versions of Unicode, and Python, ICU and RE2 each bring
another, which changes from one TensorFlow to the next. `characters.json` pins the library's
answers, so a text has the same ids in training and in any server.
`tests/reference/character_classes.py` writes the file.
"""

import functools
import itertools
import json
from collections.abc import Iterable
from importlib import resources
from typing import Any


@functools.cache
def _tables() -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath("characters.json").read_bytes())


def ranges(name: str) -> list[range]:
    """The code points of a class."""
    bounds = (pair.split("-") for pair in _tables()["classes"][name].split())
    return [range(int(first, 16), int(last, 16) + 1) for first, last in bounds]


@functools.cache
def members(name: str) -> frozenset[str]:
    """The characters of a class."""
    return frozenset(chr(point) for points in ranges(name) for point in points)


def pattern(name: str) -> str:
    """A class as it is written between the square brackets of an RE2 pattern."""
    return "".join(_between(points[0], points[-1]) for points in ranges(name))


def pattern_of(characters: Iterable[str]) -> str:
    """As `pattern`, for any characters."""
    points = enumerate(sorted(map(ord, characters)))
    runs = [list(run) for _, run in itertools.groupby(points, lambda pair: pair[1] - pair[0])]
    return "".join(_between(run[0][1], run[-1][1]) for run in runs)


def _between(first: int, last: int) -> str:
    return rf"\x{{{first:X}}}-\x{{{last:X}}}"


@functools.cache
def lowercase() -> dict[str, str]:
    """The lower case of each character that has one, whatever its neighbours."""
    return {entry[0]: entry[1:] for entry in _tables()["lowercase"].split()}
