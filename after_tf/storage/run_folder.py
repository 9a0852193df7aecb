"""The run folder's layout, and the rule that one folder holds one run."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from after_tf.config.settings import NEUTRAL_ENTRIES
from after_tf.data.task import FITTED_FIELDS, Task
from after_tf.errors import InputError, LockedError
from after_tf.storage import disk

FORMAT_VERSION = 5
_LOCK = ".lock"
_SCORE_AGAIN = "Repeat the run's train command, which writes it again without training."
_TRAIN_ANEW = "Restore it from a copy, or train again into a new --output_dir."


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.json"
        self.metrics = path / "metrics.json"  # Written last: it marks a finished run.
        self.checks = path / "checks.json"
        self.report = path / "report.html"
        self.training_hashes = path / "training_hashes.npy"
        self.labelled_hashes = path / "labelled_hashes.npy"
        self.dev_hashes = path / "dev_hashes.npy"
        self.teacher_answers = path / "teacher_answers.npy"
        self.adaptation = path / "adaptation.json"  # Only in the folder of an adapted backbone.
        self.out_of_fold = path / "out_of_fold.npz"
        self.check_rows = path / "check_rows.json"
        self.training_rows = path / "training_rows.npz"
        self.evaluations = path / "evaluations"
        self.history = path / "history.jsonl"
        self.tensorboard = path / "tensorboard"
        self.predictions = path / "predictions"
        self.checkpoints = path / "checkpoints"
        self.model = path / "model.keras"
        self.saved_model = path / "saved_model"

    def read_config(self) -> dict[str, Any]:
        """A setting that did not exist when the folder was written has its neutral value."""
        try:
            config = disk.read_json(self.config, _TRAIN_ANEW)
            version = int(config["format_version"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            if isinstance(error, InputError) and (self.model.exists() or self.history.exists()):
                raise
            raise InputError(
                f"{self.path} is not a run folder: it has no config.json written by train. "
                "Give the --output_dir of a training."
            ) from error
        disk.require_format(self.path, version, FORMAT_VERSION)
        return NEUTRAL_ENTRIES | config

    def update_config(self, entries: Mapping[str, Any]) -> None:
        disk.write_json(self.config, disk.read_json(self.config) | entries)

    def read_task(self) -> Task:
        config, names = self.read_config(), (field.name for field in dataclasses.fields(Task))
        stored = (name for name in names if name in config or name not in FITTED_FIELDS)
        return Task.from_json({name: config[_key(name)] for name in stored})

    def read_history(self) -> list[dict[str, float]]:
        with disk.reading(self.history, _TRAIN_ANEW):
            return [json.loads(line) for line in self.history.read_bytes().splitlines()]

    def read_checks(self) -> list[dict[str, Any]]:
        return disk.read_json(self.checks, _TRAIN_ANEW)

    def read_out_of_fold(self) -> tuple[np.ndarray, np.ndarray]:
        """Some of the training rows, and the starting point's outputs for them."""
        with disk.reading(self.out_of_fold, _TRAIN_ANEW), self.out_of_fold.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            return stored["rows"], stored["outputs"]

    def read_metrics(self) -> dict[str, Any]:
        return disk.read_json(self.metrics, _SCORE_AGAIN)

    def has_results(self) -> bool:
        """Whether the run has been scored, and the files that other commands read are whole."""
        try:
            self.read_metrics(), self.read_training_hashes(), self.read_labelled_hashes()
        except InputError:
            return False
        return True

    def drop_checkpoint_weights(self) -> None:
        """Frees the space that a finished run no longer needs."""
        for path in self.checkpoints.glob("*"):
            if path.suffix != ".json":
                disk.remove(path)

    def read_training_hashes(self) -> np.ndarray:
        return disk.read_array(self.training_hashes, _SCORE_AGAIN)

    def read_dev_hashes(self) -> np.ndarray:
        return disk.read_array(self.dev_hashes, f"Delete {self.metrics.name}. {_SCORE_AGAIN}")

    def read_teacher_answers(self) -> np.ndarray:
        return disk.read_array(self.teacher_answers, "Delete it to have the teacher asked again.")

    def read_labelled_hashes(self) -> np.ndarray:
        """Of the rows of every split. Folders of format 3 and earlier know only `train`'s."""
        known = self.labelled_hashes if self.labelled_hashes.exists() else self.training_hashes
        return disk.read_array(known, _SCORE_AGAIN)

    def claim(self, identity: Mapping[str, Any]) -> contextlib.AbstractContextManager[None]:
        return claim_folder(
            self.path, identity, lambda: self.read_config() if self.config.exists() else None
        )


@contextlib.contextmanager
def claim_folder(
    path: Path, identity: Mapping[str, Any], stored: Callable[[], Mapping[str, Any] | None]
) -> Iterator[None]:
    """Locks a folder, which must be empty or hold the run whose `stored` identity is this one."""
    _refuse_another_run(path, identity, stored())
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / _LOCK)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise LockedError(f"Another process is training in {path}.") from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {path} ({error.strerror}). Choose another --output_dir."
        ) from error
    try:
        _refuse_another_run(path, identity, stored())
        yield
    finally:
        lock.release()


def _refuse_another_run(
    path: Path, identity: Mapping[str, Any], stored: Mapping[str, Any] | None
) -> None:
    if stored is not None:
        changes = [
            _describe_change(key, stored.get(key), value)
            for key, value in identity.items()
            if stored.get(key) != value
        ]
        if changes:
            raise InputError(
                f"{path} holds another run ({'; '.join(changes)}) and was left as it is. Choose "
                "another --output_dir."
            )
    elif path.is_dir() and any(
        entry.name != _LOCK and not entry.name.startswith(disk.PARTIAL_PREFIX)
        for entry in path.iterdir()
    ):
        raise InputError(
            f"{path} holds other files and was left as it is. Give --output_dir a new or empty "
            "folder."
        )


def dev_chose(config: Mapping[str, Any]) -> bool:
    """Whether dev's rows had a say in a run's answers, through its checkpoint, its thresholds or
    its teacher."""
    own = config["select_by"] != "last" or config["tune_thresholds"]
    return bool(own or config.get("teacher_met_dev"))


def task_entries(task: Task) -> dict[str, Any]:
    """A task as config.json records it, less what is a result of the run."""
    entries = ((k, v) for k, v in task.to_json().items() if k not in FITTED_FIELDS)
    return {_key(k): list(v) if isinstance(v, tuple) else v for k, v in entries}


def _key(field: str) -> str:
    return "task" if field == "name" else field


def _describe_change(key: str, stored: Any, wanted: Any) -> str:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        parts = sorted(part for part in stored | wanted if stored.get(part) != wanted.get(part))
        return f"its {' and '.join(parts)} data differ"
    return f"its {key} is {stored}, not {wanted}"
