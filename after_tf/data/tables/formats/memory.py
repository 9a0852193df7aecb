"""Tables that a Python program already holds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from after_tf.data.tables.formats.arrow import from_arrow
from after_tf.data.tables.table import ABSENT, Layout, Table, list_columns
from after_tf.errors import InputError

_LAYOUT = Layout("memory")


def read_memory(data: Any) -> Table:
    """Reads a DataFrame, a Dataset, an Arrow table, a dict of lists, or a list of rows or texts."""
    source = f"The {type(data).__name__}"
    if hasattr(data, "with_format") and hasattr(data, "features"):  # Hugging Face's Dataset.
        if not hasattr(data, "__len__"):
            raise InputError(f"{source} is a stream. Give a Dataset, or a list of its rows.")
        metadata = data.features.arrow_schema.metadata
        data = data.with_format("arrow")[:].replace_schema_metadata(metadata)
    elif hasattr(data, "with_format") and isinstance(data, Mapping):
        raise InputError(f"{source} holds splits ({list_columns(list(data))}). Give one of them.")
    elif hasattr(data, "to_arrow"):  # Polars.
        data = data.to_arrow()
    if hasattr(data, "column_names") and hasattr(data, "schema"):
        return from_arrow(data, source, _LAYOUT, range(1, len(data) + 1))
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        return _from_columns(data.items(), source)
    rows = _as_list(data, source)
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _from_columns(((k, [row.get(k, ABSENT) for row in rows]) for k in keys), source)
    if rows and all(isinstance(row, list | tuple) for row in rows):
        if len(set(map(len, rows))) > 1:
            raise InputError(f"{source} has rows of different lengths. Give each the same cells.")
        table = _from_columns(enumerate(zip(*rows, strict=True)), source)
    else:
        table = _from_columns([(0, rows)], source)
    return replace(table, has_header=False)


def _from_columns(columns: Iterable[tuple[Any, Any]], source: str) -> Table:
    names, values = [], []
    for name, column in columns:
        names.append(str(name))
        values.append(_as_list(column, f"{source}'s column {name!r}"))
    if not names:
        raise InputError(f"{source} has no columns. Give it a column of texts.")
    if len(set(map(len, values))) > 1:
        raise InputError(
            f"{source} has columns of different lengths ({list_columns(names)}). "
            "Give each column one value for each row."
        )
    return Table.from_values(source, names, values, range(1, len(values[0]) + 1), layout=_LAYOUT)


def _as_list(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise InputError(f"{name} is not a list. Give a list with one value for each row.")
    items = list(map(_native, _native(values)))
    if hasattr(values, "isna"):  # pandas has several values that mean missing.
        pairs = zip(items, values.isna().tolist(), strict=True)
        return [None if is_missing else item for item, is_missing in pairs]
    return items


def _native(value: Any) -> Any:
    """NumPy's arrays and scalars as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value
