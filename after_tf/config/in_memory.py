"""Data that a Python program gives in place of a file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any, Self

from after_tf.config.option import PathLike
from after_tf.errors import InputError

Source = PathLike | Iterable[Any]
"""A file, or a DataFrame, Dataset, Arrow table, dict of columns, or list of rows or texts."""

_MOST_CORPORA = 20


class InMemory(str):
    """A name such as `train DataFrame`, which goes wherever a file's does and brings its `data`."""

    data: Any

    def __str__(self) -> Self:
        return self

    @property
    def name(self) -> str:
        """As a plain string, which does not keep the data alive."""
        return self[:]


def as_source(value: Any, role: str) -> PathLike:
    """A path as it is, and anything else as `InMemory`. `role` names it in messages."""
    if isinstance(value, str | os.PathLike):
        return value
    if isinstance(value, Mapping) and any(map(_is_table, value.values())):
        raise InputError(
            f"The {role} {type(value).__name__} holds whole tables: {', '.join(map(str, value))}. "
            f"Give one of them, as in data[{next(iter(value))!r}]."
        )
    is_stream = isinstance(value, Iterable) and not isinstance(value, Sized)
    source = InMemory(f"{role} {type(value).__name__}")
    source.data = list(value) if is_stream else value
    return source


def as_labelled_source(value: Any, role: str) -> PathLike:
    """Also takes the pair `(texts, labels)`."""
    is_pair = isinstance(value, tuple) and len(value) == 2
    if is_pair and not any(isinstance(part, str | Mapping) for part in value):
        return as_source(dict(zip(("text", "label"), value, strict=True)), role)
    return as_source(value, role)


def as_labelled_sources(value: Any, role: str) -> PathLike | list[PathLike]:
    """For an option that takes several. A list is one of files and tables, or else of rows."""
    items = list(value) if isinstance(value, Iterator) else value
    return _each(items, role) if _are_sources(items) else as_labelled_source(items, role)


def as_corpora(value: Any) -> PathLike | list[PathLike]:
    """A list of strings holds the texts themselves if it is long and names no file."""
    items = list(value) if isinstance(value, Iterator) else value
    if not _are_sources(items) or (
        len(items) > _MOST_CORPORA
        and all(type(item) is str and not os.path.exists(item) for item in items)  # noqa: PTH110
    ):
        return as_source(items, "auxiliary")
    return _each(items, "auxiliary")


def as_descriptions(value: Any) -> PathLike:
    """Also takes a dict from label to description."""
    if isinstance(value, Mapping) and all(isinstance(text, str) for text in value.values()):
        value = {"label": list(value), "description": list(value.values())}
    return as_source(value, "label_descriptions")


def _each(items: Iterable[Any], role: str) -> list[PathLike]:
    return [as_source(item, f"{role} {place}") for place, item in enumerate(items, 1)]


def _are_sources(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(item, str | os.PathLike) or _is_table(item) for item in value
    )


def _is_table(value: Any) -> bool:
    return hasattr(value, "columns") or hasattr(value, "column_names")
