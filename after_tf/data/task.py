"""Labelled data as the rest of the library sees it, wherever it came from."""

import dataclasses
from collections.abc import Container, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from after_tf.data.findings import Finding
from after_tf.tasks import TASK_TYPES, TaskType
from after_tf.tasks.evidence import confidence_cap, evidence
from after_tf.tasks.targets import Targets

Column = TypeVar("Column")
CALIBRATED_FIELDS = ("thresholds", "class_shares", "full_evidence")
FITTED_FIELDS = (*CALIBRATED_FIELDS, "min_precision", "min_confidence")
"""Those of a `Task` that are set after training, and so are no part of a run's identity."""
_NEVER = 2.0


@dataclasses.dataclass(frozen=True)
class Task:
    """What is predicted from what.

    Attributes:
        label_names: The classes, in the order of the model's outputs. Empty for regression.
        label_codes: How the task's files spell each class, where that is not its name.
        metrics: The task's own metrics, the headline one first.
        label_separator: What the training file puts between the labels of one row.
        file_columns: The training file's columns, kept only if the task knows one of its own by
            position, which means nothing in a file of another layout.
        has_entity: Whether the second of `text_columns` names what the first is judged about.
        normalize_tweets: Whether links and names are replaced before a text is read or compared.
        thresholds: A trained model's, one for each class. It answers the class with the largest
            probability over threshold or, for multi-label, each label whose probability reaches its
            threshold. Without any, that is the likeliest class, or each label from 0.5.
        class_shares, full_evidence: A trained classifier's. A row with less `evidence` than this
            has its confidence capped.
        min_precision: The share of accepted answers that is to be right. Without it, answers are
            neither accepted nor handed over.
        min_confidence: The least that is accepted. None accepts nothing, as no threshold was found
            to give `min_precision`.
    """

    name: str
    task_type: TaskType
    text_columns: tuple[str, ...]
    label_column: str
    label_names: tuple[str, ...]
    metrics: tuple[str, ...]
    label_codes: tuple[str, ...] = ()
    label_separator: str | None = None
    file_columns: tuple[str, ...] = ()
    has_entity: bool = False
    normalize_tweets: bool = False
    thresholds: tuple[float, ...] = ()
    class_shares: tuple[float, ...] = ()
    full_evidence: float | None = None
    min_precision: float | None = None
    min_confidence: float | None = None

    @classmethod
    def from_json(cls, entries: Mapping[str, Any]) -> "Task":
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in entries.items()
        }
        fields["task_type"] = TASK_TYPES[fields["task_type"]]
        return cls(**fields)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "task_type": self.task_type.name}

    @property
    def is_pair(self) -> bool:
        return len(self.text_columns) == 2 and not self.has_entity

    @property
    def inputs(self) -> tuple[str, ...]:
        """What the export calls each of `text_columns`."""
        return ("text", "entity" if self.has_entity else "text_pair")[: len(self.text_columns)]

    @property
    def takes(self) -> str:
        """One row's input, for messages."""
        if self.has_entity:
            return "a text and an entity"
        return "a pair of texts" if self.is_pair else "one text"

    def prose(self, texts: Sequence[Column]) -> tuple[Column, ...]:
        """The columns of running text. An entity is a name, not a second text."""
        return tuple(texts[:1] if self.has_entity else texts)

    @property
    def num_outputs(self) -> int:
        return len(self.label_names) or 1

    def capped(self, confidence: Any, probabilities: Any, ops: Any = np) -> Any:
        """Lowered for rows like no class. `ops` is NumPy or, in a graph, `keras.ops`."""
        if self.full_evidence is None:
            return confidence
        found = evidence(probabilities, self.class_shares, ops)
        return ops.minimum(confidence, confidence_cap(found, self.full_evidence, self.num_outputs))

    def without_threshold(self) -> "Task":
        return dataclasses.replace(self, min_precision=None, min_confidence=None)

    def accepts(self, confidence: Column) -> Column:
        """For a float32 array or tensor."""
        least: Any = np.float32(_NEVER if self.min_confidence is None else self.min_confidence)
        return confidence >= least


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Labelled rows.

    Attributes:
        texts: One list per text column.
        labels: int32 class indices, float32 scores, or a float32 0/1 matrix for multi-label.
        source: The file or data set that the rows came from, for messages.
        row_numbers: Where each row is in its source, counted from 1 with the header included.
        groups: A number for each row's group, if the data was split by group.
        train_only: Marks the rows that are never to be scored: they are no random sample, or
            the backbone has seen them.
    """

    texts: tuple[list[str], ...]
    labels: np.ndarray
    source: str
    row_numbers: np.ndarray
    groups: np.ndarray | None = None
    train_only: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: np.ndarray) -> "Split":
        """The rows at `indices`, in that order."""
        texts = tuple([column[i] for i in indices] for column in self.texts)
        groups = None if self.groups is None else self.groups[indices]
        only = None if self.train_only is None else self.train_only[indices]
        labels, numbers = self.labels[indices], self.row_numbers[indices]
        return Split(texts, labels, self.source, numbers, groups, only)

    def may_be_scored(self) -> np.ndarray:
        return np.ones(len(self), bool) if self.train_only is None else ~self.train_only

    def class_counts(self, classes: int) -> np.ndarray:
        return count_classes(self.labels, classes)

    def has_class(self, *indices: int) -> np.ndarray:
        """Whether each row has any of the classes. Not for regression."""
        if self.labels.ndim == 2:
            return self.labels[:, indices].sum(axis=1) > 0
        return np.isin(self.labels, indices)

    def label_ids(self) -> np.ndarray:
        """A small integer for each row, equal where the class, label set or score is equal."""
        labels = self.labels
        if labels.ndim == 2:
            packed = np.packbits(labels > 0, axis=1)
            labels = packed.view(f"V{packed.shape[1]}").ravel()
        return np.unique(labels, return_inverse=True)[1]


@dataclasses.dataclass(frozen=True, eq=False)
class Grouping:
    """What --group_column found.

    Attributes:
        layout: The training file's columns, for a `column` that is only a position.
        numbers: Each group's number in the splits, by the hash of its name.
    """

    column: str
    layout: tuple[str, ...]
    numbers: Mapping[int, int]


@dataclasses.dataclass(frozen=True, eq=False)
class TaskData:
    """A task with its splits: `train`, `dev`, and any others that are only scored.

    Attributes:
        rows_read: The rows of all files, those set aside included. By default, the splits' rows.
        label_counts: How many of those rows have each label. Empty for regression.
        findings: What was assumed or set aside while loading.
        label_descriptions: What some labels mean, by name.
        layout: The reading options that the first training file was found to need.
        split_times: The first and last time in each split that was made by time.
        grouping: How the rows of another file find their groups, with --group_column.
    """

    task: Task
    splits: Mapping[str, Split]
    rows_read: int = 0
    label_counts: Mapping[str, int] = dataclasses.field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    label_descriptions: Mapping[str, str] = dataclasses.field(default_factory=dict)
    layout: Mapping[str, object] | None = None
    split_times: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    grouping: Grouping | None = None

    def __post_init__(self) -> None:
        splits, names = self.splits.values(), self.task.label_names
        if not self.rows_read:
            object.__setattr__(self, "rows_read", sum(map(len, splits)))
        if names and not self.label_counts:
            counts = np.sum([split.class_counts(len(names)) for split in splits], axis=0)
            object.__setattr__(self, "label_counts", dict(zip(names, counts.tolist(), strict=True)))

    def targets(self, *, balance: float, standardize: bool) -> Targets:
        """How the training labels are presented to the loss."""
        return self.task.task_type.targets(
            self.splits["train"].labels,
            self.task.num_outputs,
            balance=balance,
            standardize=standardize,
        )


def count_classes(labels: np.ndarray, classes: int) -> np.ndarray:
    """How many rows have each class. Empty for regression, which has none."""
    if not classes:
        return np.zeros(0, int)
    if labels.ndim == 2:
        return np.count_nonzero(labels, axis=0)
    return np.bincount(labels, minlength=classes)


def headline_split(names: Container[str]) -> str:
    """The split that a model is judged on."""
    return "test" if "test" in names else "dev"
