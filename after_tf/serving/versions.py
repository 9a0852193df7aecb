"""The folder of numbered versions that TF Serving watches.

The server loads the highest number as soon as it appears, even if it is half copied. So a version
is put together under another name and renamed; in a bucket, which has no such rename,
`saved_model.pb` is uploaded last, and what a killed upload leaves has to be cleared.
"""

import contextlib
import dataclasses
import functools
import re
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from etils import epath

from after_tf.config.option import PathLike
from after_tf.errors import InputError, LockedError
from after_tf.serving import release
from after_tf.storage import disk, locations

_GRAPH = "saved_model.pb"
_OTHER_PARTS = {"assets", release.EXTRAS, "fingerprint.pb", "variables"}
_PRIVATE = "private"
_CLEARED = ".cleared"


@dataclasses.dataclass(frozen=True)
class Version:
    number: int
    path: epath.Path

    @functools.cached_property
    def shipped(self) -> dict[str, Any] | None:
        """Its version.json, which a folder that was put there by other means lacks."""
        path = self.path / release.RECORD
        if not path.exists():
            return None
        record = locations.read_json(path)
        disk.require_format(path, record["format_version"], release.FORMAT_VERSION)
        return record

    @functools.cached_property
    def record(self) -> dict[str, Any] | None:
        """All that is known of it. None also if it has been parted from its private folder."""
        path = self.private / Path(release.RECORD).name
        if self.shipped is None or not path.exists():
            return None
        return locations.read_json(path) | self.shipped

    @property
    def training_hashes(self) -> epath.Path:
        return self.private / Path(release.TRAINING_HASHES).name

    @property
    def private(self) -> epath.Path:
        """Versions of formats 1 and 2 hold everything themselves."""
        if name := (self.shipped or {}).get("private"):
            return self.path.parent / _PRIVATE / Path(name).name
        return self.path / release.EXTRAS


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
        """Never that of a cleared upload, which a running server may have given up on."""
        names = (entry.name for entry in _entries(self.path / _PRIVATE))
        cleared = [int(Path(name).stem) for name in names if name.endswith(_CLEARED)]
        return max([0, *cleared, *(version.number for version in self._numbered())]) + 1

    @contextlib.contextmanager
    def adding(self, number: int) -> Iterator[Path]:
        """Yields a local path for `release.assemble`. The folder then becomes that version.

        The caller holds `locked`.
        """
        if not self._remote:
            with disk.staged(Path(self.path, str(number))) as partial:
                yield partial
                self._prepare(partial, number)
            return
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, "version")
            self._prepare(Path(scratch, "version"), number)
            self._upload(Path(scratch, "version"), self.path / str(number))

    def clear_killed_uploads(self) -> None:
        """A new server would take the highest of them for a version, fail to load it, and exit."""
        for version in self._numbered() if self._remote else ():
            # A folder with anything else in it is whole, or is someone's data.
            names = {entry.name for entry in _entries(version.path)}
            if version.path.is_dir() and names <= _OTHER_PARTS:
                locations.write_text(self.path / _PRIVATE / f"{version.number}{_CLEARED}", "")
                version.path.rmtree()

    def remove(self, version: Version) -> None:
        """First makes it no version, so that a crash does not leave half of one."""
        private = version.private
        (version.path / _GRAPH).unlink()
        version.path.rmtree()
        # A version that was copied by hand to another number shares it.
        if private.exists() and all(other.private != private for other in self.versions()):
            private.rmtree()

    def _prepare(self, partial: Path, number: int) -> None:
        """Writes what must be in place before the version is."""
        name = f"{number}-{secrets.token_hex(4)}"
        with locations.writing(self.path / _PRIVATE / name) as private:
            release.set_apart(partial, private, name)
        self._write_models_config()

    def _upload(self, folder: Path, target: epath.Path) -> None:
        names = [name for name in locations.files_in(locations.locate(folder)) if name != _GRAPH]
        try:
            for name in names:
                locations.copy_file(folder / name, target / name)
            # Nothing tells an upload that is under way from one that was killed.
            if not all((target / name).exists() for name in names):
                raise LockedError(
                    f"Another process cleared {target} as it was uploaded. Run again."
                )
            locations.copy_file(folder / _GRAPH, target / _GRAPH)
        except BaseException:
            with contextlib.suppress(OSError):
                self.clear_killed_uploads()
            raise

    def _numbered(self) -> list[Version]:
        entries = _entries(self.path)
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


def _entries(folder: epath.Path) -> list[epath.Path]:
    return list(folder.iterdir()) if folder.is_dir() else []
