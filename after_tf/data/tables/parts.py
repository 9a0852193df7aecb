"""Files that are read a part at a time, and may show a new column or a fault in their last row."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import ABSENT, Table


def assemble(read: Callable[[], Iterator[Table]], request: Request) -> Iterable[Table]:
    """The whole table or, for streaming, parts that all have its columns and notes.

    Either way the file is checked to its end before this returns.

    Args:
        read: Starts a pass over the file. A part may add columns on the right, and the last one,
            which may be empty, has the notes.
        request: The caller's options.
    """
    if request.in_memory:
        return [join(read())]
    (last,) = deque(read(), maxlen=1)
    return (_widened(part, last) for part in read())


def join(parts: Iterable[Table]) -> Table:
    """The rows of all parts, under the columns and notes of the last."""
    cells: list[list[str]] = []
    originals: list[list[Any]] = []
    numbers: list[int] = []
    for part in parts:
        limits.check_table(part.source, len(numbers) + len(part), len(part.columns))
        _append(cells, part.cells, len(numbers), "")
        _append(originals, part.originals or (), len(numbers), ABSENT)
        numbers += part.row_numbers
    return replace(
        part, cells=tuple(cells), row_numbers=numbers, originals=tuple(originals) or None
    )


def _widened(part: Table, last: Table) -> Table:
    added = last.columns[len(part.columns) :]
    cells = (*part.cells, *([""] * len(part) for _ in added))
    originals = last.originals and (*(part.originals or ()), *([ABSENT] * len(part) for _ in added))
    return replace(last, cells=cells, row_numbers=part.row_numbers, originals=originals)


def _append(columns: list[list[Any]], more: tuple[list[Any], ...], rows: int, missing: Any) -> None:
    columns += ([missing] * rows for _ in more[len(columns) :])
    for column, values in zip(columns, more, strict=True):
        column += values
