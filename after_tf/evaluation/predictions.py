"""A model's answers, and the columns that they are written in."""

import dataclasses
import functools
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.data.tables import read_own_table, write_table
from after_tf.data.task import Split, Task

SURENESS_COLUMNS = ("confidence", "accepted")


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers to some rows.

    Attributes:
        values: A probability per row and label or, for regression, a score per row.
        own_confidence: As an export gave it, or a file stored it. Read `confidence`.
    """

    task: Task
    values: np.ndarray
    own_confidence: np.ndarray | None = None

    @classmethod
    def from_outputs(cls, task: Task, outputs: np.ndarray) -> "Predictions":
        """From the task head's logits."""
        return cls(task, task.task_type.values(outputs.astype(np.float64)))

    @classmethod
    def from_export(cls, task: Task, outputs: Mapping[str, Any]) -> "Predictions":
        """From what an export answers, by name. Those of earlier releases have no confidence."""
        confidence = np.asarray(outputs["confidence"]) if "confidence" in outputs else None
        return cls(task, np.asarray(outputs[task.task_type.export_key]), confidence)

    @property
    def decisions(self) -> np.ndarray:
        """The answers in the form of a split's labels."""
        return self.task.task_type.decide(self.values, self.task.thresholds)

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """About the chance that each answer is right, in float32. Not for regression."""
        found = self.own_confidence
        if found is None:
            found = self.task.task_type.answer_probability(self.values, self.decisions)
            found = self.task.capped(found, self.values)
        return found.astype(np.float32)

    @property
    def accepted(self) -> np.ndarray:
        """For a task that has a `min_precision`."""
        return self.task.accepts(self.confidence)

    @property
    def sureness(self) -> dict[str, np.ndarray]:
        """Those of `confidence` and `accepted` that the task's answers have, by name."""
        return {name: getattr(self, name) for name in _sureness_columns(self.task)}

    def right(self, labels: np.ndarray) -> np.ndarray:
        """Whether each row's whole answer is its label, which may be of a class past the task's."""
        if labels.ndim == 1:
            return self.decisions == labels
        known, others = np.split(labels, [self.task.num_outputs], 1)
        return (self.decisions == known).all(1) & ~others.any(1)

    def take(self, rows: np.ndarray | list[int]) -> "Predictions":
        confidence = None if self.own_confidence is None else self.own_confidence[rows]
        return Predictions(self.task, self.values[rows], confidence)

    def rows(
        self, top_k: int | None = None, names: Sequence[Any] | None = None
    ) -> Iterator[list[Any]]:
        """Each row's cells under `prediction_columns`. `names` are the `values` of `spell`."""
        heads = [spell(self.task, self.decisions, names), *map(_cells, self.sureness.values())]
        names = names or self.task.label_names
        for values, *cells in zip(self.values, *heads, strict=True):
            if top_k is not None:
                likeliest = np.argsort(-values, kind="stable")[:top_k]
                for index, probability in zip(likeliest, _cells(values[likeliest]), strict=True):
                    cells += [names[index], probability]
            elif self.task.task_type.has_classes:
                cells += _cells(values)
            yield cells


def empty_outputs(task: Task, rows: int, offered: Container[str]) -> dict[str, np.ndarray]:
    """Room for those of an export's `offered` outputs that `Predictions.from_export` reads."""
    shape = (rows, task.num_outputs) if task.task_type.has_classes else (rows,)
    found = {task.task_type.export_key: np.empty(shape, np.float32)}
    if "confidence" in offered:
        found["confidence"] = np.empty(rows, np.float32)
    return found


def _cells(values: np.ndarray) -> list[Any]:
    """A float32 goes through text, so that 0.1 is not written as 0.10000000149011612."""
    return (values.astype(str).astype(float) if values.dtype == np.float32 else values).tolist()


Predict = Callable[[Sequence[Sequence[str]]], Predictions]


def write_predictions(path: Path, split: Split, predictions: Predictions) -> None:
    """A line per labelled row, from which every metric can be computed again."""
    labels = spell(predictions.task, split.labels)
    _write(path, split.row_numbers.tolist(), labels, predictions)


def rewrite_predictions(path: Path, task: Task) -> None:
    """Brings what `write_predictions` wrote into line with the task's threshold."""
    table = read_own_table(path)
    _write(path, table.column("row"), table.column("label"), read_predictions(path, task))


def _write(path: Path, numbers: list[Any], labels: list[Any], predictions: Predictions) -> None:
    rows = zip(numbers, labels, predictions.rows(), strict=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = ["row", "label", *prediction_columns(predictions.task)]
    write_table(path, columns, ([number, label, *cells] for number, label, cells in rows))


def read_predictions(path: Path, task: Task) -> Predictions:
    """What `write_predictions` wrote."""
    table = read_own_table(path)
    if not task.task_type.has_classes:
        return Predictions(task, np.array(table.column("prediction"), np.float64))
    values = np.array(table.cells[-task.num_outputs :], np.float64).T
    if "confidence" not in table.columns:
        return Predictions(task, values)
    return Predictions(task, values, np.array(table.column("confidence"), np.float32))


def prediction_columns(task: Task, top_k: int | None = None) -> list[str]:
    """With `top_k`, that many labels and their probabilities stand in for every label's."""
    labels = [f"probability_{name}" for name in task.label_names]
    if top_k is not None:
        places = range(1, min(top_k, task.num_outputs) + 1)
        labels = [f"top_{place}_{part}" for place in places for part in ("label", "probability")]
    return ["prediction", *_sureness_columns(task), *labels]


def _sureness_columns(task: Task) -> tuple[str, ...]:
    if not task.task_type.has_classes:
        return ()
    return SURENESS_COLUMNS if task.min_precision else SURENESS_COLUMNS[:1]


def spell(task: Task, labels: np.ndarray, values: Sequence[Any] | None = None) -> list[Any]:
    """Labels as users read them: names, JSON lists of names, or numbers.

    `values` are the labels as a Python program gave them, if one did. Several then make a list.
    """
    if values is not None and task.task_type.several_labels_a_row:
        return [task.task_type.names_of(label, values) for label in labels]
    return task.task_type.spell(labels, values or task.label_names)
