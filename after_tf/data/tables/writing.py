"""Writing a table, whole or not at all."""

import gzip
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from after_tf.data.tables.encoders import ENCODERS, Value
from after_tf.data.tables.request import extension
from after_tf.errors import InputError


def write_table(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Sequence[Value]]
) -> int:
    """Streams rows to a file in the format of its extension, and returns how many there were.

    The extension is csv, tsv, jsonl, json, parquet or xlsx, with or without `.gz`. The file
    appears only once it is complete, so it may be the file that `rows` is being read from.
    """
    name = os.fspath(path)
    encode = ENCODERS[require_format(name)]
    if not columns or len(set(columns)) < len(columns):
        raise InputError(f"{name} needs columns with different names, not {list(columns)}.")
    count = 0

    def checked() -> Iterator[list[Value]]:
        nonlocal count
        for count, row in enumerate(rows, 1):
            if len(row) != len(columns):
                raise ValueError(f"Row {count} has {len(row)} cells for {len(columns)} columns.")
            yield [value if type(value) is str else _native(value) for value in row]

    with _replacing(name) as file:
        if not name.lower().endswith(".gz"):
            encode(file, columns, checked(), name)
        else:
            # A workbook is written with seeks, which a gzip stream does not allow.
            with tempfile.TemporaryFile(dir=Path(file.name).parent) as plain:
                encode(plain, columns, checked(), name)
                plain.seek(0)
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    shutil.copyfileobj(plain, cast(IO[bytes], packed))
    return count


def require_format(path: str | os.PathLike[str]) -> str:
    if (found := extension(os.fspath(path))) not in ENCODERS:
        raise InputError(
            f"{path} has no extension that names a format. End it with "
            f"{', '.join('.' + known for known in ENCODERS)}, and add .gz to compress it."
        )
    return found


def _native(value: Value) -> Value:
    """NumPy scalars as Python's, and a float32 without the digits that widening would add."""
    if not hasattr(value, "item"):
        return value
    item = value.item()
    return float(str(value)) if isinstance(item, float) else item


@contextmanager
def _replacing(name: str) -> Iterator[IO[bytes]]:
    target = Path(name).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{name} is a folder or a device. Give the path of a file to write.")
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("xb")
    except OSError as error:
        raise InputError(
            f"{name} cannot be written ({error.strerror}). Choose another folder."
        ) from error
    try:
        with file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
