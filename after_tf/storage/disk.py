"""Writes that a crash leaves either whole or undone."""

import contextlib
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from after_tf.errors import InputError

PARTIAL_PREFIX = ".partial-"
RESTORE = "Restore it from a copy."


def local_path(path: str | os.PathLike[str]) -> Path:
    """Refuses a URL, which `Path` would quietly turn into a folder named after its scheme."""
    if "://" in os.fspath(path):
        raise InputError(f"{path} is not a local path. Mount the store, or copy to and from it.")
    return Path(path).expanduser()


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or a new folder, and then renames it to `path`."""
    partial = path.with_name(PARTIAL_PREFIX + path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(partial)
    try:
        yield partial
        flush(partial)
        partial.replace(path)
        _flush(path.parent)
    finally:
        remove(partial)


@contextlib.contextmanager
def plain_name(folder: Path) -> Iterator[str]:
    """Another name for `folder`. TensorFlow's loader takes `[`, `*` and `?` in a path as a glob."""
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch, "link")
        link.symlink_to(folder.resolve())
        yield str(link)


def write_json(path: Path, value: Any) -> None:
    with staged(path) as partial:
        partial.write_text(json_text(value), encoding="utf-8")


def json_text(value: Any) -> str:
    return (
        json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False, default=os.fspath) + "\n"
    )


def save_array(path: Path, array: np.ndarray) -> None:
    with staged(path) as partial, partial.open("wb") as file:
        write_array(file, array)


def write_array(file: BinaryIO, array: np.ndarray) -> None:
    """One .npy record. Given a real file, NumPy writes through C, and loses why a write failed."""
    np.lib.format.write_array(SimpleNamespace(write=file.write), array, allow_pickle=False)


@contextlib.contextmanager
def reading(path: Path, mend: str = RESTORE) -> Iterator[None]:
    """Names the file and the mend, if the block finds it absent, cut short or garbled."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. {mend}") from error
    except (ValueError, EOFError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged. {mend}") from error


def read_json(path: Path, mend: str = RESTORE) -> Any:
    with reading(path, mend):
        return json.loads(path.read_bytes())


def read_array(path: Path, mend: str = RESTORE) -> np.ndarray:
    with reading(path, mend):
        return np.load(path, allow_pickle=False)


def can_write(folder: Path) -> bool:
    """Into it or, if it is still to be made, into its parent."""
    return os.access(folder if folder.exists() else folder.parent, os.W_OK)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def require_format(path: object, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path} was written by a newer after_tf (format {found}; this release reads up to "
            f"{newest}). Upgrade after_tf."
        )


def flush(path: Path) -> None:
    """Puts a file, or a folder and all that it holds, on the disk."""
    for written in (*path.rglob("*"), path):
        _flush(written)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
