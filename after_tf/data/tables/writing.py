"""Writing a table, whole or not at all."""

import gzip
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, cast

from after_tf.data.tables.authorship import Authorship, sign
from after_tf.data.tables.encoders import ENCODERS
from after_tf.data.tables.encoders.output import Output
from after_tf.data.tables.request import extension
from after_tf.data.tables.table import Table
from after_tf.data.tables.values import widened
from after_tf.errors import InputError


def write_table(
    path: str | os.PathLike[str],
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    like: Table | None = None,
    formula_guard: bool = True,
    command: str | None = None,
) -> int:
    """Streams rows to a file in the format of its extension, and returns how many there were.

    The extension is csv, tsv, jsonl, json, parquet or xlsx, with or without `.gz`. The file
    appears only once it is complete, so it may be the file that `rows` is being read from.

    Args:
        like: The table whose `given_rows` each row starts with. Its types and layout are kept.
        formula_guard: Whether CSV and TSV get an apostrophe before what looks like a formula.
        command: The writer's name, for `authorship_of`.
    """
    name = os.fspath(path)
    file_format = require_format(name)
    if not columns or len(set(columns)) < len(columns):
        raise InputError(f"{name} needs columns with different names, not {list(columns)}.")
    guarded = formula_guard and file_format in ("csv", "tsv")
    count = 0

    def checked() -> Iterator[list[Any]]:
        nonlocal count
        for count, row in enumerate(rows, 1):
            if len(row) != len(columns):
                raise ValueError(f"Row {count} has {len(row)} cells for {len(columns)} columns.")
            yield [_native(value) if hasattr(value, "item") else value for value in row]

    target = Path(name).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{name} is a folder or a device. Give the path of a file to write.")
    with _nameless_file(target, name) as file:
        ENCODERS[file_format](file, Output(name, columns, like, guarded), checked())
        file.seek(0)
        _publish(file, target, name.lower().endswith(".gz"), Authorship(command, guarded))
    return count


def given_rows(table: Table) -> Iterator[Sequence[Any]]:
    """A table's rows in the types that they came in, for `write_table`."""
    if table.arrow is None:
        return zip(*(table.originals or table.cells), strict=True)
    return zip(*(widened(column).to_pylist() for column in table.arrow.columns), strict=True)


def require_format(path: str | os.PathLike[str]) -> str:
    if (found := extension(os.fspath(path))) not in ENCODERS:
        raise InputError(
            f"{path} has no extension that names a format. End it with "
            f"{', '.join('.' + known for known in ENCODERS)}, and add .gz to compress it."
        )
    return found


def _native(value: Any) -> Any:
    """NumPy scalars as Python's, and a float32 without the digits that widening would add."""
    item = value.item()
    return float(str(value)) if isinstance(item, float) else item


def _nameless_file(target: Path, name: str) -> IO[bytes]:
    """Beside the target. However the process ends, nothing is left of it."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=target.parent)
    except OSError as error:
        raise InputError(
            f"{name} cannot be written ({error.strerror}). Choose another folder."
        ) from error


def _publish(content: IO[bytes], target: Path, compress: bool, authorship: Authorship) -> None:
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            if compress:
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    shutil.copyfileobj(content, cast(IO[bytes], packed))
            else:
                shutil.copyfileobj(content, file)
            file.flush()
            sign(partial, authorship)
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
