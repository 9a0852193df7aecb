"""Parquet and Arrow files, and Arrow tables in memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.data.tables.formats.hugging_face import name_classes
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Layout, Table, unique_names
from after_tf.data.tables.values import plain_text, widened
from after_tf.errors import InputError

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_parquet(content: Content, request: Request) -> Iterable[Table]:
    return _tables(_parquet_parts(content, request), Layout("parquet"), request)


def read_arrow(content: Content, request: Request) -> Iterable[Table]:
    return read_shards([content], request)


def read_shards(shards: Sequence[Content], request: Request) -> Iterable[Table]:
    """Arrow files or streams that are the consecutive parts of one table."""
    parts = (part for shard in shards for part in _arrow_parts(shard))
    return _tables(parts, Layout("arrow"), request)


def from_arrow(data: pa.Table, source: str, layout: Layout, row_numbers: Sequence[int]) -> Table:
    """A table that keeps the Arrow columns beside their text."""
    if not data.num_columns:
        raise InputError(f"{source} has no columns. Export the table again.")
    limits.check(source, data.num_columns, limits.COLUMNS, "columns")
    named, notes = name_classes(data, source)
    cells = tuple(
        list(map(plain_text, named[name] if name in named else _values(column)))
        for name, column in zip(data.column_names, data.columns, strict=True)
    )
    names = unique_names(data.column_names)
    return Table(source, names, True, cells, row_numbers, notes, layout, arrow=data)


def _tables(parts: Iterator[pa.Table], layout: Layout, request: Request) -> Iterator[Table]:
    with _reporting_damage(request.source):
        if request.in_memory:
            parts = iter([pa.concat_tables(_within_limits(parts, request.source))])
        above = 0
        for part in parts:
            yield from_arrow(part, request.source, layout, range(above + 1, above + len(part) + 1))
            above += len(part)


def _within_limits(parts: Iterable[pa.Table], source: str) -> Iterator[pa.Table]:
    """Dictionary encoding and compression hide a table's size until it is read."""
    rows = size = 0
    for part in parts:
        rows, size = rows + len(part), size + part.nbytes
        limits.check_table(source, rows, part.num_columns)
        limits.check(source, size, limits.TABLE_BYTES, "bytes when unpacked")
        yield part


def _parquet_parts(content: Content, request: Request) -> Iterator[pa.Table]:
    with content.open_seekable() as opened:
        file = pq.ParquetFile(opened, buffer_size=limits.MIB, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_expansion(content.source, content.size, sum(g.total_byte_size for g in groups))
        if request.in_memory:
            limits.check_table(content.source, file.metadata.num_rows, len(file.schema_arrow))
        batches = file.iter_batches(request.part_rows, use_threads=False)
        yield from _with_schema(batches, file.schema_arrow)


def _arrow_parts(content: Content) -> Iterator[pa.Table]:
    with content.open_seekable() as file:
        if content.head.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            _require_end(file)
            batches = reader = pa.ipc.open_stream(file)
        size = 0
        for part in _with_schema(batches, reader.schema):
            size += part.nbytes
            limits.check_expansion(content.source, content.size, size)
            part.validate(full=True)  # pyarrow trusts the offsets that it reads.
            yield part


def _require_end(file: IO[bytes]) -> None:
    """A stream that is cut between two batches would be read without complaint."""
    file.seek(-len(_END_OF_STREAM), os.SEEK_END)
    if file.read() != _END_OF_STREAM:
        raise pa.ArrowInvalid("it has no end mark")
    file.seek(0)


def _with_schema(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.Table]:
    """Ends with an empty part, so that a file without rows has one too."""
    for batch in batches:
        yield pa.Table.from_batches([batch], schema)
    yield pa.Table.from_batches([], schema)


@contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(
            f"{source} is a Parquet or Arrow file that is truncated or damaged "
            f"({' '.join(str(error).split())}). Export or download it again."
        ) from error


def _values(column: pa.ChunkedArray) -> list[object]:
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        # Python has no nanoseconds, and pyarrow would import pandas to hold them.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return list(widened(column).to_pylist())
