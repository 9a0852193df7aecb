"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from after_tf.data.tables import limits
from after_tf.data.tables.content import Content
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Row, RowStream, unique_names
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError

_BATCH_ROWS = 128


def read_parquet(content: Content, request: Request) -> RowStream:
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
    return RowStream(unique_names(names), True, (), metadata.num_rows, _rows(content, request))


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


def _rows(content: Content, request: Request) -> Iterator[Row]:
    number = size = 0
    with _open(content) as file:
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            # Dictionary encoding hides the size of repeated values from the metadata.
            size += batch.nbytes
            if request.in_memory:
                limits.check(content.source, size, limits.TABLE_BYTES, "bytes when unpacked")
            for row in zip(*map(_texts, batch.columns), strict=True):
                number += 1
                cells = list(row)
                limits.check_cells(content.source, number, cells)
                yield number, cells


def _texts(column: pa.Array) -> list[str]:
    if pa.types.is_float32(column.type):
        # By way of text, or 0.1 would be widened to 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        # Python has no nanoseconds, and pyarrow would import pandas to hold them.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return [plain_text(value) for value in column.to_pylist()]
