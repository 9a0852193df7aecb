"""A model's answers, and the columns that they are written in."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.data.tables import read_own_table, write_table
from after_tf.data.task import Split, Task


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """`values` holds a probability per row and label or, for regression, a score per row."""

    task: Task
    values: np.ndarray

    @classmethod
    def from_outputs(cls, task: Task, outputs: np.ndarray) -> "Predictions":
        """From the task head's logits."""
        return cls(task, task.task_type.values(outputs.astype(np.float64)))

    @property
    def decisions(self) -> np.ndarray:
        """The answers in the form of a split's labels."""
        return self.task.task_type.decide(self.values, self.task.thresholds)

    def rows(self) -> Iterator[list[Any]]:
        """Each row's cells under `prediction_columns`."""
        has_classes = self.task.task_type.has_classes
        for name, values in zip(spell(self.task, self.decisions), self.values, strict=True):
            yield [name, *values.tolist()] if has_classes else [name]


Predict = Callable[[Sequence[Sequence[str]]], Predictions]


def write_predictions(path: Path, split: Split, predictions: Predictions) -> None:
    """A line per labelled row, from which every metric can be computed again."""
    task = predictions.task
    labels = spell(task, split.labels)
    rows = zip(split.row_numbers.tolist(), labels, predictions.rows(), strict=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = ["row", "label", *prediction_columns(task)]
    write_table(path, columns, ([number, label, *cells] for number, label, cells in rows))


def read_predictions(path: Path, task: Task) -> Predictions:
    """What `write_predictions` wrote."""
    table = read_own_table(path)
    if not task.task_type.has_classes:
        return Predictions(task, np.array(table.column("prediction"), np.float64))
    return Predictions(task, np.array(table.cells[-task.num_outputs :], np.float64).T)


def prediction_columns(task: Task) -> list[str]:
    return ["prediction", *(f"probability_{name}" for name in task.label_names)]


def spell(task: Task, labels: np.ndarray) -> list[Any]:
    """Labels as users read them: names, JSON lists of names, or numbers."""
    return task.task_type.spell(labels, task.label_names)
