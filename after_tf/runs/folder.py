"""The run folder's layout, and the rule that one folder holds one run."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from after_tf.data.task import Task
from after_tf.errors import InputError, LockedError
from after_tf.runs import storage

FORMAT_VERSION = 3
# The settings that earlier formats lack, at the values that their runs were trained with.
LATER_SETTINGS = {
    "auxiliary_ratio": 1.0,
    "crop_auxiliary": False,
    "lora_rank": None,
    "pair_auxiliary": False,
    "separate_domains": False,
    "domain_ramp": False,
    "reinit_layers": 0,
    "average_weights": False,
    "shared_dropout": False,
    "lowercase": False,
}
_LOCK = ".lock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.json"
        self.metrics = path / "metrics.json"  # Written last: it marks a finished run.
        self.checks = path / "checks.json"
        self.report = path / "report.html"
        self.training_hashes = path / "training_hashes.npy"
        self.evaluations = path / "evaluations"
        self.history = path / "history.jsonl"
        self.tensorboard = path / "tensorboard"
        self.predictions = path / "predictions"
        self.checkpoints = path / "checkpoints"
        self.model = path / "model.keras"
        self.saved_model = path / "saved_model"

    def read_config(self) -> dict[str, Any]:
        try:
            config = storage.read_json(self.config)
            version = int(config["format_version"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path} is not a run folder: it has no config.json written by train."
            ) from error
        storage.require_format(self.path, version, FORMAT_VERSION)
        return config | {key: config.get(key, value) for key, value in LATER_SETTINGS.items()}

    def read_task(self) -> Task:
        config = self.read_config()
        return Task.from_json({f.name: config[_key(f.name)] for f in dataclasses.fields(Task)})

    def drop_checkpoint_weights(self) -> None:
        """Frees the space that a finished run no longer needs."""
        for path in self.checkpoints.glob("*"):
            if path.suffix != ".json":
                storage.remove(path)

    @contextlib.contextmanager
    def claim(self, identity: Mapping[str, Any]) -> Iterator[None]:
        """Locks the folder, which must be empty or hold the run that has this `identity`."""
        self._refuse_another_run(identity)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / _LOCK)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise LockedError(f"Another process is training in {self.path}.") from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path} ({error.strerror}). Choose another --output_dir."
            ) from error
        try:
            self._refuse_another_run(identity)
            yield
        finally:
            lock.release()

    def _refuse_another_run(self, identity: Mapping[str, Any]) -> None:
        if self.config.exists():
            stored = self.read_config()
            changes = [
                _describe_change(key, stored.get(key), value)
                for key, value in identity.items()
                if stored.get(key) != value
            ]
            if changes:
                raise InputError(
                    f"{self.path} holds another run ({'; '.join(changes)}) and was left as it is. "
                    "Choose another --output_dir, or leave that flag out."
                )
        elif self.path.is_dir() and any(
            entry.name != _LOCK and not entry.name.startswith(storage.PARTIAL_PREFIX)
            for entry in self.path.iterdir()
        ):
            raise InputError(
                f"{self.path} holds other files and was left as it is. Give --output_dir a new or "
                "empty folder."
            )


def task_entries(task: Task) -> dict[str, Any]:
    """A task as config.json records it."""
    entries = dataclasses.asdict(task).items()
    return {_key(k): list(v) if isinstance(v, tuple) else v for k, v in entries}


def _key(field: str) -> str:
    return "task" if field == "name" else field


def _describe_change(key: str, stored: Any, wanted: Any) -> str:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        parts = sorted(part for part in stored | wanted if stored.get(part) != wanted.get(part))
        return f"its {' and '.join(parts)} data differ"
    return f"its {key} is {stored}, not {wanted}"
