"""A file's bytes, gzipped or not."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from after_tf.data.tables import limits
from after_tf.data.tables.request import Request
from after_tf.errors import InputError

_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Content:
    """A file that can be read any number of times. `size` and `head` are of the unpacked bytes."""

    source: str
    gzipped: bool
    size: int
    head: bytes

    def open(self) -> IO[bytes]:
        path = Path(self.source).expanduser()
        return cast(IO[bytes], gzip.open(path)) if self.gzipped else path.open("rb")

    def blocks(self, size: int = limits.MIB) -> Iterator[bytes]:
        with self.open() as file:
            while block := file.read(size):
                yield block

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """For formats with an index at the end. Each backward seek in gzip would start over."""
        with self.open() as file:
            if not self.gzipped:
                yield file
                return
            with tempfile.TemporaryFile() as unpacked:
                shutil.copyfileobj(file, unpacked)
                unpacked.seek(0)
                yield unpacked


def inspect_content(request: Request) -> Content:
    """Checks that the file exists, is complete if gzipped, and is within the size limits."""
    source = request.source
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{source} is a pipe or device, which cannot be read twice. Give a file.")
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    gzipped = head.startswith(b"\x1f\x8b")
    if gzipped:
        head, size = _unpack(request, path)
    _check_size(request, size)
    return Content(source, gzipped, size, head)


def _unpack(request: Request, path: Path) -> tuple[bytes, int]:
    try:
        with path.open("rb") as packed, gzip.open(packed) as file:
            head = file.read(_HEAD_BYTES)
            size = len(head)
            while block := file.read(limits.MIB):
                size += len(block)
                limits.check_expansion(request.source, packed.tell(), size)
                _check_size(request, size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{request.source} is a gzip file that is truncated or damaged ({error}). "
            "Download or compress it again."
        ) from error
    return head, size


def _check_size(request: Request, size: int) -> None:
    if request.in_memory:
        limits.check(request.source, size, limits.TABLE_BYTES, "bytes")
