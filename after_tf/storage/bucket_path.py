"""A gs:// path that fails as a local one does.

epath hands gs:// to tf.io.gfile, which raises TensorFlow's own errors, and whose `isdir` answers
False to any failure. An outage would then look like a serving folder with nothing in it to beat.
"""

import contextlib
import errno
import os
from collections.abc import Iterator
from typing import Any, Self

from etils.epath import gpath, stat_utils


class BucketPath(gpath.PosixGPath):
    def exists(self) -> bool:
        with self._os_errors():
            return super().exists()

    def is_dir(self) -> bool:
        try:
            return self.stat().is_directory
        except FileNotFoundError:
            return False

    def stat(self) -> stat_utils.StatResult:
        with self._os_errors():
            return super().stat()

    def iterdir(self) -> Iterator[Self]:
        with self._os_errors():
            return iter(list(super().iterdir()))

    def mkdir(self, mode: int | None = None, parents: bool = False, exist_ok: bool = False) -> None:
        """A bucket needs no folders, and gfile would leave an empty object for each."""

    def unlink(self, missing_ok: bool = False) -> None:
        with self._os_errors():
            super().unlink(missing_ok)

    def rmtree(self, missing_ok: bool = False) -> None:
        with self._os_errors():
            super().rmtree(missing_ok)

    @contextlib.contextmanager
    def open(self, mode: str = "r", **options: Any) -> Iterator[Any]:
        with self._os_errors(), super().open(mode, **options) as file:
            yield file

    @contextlib.contextmanager
    def _os_errors(self) -> Iterator[None]:
        import tensorflow as tf

        try:
            yield
        except (tf.errors.NotFoundError, FileNotFoundError) as error:
            if getattr(error, "filename", None):  # Another file's, from within `open`.
                raise
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self)) from error
        except tf.errors.OpError as error:
            raise OSError(errno.EIO, " ".join(error.message.split()), str(self)) from error
