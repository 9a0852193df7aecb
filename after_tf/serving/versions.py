"""The folder of numbered versions that TF Serving watches.

The server loads the highest number as soon as it appears, even if it is half copied. So a version
is put together under another name and renamed; in a bucket, which has no such rename,
`saved_model.pb` is uploaded last.
"""

import contextlib
import dataclasses
import functools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from etils import epath

from after_tf.config.option import PathLike
from after_tf.errors import InputError
from after_tf.serving import release
from after_tf.storage import disk, locations

_GRAPH = "saved_model.pb"


@dataclasses.dataclass(frozen=True)
class Version:
    number: int
    path: epath.Path

    @functools.cached_property
    def record(self) -> dict[str, Any] | None:
        """Its version.json, which a folder that was put there by other means lacks."""
        path = self.path / release.RECORD
        if not path.exists():
            return None
        record = locations.read_json(path)
        disk.require_format(path, record["format_version"], release.FORMAT_VERSION)
        return record


class ServingFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = locations.locate(path)
        self._remote = locations.is_remote(path)

    def versions(self) -> list[Version]:
        """The whole ones, oldest first. The last is the one served."""
        return [version for version in self._numbered() if (version.path / _GRAPH).exists()]

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for any other writer on this file system. A bucket cannot be locked."""
        if self._remote:
            yield
            return
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {self.path} as serving_dir: {error.strerror}.") from error
        with filelock.FileLock(Path(self.path, ".lock")):
            for leftover in Path(self.path).glob(f"{disk.PARTIAL_PREFIX}*"):
                disk.remove(leftover)
            yield

    def next_number(self) -> int:
        return max((version.number for version in self._numbered()), default=0) + 1

    @contextlib.contextmanager
    def adding(self, number: int) -> Iterator[Path]:
        """Yields the local path of a folder to make, which then becomes that version.

        The caller holds `locked`.
        """
        if not self._remote:
            with disk.staged(Path(self.path, str(number))) as partial:
                yield partial
                self._write_models_config()
            return
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, "version")
            self._write_models_config()
            locations.copy_folder(Path(scratch, "version"), self.path / str(number), last=_GRAPH)

    def remove(self, version: Version) -> None:
        """First makes it no version, so that a crash does not leave half of one."""
        (version.path / _GRAPH).unlink()
        version.path.rmtree()

    def _numbered(self) -> list[Version]:
        entries = self.path.iterdir() if self.path.is_dir() else ()
        found = (Version(int(e.name), e) for e in entries if re.fullmatch("[0-9]+", e.name))
        return sorted(found, key=lambda version: version.number)

    def _write_models_config(self) -> None:
        """One that is there already may have been edited, and is left alone."""
        from google.protobuf import text_format
        from tensorflow_serving.config import model_server_config_pb2

        if (path := self.path / "models.config").exists():
            return
        base = self.path if self._remote else Path(self.path).resolve()
        config = model_server_config_pb2.ModelServerConfig()
        config.model_config_list.config.add(
            name=base.name, base_path=str(base), model_platform="tensorflow"
        )
        locations.write_text(path, text_format.MessageToString(config))
