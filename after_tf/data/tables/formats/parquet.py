"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.data.tables.formats.arrow import from_arrow
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Layout, Table
from after_tf.errors import InputError

_BATCH_ROWS = 128


def read_parquet(content: Content, request: Request, rows: int | None) -> Iterator[Table]:
    """Streams the rows a batch at a time."""
    with _open(content) as file:
        names, metadata = file.schema_arrow.names, file.metadata
        unpacked = sum(
            metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)
        )
    limits.check_expansion(content.source, content.size, unpacked)
    limits.check(content.source, len(names), limits.COLUMNS, "columns")
    if not names:
        raise InputError(f"{content.source} has no columns. Export the table again.")
    if request.in_memory:
        limits.check(content.source, metadata.num_rows, limits.TABLE_ROWS, "rows")
        limits.check(content.source, metadata.num_rows * len(names), limits.TABLE_CELLS, "cells")
    return _tables(content, request, rows)


@contextmanager
def _open(content: Content) -> Iterator[pq.ParquetFile]:
    with content.open_seekable() as file:
        try:
            yield pq.ParquetFile(file, buffer_size=limits.MIB, pre_buffer=False)
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            reason = " ".join(str(error).split())
            raise InputError(
                f"{content.source} is a Parquet file that is truncated or damaged ({reason}). "
                "Export or download it again."
            ) from error


def _tables(content: Content, request: Request, rows: int | None) -> Iterator[Table]:
    number = size = 0
    with _open(content) as file:
        batches = []
        for batch in file.iter_batches(rows or _BATCH_ROWS, use_threads=False):
            # Dictionary encoding hides the size of repeated values from the metadata.
            size += batch.nbytes
            if request.in_memory:
                limits.check(content.source, size, limits.TABLE_BYTES, "bytes when unpacked")
                batches.append(batch)
            else:
                yield _table(pa.Table.from_batches([batch], file.schema_arrow), content, number)
                number += len(batch)
        if not number:
            yield _table(pa.Table.from_batches(batches, file.schema_arrow), content, 0)


def _table(data: pa.Table, content: Content, above: int) -> Table:
    numbers = range(above + 1, above + len(data) + 1)
    table = from_arrow(data, content.source, Layout("parquet"), numbers)
    for number, *cells in zip(numbers, *table.cells, strict=True):
        limits.check_cells(content.source, number, cells)
    return table
