"""The texts in whatever a Python program gives a model."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from after_tf.config.in_memory import as_source
from after_tf.data.own_files import find_text_columns
from after_tf.data.tables import Table, stream_table
from after_tf.data.tables.table import fold
from after_tf.data.task import Task
from after_tf.errors import InputError


def is_table(data: Any) -> bool:
    """Whether it has named columns, or is a Series. The rest are plain lists of texts."""
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(row, Mapping) for row in data)
    return isinstance(data, Mapping) or any(
        hasattr(data, name) for name in ("columns", "column_names", "isna")
    )


def listed_texts(data: Any, task: Task) -> list[list[str]]:
    """A column for each of the task's inputs, from a text or a list of texts or tuples."""
    if isinstance(data, os.PathLike):
        raise InputError(f"{data} is a path, not a text. `predict_file` reads files.")
    if isinstance(data, np.ndarray):
        data = data.tolist()
    items = list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    rows = [list(item) if isinstance(item, list | tuple) else [item] for item in items]
    width = len(task.text_columns)
    for index, row in enumerate(rows):
        if len(row) != width or not all(isinstance(text, str) for text in row):
            raise InputError(
                f"This model takes {task.takes} a row; item {index} is {items[index]!r:.80}."
            )
    return [[row[position] for row in rows] for position in range(width)]


def table_texts(data: Any, task: Task, named: Sequence[str] | None) -> list[list[str]]:
    """The same from a table, whose columns are found as a file's are."""
    # `read_table` would merge the rows of an export that are about one text.
    (table,) = stream_table(as_source(data, "input"), chunk_rows=sys.maxsize)
    names = find_text_columns(table, task, named or _plain_columns(table, task))
    for name in names:
        given = [value for value in table.values(name) if value is not None]
        if given and not any(isinstance(value, str) for value in given):
            raise InputError(
                f"Column {name!r} of the {table.source} holds no text, but values such as "
                f"{given[0]!r:.80}."
            )
    return [table.column(name) for name in names]


def _plain_columns(table: Table, task: Task) -> Sequence[str] | None:
    """A table of just as many columns as the model takes has them by name, or else in order."""
    if len(table.columns) != len(task.text_columns):
        return None
    for names in (task.text_columns, task.inputs):
        if set(map(fold, names)) == set(map(fold, table.columns)):
            return names
    return table.columns
