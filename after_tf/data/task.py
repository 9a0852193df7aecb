"""Labelled data as the rest of the library sees it, wherever it came from."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

import numpy as np

TaskType = Literal["classification", "multi_label", "regression"]


@dataclasses.dataclass(frozen=True)
class Task:
    """What is predicted from what.

    Attributes:
        label_names: The classes, in the order of the model's outputs. Empty for regression.
        label_codes: How the task's files spell each class, where that is not its name.
        metrics: The task's own metrics, the headline one first.
    """

    name: str
    task_type: TaskType
    text_columns: tuple[str, ...]
    label_column: str
    label_names: tuple[str, ...]
    metrics: tuple[str, ...]
    label_codes: tuple[str, ...] = ()

    @property
    def is_pair(self) -> bool:
        return len(self.text_columns) == 2

    @property
    def num_outputs(self) -> int:
        return len(self.label_names) or 1


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Labelled rows.

    Attributes:
        texts: One list per text column.
        labels: int32 class indices, float32 scores, or a float32 0/1 matrix for multi-label.
        source: The file or data set that the rows came from, for messages.
        row_numbers: Where each row is in its source, counted from 1 with the header included.
    """

    texts: tuple[list[str], ...]
    labels: np.ndarray
    source: str
    row_numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: np.ndarray) -> "Split":
        """The rows at `indices`, in that order."""
        texts = tuple([column[i] for i in indices] for column in self.texts)
        return Split(texts, self.labels[indices], self.source, self.row_numbers[indices])


@dataclasses.dataclass(frozen=True, eq=False)
class TaskData:
    """A task with its splits: `train`, `dev`, and any others that are only scored."""

    task: Task
    splits: Mapping[str, Split]
