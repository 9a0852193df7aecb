"""Paths that may be in a Cloud Storage bucket. The work itself is always done on local files."""

import contextlib
import contextvars
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from etils import epath

from after_tf.config.option import PathLike
from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow
from after_tf.storage import disk
from after_tf.storage.bucket_path import BucketPath

_download = contextvars.ContextVar[Callable[[str], Path] | None]("download", default=None)


def is_remote(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def check_scheme(path: PathLike) -> None:
    if is_remote(path) and not os.fspath(path).startswith("gs://"):
        raise InputError(f"{path} is neither a local path nor a gs:// one.")


def locate(path: PathLike) -> epath.Path:
    check_scheme(path)
    if not is_remote(path):
        return epath.Path(Path(path).expanduser())
    import_tensorflow()  # epath would import it for tf.io.gfile, noise and all.
    return BucketPath(path)


def files_in(folder: epath.Path) -> list[str]:
    """Every file at any depth, relative to the folder, in order."""
    found = []
    for entry in folder.iterdir():
        if entry.is_dir():
            found += [f"{entry.name}/{name}" for name in files_in(entry)]
        else:
            found.append(entry.name)
    return sorted(found)


def copy_file(source: PathLike, target: PathLike) -> None:
    locate(target).parent.mkdir(parents=True, exist_ok=True)
    with locate(source).open("rb") as reader, locate(target).open("wb") as writer:
        shutil.copyfileobj(reader, writer, 2**24)


def copy_folder(source: PathLike, target: PathLike) -> None:
    for name in files_in(locate(source)):
        copy_file(locate(source) / name, locate(target) / name)


def fetch(path: PathLike) -> Path:
    """The file or folder itself if it is local, or else a copy that ends with `downloads`."""
    if not is_remote(path):
        return Path(path).expanduser()
    if (download := _download.get()) is None:
        raise RuntimeError(f"Read {path} inside `with {__name__}.downloads():`.")
    return download(os.fspath(path))


@contextlib.contextmanager
def downloads() -> Iterator[None]:
    """Keeps what `fetch` downloads until the outermost such block ends. Also a decorator."""
    if _download.get():
        yield
        return

    @functools.cache
    def download(uri: str) -> Path:
        source = locate(uri)
        if not source.exists():
            raise InputError(f"{uri} does not exist.")
        copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), source.name)
        (copy_folder if source.is_dir() else copy_file)(source, copy)
        return copy

    with contextlib.ExitStack() as cleanup:
        cleanup.callback(_download.reset, _download.set(download))
        yield


@contextlib.contextmanager
def writing(folder: epath.Path) -> Iterator[Path]:
    """Yields a local folder, whose files are safely in `folder` once the block has ended."""
    if is_remote(folder):
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
            copy_folder(scratch, folder)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        yield Path(folder)
        disk.flush(Path(folder))


def write_text(path: epath.Path, text: str) -> None:
    """Replaces a file in one step, as a bucket does of itself."""
    if is_remote(path):
        path.write_bytes(text.encode())
    else:
        with disk.staged(Path(path)) as partial:
            partial.write_text(text, encoding="utf-8")


def write_json(path: epath.Path, value: Any) -> None:
    write_text(path, disk.json_text(value))


def read_json(path: epath.Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it or delete it.") from error
