"""The labels as a Python program gave them, such as 0 and 1, so that answers can be the same."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from after_tf.config.in_memory import InMemory
from after_tf.config.option import PathLike
from after_tf.data.own_files.label_cells import label_key, list_items
from after_tf.data.own_files.label_reading import class_indices
from after_tf.data.tables import stream_table
from after_tf.data.task import Task


def find_label_values(sources: Sequence[PathLike], task: Task) -> list[Any] | None:
    """The commonest value for each of the task's labels.

    None where answers are as a file's: the labels' names or, for multi-label, JSON text.
    """
    held = [source for source in sources if isinstance(source, InMemory)]
    if not held or not task.label_names:
        return None
    indices, found = class_indices(task), dict[int, Any]()
    counts = Counter(pair for source in held for pair in _named_values(source, task.label_column))
    for (name, value), _ in counts.most_common():
        if (index := indices.get(label_key(name))) is not None:
            found.setdefault(index, value)
    # Lists of zeros and ones name their labels by position, so they hold none past 1.
    are_numbers = set(map(type, found.values())) == {int}
    values = [
        found.get(index, int(name) if are_numbers and name.isdecimal() else name)
        for index, name in enumerate(task.label_names)
    ]
    as_named = values == list(task.label_names) and task.task_type.one_class_a_row
    return None if as_named else values


def _named_values(source: InMemory, column: str) -> Iterator[tuple[str, Any]]:
    """Each label as the reader has it, which for a ClassLabel is its name, and as it was given."""
    for table in stream_table(source):
        if column not in table.columns and not table.has_field(column):
            return
        for cell, given in zip(table.column(column), table.values(column), strict=True):
            listed = isinstance(given, list | tuple)
            pairs = zip(list_items(cell) or (), given, strict=False) if listed else [(cell, given)]
            yield from (pair for pair in pairs if isinstance(pair[1], str | int | float))
