"""The one way into every format, which is told by content."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content, inspect_content
from after_tf.data.tables.decoding import decode
from after_tf.data.tables.formats.annotations import convert_annotations
from after_tf.data.tables.formats.delimited import read_delimited
from after_tf.data.tables.formats.json_files import is_json, read_json
from after_tf.data.tables.layout.header import AmbiguousHeaderError
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import RowStream, Table
from after_tf.data.tables.text_column import find_text_column
from after_tf.errors import InputError

_BATCH_ROWS = 256
_UNREADABLE = [
    (rb"\xd0\xcf\x11\xe0", "an old (xls) or password-protected Office file"),
    (rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "an archive other than gzip"),
    (rb"\x1f\x8b", "gzipped twice"),
    (rb"(?s).{257}ustar *\0", "a tar archive"),
    (rb"%PDF-", "a PDF"),
    (rb"SQLite format 3\0", "an SQLite database"),
    (rb"ARROW1\0", "an Arrow (Feather) file"),
    (rb"\x80[\x02-\x05]", "a pickle, which is never loaded"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image"),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml |!doctype html|html[ >])", "a web page or XML"),
    (rb"version https://git-lfs", "a Git LFS pointer, not the data"),
]


def read_table(
    path: Any,
    *,
    header: bool | None = None,
    encoding: str | None = None,
    expected_columns: Sequence[str] = (),
) -> Table:
    """Reads a CSV, TSV, JSON, JSON Lines, Parquet, xlsx or plain text file, gzipped or not.

    Args:
        path: The file, or a DataFrame, Dataset, Arrow table, dict of lists or list.
        header: Whether a row names the columns. By default the content decides.
        encoding: The encoding of a text file. By default the content decides.
        expected_columns: Names the caller hopes to find, used as evidence of which row is the
            header and which sheet is the table. Their absence is no error.

    Raises:
        InputError: The file is missing, damaged, ambiguous or past a size limit.
    """
    if not isinstance(path, str | os.PathLike):
        return convert_annotations(_read_memory(path))
    request = Request(os.fspath(path), header, encoding, tuple(expected_columns), in_memory=True)
    with _reporting_io_errors(request.source):
        return convert_annotations(next(_tables(request, None)))


def stream_table(
    path: Any,
    *,
    header: bool | None = None,
    encoding: str | None = None,
    expected_columns: Sequence[str] = (),
    chunk_rows: int = 4096,
) -> Iterator[Table]:
    """The rows of `read_table`, in tables of at most `chunk_rows` that all have the same columns.

    There is always a first table, if only an empty one, and it carries the notes on the whole file.
    An annotation tool's export keeps its own columns.
    """
    if chunk_rows < 1:
        raise ValueError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    if not isinstance(path, str | os.PathLike):
        table = _read_memory(path)
        for start in range(0, len(table) or 1, chunk_rows):
            yield table.slice(start, start + chunk_rows)
        return
    request = Request(os.fspath(path), header, encoding, tuple(expected_columns))
    with _reporting_io_errors(request.source):
        yield from _tables(request, chunk_rows)


def iter_texts(path: Any, *, encoding: str | None = None) -> Iterator[str]:
    """Streams the non-blank texts of a corpus: its lines, or its table's obvious text column."""
    tables = stream_table(path, encoding=encoding)
    try:
        first = next(tables)
    except AmbiguousHeaderError:  # One text more does a corpus no harm.
        tables = stream_table(path, header=False, encoding=encoding)
        first = next(tables)
    if not first:
        return
    name = find_text_column(first)
    for table in chain([first], tables):
        yield from (text for text in table.column(name) if text.strip())


def _read_memory(data: Any) -> Table:
    from after_tf.data.tables.formats.memory import read_memory

    return read_memory(data)


def _tables(request: Request, rows: int | None) -> Iterator[Table]:
    content = inspect_content(request)
    if re.match(rb"PAR1[\x15\x00]", content.head):
        from after_tf.data.tables.formats.parquet import read_parquet

        yield from read_parquet(content, request, rows)
        return
    stream = _open(content, request)
    if request.in_memory:
        limits.check(request.source, stream.row_count, limits.TABLE_ROWS, "rows")
        cell_count = stream.row_count * len(stream.columns)
        limits.check(request.source, cell_count, limits.TABLE_CELLS, "cells")
    yield _take(stream, request.source, rows)
    stream = replace(stream, notes=())
    while table := _take(stream, request.source, rows):
        yield table


def _open(content: Content, request: Request) -> RowStream:
    if content.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from after_tf.data.tables.formats.workbook import read_workbook

        return read_workbook(content, request)
    for signature, kind in _UNREADABLE:
        if re.match(signature, content.head):
            raise InputError(
                f"{request.source} is {kind}. Give the table as CSV, TSV, JSON, JSON Lines, "
                "Parquet, xlsx or plain text, gzipped or not."
            )
    text = decode(content, request.encoding)
    stream = (read_json if is_json(text, request) else read_delimited)(text, request)
    marked = content.head.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff"))
    layout = replace(stream.layout, encoding=text.encoding, byte_order_mark=marked)
    return replace(stream, notes=text.notes + stream.notes, layout=layout)


def _take(stream: RowStream, source: str, count: int | None) -> Table:
    rows = islice(stream.rows, count)
    cells: tuple[list[str], ...] = tuple([] for _ in stream.columns)
    numbers: list[int] = []
    while batch := list(islice(rows, _BATCH_ROWS)):
        numbers.extend(number for number, _ in batch)
        columns = zip(*(row for _, row in batch), strict=True)
        for column, values in zip(cells, columns, strict=True):
            column.extend(values)
    notes, layout = stream.notes, stream.layout
    if layout.file_format in ("json", "jsonl"):
        table = Table.from_values(
            source, stream.columns, cells, tuple(numbers), notes=notes, layout=layout
        )
        return replace(table, has_header=stream.has_header)
    return Table(source, stream.columns, stream.has_header, cells, tuple(numbers), notes, layout)


@contextmanager
def _reporting_io_errors(source: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{source} cannot be read ({error.strerror or error}). Check the path and permissions."
        ) from error
