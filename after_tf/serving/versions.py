"""Publishes exports as the numbered folders that TF Serving watches."""

import shutil
from pathlib import Path

import filelock

from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.runs import storage
from after_tf.serving.verification import verify_export


def publish(saved_model: Path, task: Task, serving_dir: Path) -> Path:
    """Copies and verifies an export, then renames it to the next number.

    The server loads the highest number as soon as it appears, even if it is half copied.
    """
    if serving_dir.resolve().is_relative_to(saved_model.resolve()):
        raise InputError(f"--serving_dir cannot be inside {saved_model}.")
    try:
        serving_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {serving_dir} as --serving_dir: {error.strerror}.") from error
    with filelock.FileLock(serving_dir / ".lock"):
        numbers = [int(p.name) for p in serving_dir.iterdir() if p.name.isdecimal()]
        version = serving_dir / str(max(numbers, default=0) + 1)
        with storage.staged(version) as partial:
            shutil.copytree(saved_model, partial)
            verify_export(partial, task)
    return version
