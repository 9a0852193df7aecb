"""The finished run that --teacher names, as far as it can be known before TensorFlow starts."""

import dataclasses
import functools
from pathlib import Path

import numpy as np

from after_tf.config.option import PathLike
from after_tf.data.findings import list_values
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.run_data import RunData
from after_tf.data.task import Task, TaskData
from after_tf.data.text_hashes import unit_hashes
from after_tf.errors import InputError
from after_tf.storage import digests, disk
from after_tf.storage.run_folder import RunFolder, dev_chose


@dataclasses.dataclass(frozen=True, eq=False)
class Teacher:
    """A run whose answers another learns from.

    Attributes:
        places: Where each of the student's labels is among its own.
        trained_on, chosen_by: Hashes of the texts that it learnt from, and of its dev rows if they
            chose its checkpoint or its thresholds.
    """

    folder: RunFolder
    task: Task
    places: list[int]
    trained_on: np.ndarray
    chosen_by: np.ndarray

    @property
    def met(self) -> np.ndarray:
        return np.concatenate([self.trained_on, self.chosen_by])

    @property
    def thresholds(self) -> tuple[float, ...]:
        """In the order of the student's labels."""
        own = self.task.thresholds
        return own and tuple(own[place] for place in self.places)


def find_teacher(path: PathLike | None, data: TaskData) -> Teacher | None:
    """Refuses one that is unfinished, or that answers another question than `data` does."""
    if not path:
        return None
    folder = _finished(path)
    task = folder.read_task()
    if difference := _difference(task, data.task):
        raise InputError(
            f"The teacher {path} {difference}. Train a teacher on this data, and give its folder."
        )
    own = list(_by_key(task))
    places = [own.index(key) for key in _by_key(data.task)]
    trained_on = folder.read_training_hashes()
    return Teacher(folder, task, places, trained_on, _chosen_by(folder, data))


def teacher_fingerprint(path: PathLike) -> str:
    model = _finished(path).model
    return _digest(model.resolve(), model.stat().st_mtime_ns)


def _finished(path: PathLike) -> RunFolder:
    folder = RunFolder(disk.local_path(path))
    folder.read_config()
    if not (folder.metrics.exists() and folder.model.exists()):
        raise InputError(f"The teacher {path} is unfinished. Repeat its train command.")
    return folder


@functools.cache
def _digest(model: Path, modified: int) -> str:
    """A study asks once for each of its runs."""
    return digests.of_file(model)


def _by_key(task: Task) -> dict[str, str]:
    """A label's commonest spelling depends on the rows, and so may differ between the two."""
    return {label_key(name): name for name in task.label_names}


def _difference(teacher: Task, student: Task) -> str | None:
    if teacher.task_type is not student.task_type:
        return f"is for {teacher.task_type}, but this task is {student.task_type}"
    if teacher.inputs != student.inputs:
        return f"takes {teacher.takes}, but this task has {student.takes}"
    theirs, ours = _by_key(teacher), _by_key(student)
    if lacking := [name for key, name in ours.items() if key not in theirs]:
        return f"lacks labels that this data has: {list_values(lacking)}"
    if extra := [name for key, name in theirs.items() if key not in ours]:
        return f"has labels that this data lacks: {list_values(extra)}"
    return None


def _chosen_by(folder: RunFolder, data: TaskData) -> np.ndarray:
    config = folder.read_config()
    if not dev_chose(config):
        return np.zeros(0, np.uint64)
    if folder.dev_hashes.exists():
        return folder.read_dev_hashes()
    # Version 0.4 did not tell dev's rows from test's, so only the very same test split is safe.
    labelled, test = folder.read_labelled_hashes(), config["data_fingerprints"].get("test")
    if test and test == digests.of_data(RunData(data)).get("test"):
        return np.setdiff1d(labelled, unit_hashes(data.task, data.splits["test"]))
    return labelled
