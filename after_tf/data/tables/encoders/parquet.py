"""Parquet."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

from after_tf.data.tables.encoders.output import Output, Rows
from after_tf.data.tables.table import ABSENT
from after_tf.data.tables.values import plain_text

if TYPE_CHECKING:
    import pyarrow as pa

_ROW_GROUP_ROWS = 16_384
_DOES_NOT_FIT = (ValueError, TypeError, OverflowError, NotImplementedError)


def write_parquet(file: IO[bytes], output: Output, rows: Rows) -> None:
    """A column has its type in the input, or else one that holds all its values, or else text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrow = None if output.like is None else output.like.arrow
    given = pa.schema([]) if arrow is None else arrow.schema
    declared = [*given.types, *[None] * (len(output.columns) - len(given))]
    # The schema comes first but depends on the last row, so the rows wait on disk.
    with tempfile.TemporaryFile() as waiting:
        starts, types = [], [[kind or pa.null()] for kind in declared]
        remaining = iter(rows)
        while group := list(islice(remaining, _ROW_GROUP_ROWS)):
            arrays = list(map(_array, zip(*group, strict=True), declared))
            batch = pa.record_batch(arrays, list(output.columns))
            starts.append(waiting.tell())
            with pa.ipc.new_stream(waiting, batch.schema) as stream:
                stream.write_batch(batch)
            for seen, array in zip(types, arrays, strict=True):
                seen.append(array.type)

        def groups() -> Iterator[pa.RecordBatch]:
            for start in starts:
                waiting.seek(start)
                yield pa.ipc.open_stream(waiting).read_next_batch()

        fields = [
            pa.field(name, _common_type(seen, (group[position] for group in groups())))
            for position, (name, seen) in enumerate(zip(output.columns, types, strict=True))
        ]
        schema = pa.schema(fields, given.metadata)
        with pq.ParquetWriter(file, schema) as writer:
            for batch in groups():
                arrays = list(map(_converted, batch.columns, schema.types))
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _array(cells: Sequence[Any], declared: "pa.DataType | None") -> "pa.Array":
    import pyarrow as pa
    import pyarrow.parquet as pq

    values = [None if value is ABSENT else value for value in cells]
    kinds = set(map(type, values)) - {type(None)}
    # pyarrow would make a number of a truth value, and a date of a time.
    if declared or len(kinds) < 2 or kinds == {int, float}:
        try:
            array = pa.array(values, declared)
            pq.ParquetWriter(pa.MockOutputStream(), pa.schema([("x", array.type)])).close()
            return array  # Unless Parquet lacks the type, as it does that of `{}`.
        except _DOES_NOT_FIT:
            pass
    return _texts(values)


def _common_type(types: list["pa.DataType"], arrays: Iterator["pa.Array"]) -> "pa.DataType":
    import pyarrow as pa

    if len(kinds := [kind for kind in dict.fromkeys(types) if kind != pa.null()]) < 2:
        return kinds[0] if kinds else pa.string()
    try:
        schemas = [pa.schema([("x", kind)]) for kind in kinds]
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        for array in arrays:
            _converted(array, common)
    except _DOES_NOT_FIT:
        return pa.string()
    return common


def _converted(array: "pa.Array", kind: "pa.DataType") -> "pa.Array":
    import pyarrow as pa

    if array.type == kind:
        return array
    return _texts(array.to_pylist()) if kind == pa.string() else pa.array(array.to_pylist(), kind)


def _texts(values: list[Any]) -> "pa.Array":
    import pyarrow as pa

    return pa.array([None if value is None else plain_text(value) for value in values], pa.string())
