"""Arrow columns as text."""

from collections.abc import Sequence

import pyarrow as pa

from after_tf.data.tables.table import Layout, Table, unique_names
from after_tf.data.tables.values import plain_text


def from_arrow(data: pa.Table, source: str, layout: Layout, row_numbers: Sequence[int]) -> Table:
    """A table that keeps the Arrow columns beside their text."""
    cells = tuple(map(_texts, data.columns))
    names = unique_names(data.column_names)
    return Table(source, names, True, cells, row_numbers, layout=layout, arrow=data)


def _texts(column: pa.ChunkedArray) -> list[str]:
    if pa.types.is_float32(column.type):
        # By way of text, or 0.1 would be widened to 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        # Python has no nanoseconds, and pyarrow would import pandas to hold them.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return [plain_text(value) for value in column.to_pylist()]
