"""The one way into every format, and into tables that are already in memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from after_tf.config.in_memory import InMemory
from after_tf.data.tables import limits
from after_tf.data.tables.content import inspect_content
from after_tf.data.tables.decoding import Text
from after_tf.data.tables.formats import read_file
from after_tf.data.tables.formats.annotations import convert_annotations
from after_tf.data.tables.formula_guard import unguard, without_guards
from after_tf.data.tables.layout.header import AmbiguousHeaderError
from after_tf.data.tables.request import Request
from after_tf.data.tables.splitting import QuoteError, split_rows
from after_tf.data.tables.table import Layout, Table
from after_tf.data.tables.text_column import find_text_column
from after_tf.errors import InputError


def read_table(path: Any, *, expected_columns: Sequence[str] = (), **options: Any) -> Table:
    """Reads a table in any of the formats in docs/files.md.

    Args:
        path: A file or folder, or a DataFrame, Dataset, Arrow table, dict of lists or list.
        expected_columns: Names the caller hopes to find, used as evidence of which row is the
            header and which sheet is the table. Their absence is no error.
        **options: Any of `ReadingOptions`, such as `header`, `encoding` and `separator`.

    Raises:
        InputError: The file is missing, damaged, ambiguous or past a size limit.
    """
    (table,) = _tables(path, expected_columns, None, options)
    return convert_annotations(table)


def stream_table(
    path: Any, *, expected_columns: Sequence[str] = (), chunk_rows: int = 4096, **options: Any
) -> Iterator[Table]:
    """The rows of `read_table`, in tables of at most `chunk_rows` that all have the same columns.

    There is always a first table, if only an empty one, and it carries the notes on the whole file.
    An annotation tool's export keeps its own columns.
    """
    if chunk_rows < 1:
        raise ValueError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    started = False
    for table in _tables(path, expected_columns, chunk_rows, options):
        for start in range(0, len(table), chunk_rows):
            chunk = table.slice(start, start + chunk_rows)
            yield replace(chunk, notes=()) if started else chunk
            started = True
    if not started:
        yield table


def iter_texts(
    path: Any, *, on_note: Callable[[str], object] = lambda note: None, **options: Any
) -> Iterator[str]:
    """Streams the non-blank texts of a corpus: its lines, or its table's obvious text column."""
    tables = stream_table(path, **options)
    try:
        first = next(tables)
    except AmbiguousHeaderError:  # One text more does a corpus no harm.
        options["header"] = False
        tables = stream_table(path, **options)
        first = next(tables)
    for note in first.notes:
        on_note(note)
    if not first:
        return
    name = find_text_column(first)
    for table in chain([first], tables):
        yield from (text for text in table.column(name) if text.strip())


def read_own_table(path: str | os.PathLike[str]) -> Table:
    """A CSV file that this package wrote. Nothing about it is guessed, and no row is set aside."""
    source = os.fspath(path)
    layout = Layout("csv", "utf-8", separator=",", quoting="double", header=True)
    text = Text(inspect_content(Request(source=source)), "utf-8")
    try:
        rows = [(number, cells) for number, cells in split_rows(text.lines(), layout) if cells]
        odd = next((number for number, cells in rows if len(cells) != len(rows[0][1])), None)
    except QuoteError as fault:
        rows, odd = [], fault.row_number
    if odd or not rows:
        raise InputError(f"Row {odd or 1} of {source} is not as it was written. Mend or delete it.")
    (_, names), *below = rows
    names = list(map(unguard, names))
    cells = tuple([unguard(row[position]) for _, row in below] for position in range(len(names)))
    return Table(source, tuple(names), True, cells, [number for number, _ in below], layout=layout)


def _tables(
    path: Any, expected: Sequence[str], chunk_rows: int | None, options: dict[str, Any]
) -> Iterator[Table]:
    if isinstance(path, InMemory) or not isinstance(path, str | os.PathLike):
        from after_tf.data.tables.formats.memory import read_memory

        named = isinstance(path, InMemory)
        yield replace(read_memory(path.data), source=path.name) if named else read_memory(path)
        return
    source = os.fspath(path)
    request = Request(
        source=source, expected_columns=tuple(expected), chunk_rows=chunk_rows, **options
    )
    try:
        for table in without_guards(iter(read_file(request))):
            if request.in_memory:
                limits.check_table(source, len(table), len(table.columns))
            limits.check_cells(source, table.cells, table.row_numbers)
            yield table
    except OSError as error:
        raise InputError(
            f"{source} cannot be read ({error.strerror or error}). Check the path and permissions."
        ) from error
