"""The pipeline's root: artifacts by the key of what made them, and a record of every run.

artifacts/<step>/<key>/     an artifact, which counts once its artifact.json is there
artifacts/accepted.json     the statistics of the data whose drift was last accepted
history/<run>/<step>.json   what became of each step of a run
"""

import contextlib
import dataclasses
import datetime
import os
import re
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import filelock
from etils import epath

from after_tf.errors import InputError, LockedError
from after_tf.storage import digests, disk, locations

FORMAT_VERSION = 3
KEY_LENGTH = 16
_RECORD = "artifact.json"
_ACCEPTED = "artifacts/accepted.json"

Record = TypeVar("Record", "Execution", "ArtifactRecord")


@dataclasses.dataclass(frozen=True)
class Execution:
    """One step of one run. `running` is also what a killed step is left as.

    Attributes:
        artifact: Its folder, relative to the root.
    """

    step: str
    position: int
    status: Literal["running", "done", "cached", "refused", "failed"]
    started: str
    seconds: float = 0.0
    artifact: str | None = None
    message: str = ""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ArtifactRecord:
    """What made an artifact. `inputs` has its inputs' digests, and `files` its own files' sizes."""

    type: str
    step: str
    parameters: Mapping[str, Any]
    inputs: Mapping[str, str]
    code: Mapping[str, str]
    run: str
    created: str = ""
    input_artifacts: Mapping[str, str | None]
    files: Mapping[str, int] = dataclasses.field(default_factory=dict)


class Store:
    def __init__(self, root: str) -> None:
        self.root = locations.locate(root)
        self._local = Path(self.root)
        if locations.is_remote(root):  # A bucket has no locks, so they hold on this machine only.
            name = f"after-tf-{os.getuid()}-{digests.of_value(root)[:KEY_LENGTH]}"
            self._local = Path(tempfile.gettempdir(), name)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self._local.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self._local / ".pipeline.lock")
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise LockedError(f"Another run of the pipeline holds {self.root}.") from None
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"Cannot use {self.root} as root: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder, always the same one, so that killed runs do not leave more and more."""
        folder = self._local / ".pipeline-scratch"
        disk.remove(folder)
        folder.mkdir(mode=0o700, parents=True)
        try:
            yield folder
        finally:
            disk.remove(folder)

    def record(self, artifact: str) -> ArtifactRecord | None:
        """None unless the artifact was finished."""
        return _read(ArtifactRecord, self.root / artifact / _RECORD)

    def is_whole(self, artifact: str) -> bool:
        """Whether it was finished, and no file of it has been lost or cut since."""
        record, folder = self.record(artifact), self.root / artifact
        return record is not None and all(
            (folder / name).exists() and (folder / name).stat().length == size
            for name, size in record.files.items()
        )

    def commit(self, artifact: str, record: ArtifactRecord) -> None:
        folder = self.root / artifact
        sizes = {
            name: (folder / name).stat().length
            for name in locations.files_in(folder)
            if not any(part.startswith(".") for part in name.split("/"))
        }
        _write(folder / _RECORD, dataclasses.replace(record, files=sizes))

    def discard(self, artifact: str) -> None:
        """First makes it unfinished, so that a crash does not leave half of a finished one."""
        folder = self.root / artifact
        (folder / _RECORD).unlink(missing_ok=True)
        folder.rmtree(missing_ok=True)

    def artifacts(self) -> list[str]:
        """Finished or not."""
        return [
            f"artifacts/{step}/{key}"
            for step in self._entries("artifacts")
            for key in self._entries(f"artifacts/{step}")
            if re.fullmatch(f"[0-9a-f]{{{KEY_LENGTH}}}", key)
        ]

    def accept(self, statistics: str, served: int | None) -> None:
        locations.write_json(self.root / _ACCEPTED, {"served": served, "statistics": statistics})

    def accepted(self, served: int | None) -> str | None:
        """The statistics of data whose drift was accepted while that version was served."""
        path = self.root / _ACCEPTED
        note = locations.read_json(path) if path.exists() else {}
        return note["statistics"] if note and note["served"] == served else None

    def log(self, run_id: str, execution: Execution) -> None:
        _write(self.root / "history" / run_id / f"{execution.step}.json", execution)

    def executions(self, run_id: str) -> list[Execution]:
        """In the order that they began."""
        folder = f"history/{run_id}"
        found = (_read(Execution, self.root / folder / name) for name in self._entries(folder))
        return sorted(filter(None, found), key=lambda execution: execution.position)

    def runs(self) -> dict[str, list[Execution]]:
        """Oldest first."""
        runs = {
            name: steps for name in self._entries("history") if (steps := self.executions(name))
        }
        return dict(sorted(runs.items(), key=lambda run: run[1][0].started))

    def _entries(self, name: str) -> list[str]:
        folder = self.root / name
        entries = folder.iterdir() if folder.is_dir() else ()
        return sorted(entry.name for entry in entries if not entry.name.startswith("."))


def _write(path: epath.Path, record: Execution | ArtifactRecord) -> None:
    locations.write_json(path, {"format_version": FORMAT_VERSION, **vars(record)})


def _read(kind: type[Record], path: epath.Path) -> Record | None:
    """A record that is damaged counts as never written, so that it stops no later night."""
    try:
        entries = locations.read_json(path) if path.exists() else {}
        version = int(entries.pop("format_version"))
    except (InputError, AttributeError, KeyError, TypeError):
        return None
    disk.require_format(path, version, FORMAT_VERSION)
    try:
        return kind(**entries)
    except TypeError:
        return None


def new_run_id() -> str:
    return f"{datetime.datetime.now(datetime.UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
