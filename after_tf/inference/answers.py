"""A model's answers as cells, for rows that may have no text."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from after_tf.data.task import Task
from after_tf.evaluation.predictions import Predict, Predictions, prediction_columns

Texts = Sequence[Sequence[str]]


@dataclasses.dataclass(frozen=True)
class Answerer:
    """`label_values` are the labels as a Python program gave them, if one did."""

    predict: Predict
    task: Task
    label_values: Sequence[Any] | None

    def rows(self, predictions: Predictions) -> Iterator[list[Any]]:
        """Each row's cells under `prediction_columns`."""
        for row, decision in zip(predictions.rows(), predictions.decisions, strict=True):
            if self.label_values is not None:
                labels = self.task.task_type.names_of(decision, self.label_values)
                row[0] = labels[0] if self.task.task_type.one_class_a_row else labels
            yield row

    def answer(self, texts: Texts) -> list[list[Any]]:
        """The same for these texts. A row that has none gets None in every cell."""
        filled = has_text(self.task, texts)
        kept = np.flatnonzero(filled).tolist()
        answers = self.rows(self.predict([[column[row] for row in kept] for column in texts]))
        nothing = [None] * len(prediction_columns(self.task))
        return [next(answers) if is_filled else nothing for is_filled in filled]


def has_text(task: Task, texts: Texts) -> np.ndarray:
    """For each row. One text of a pair is enough, as in training, but an entity alone is not."""
    rows = zip(*task.prose(texts), strict=True)
    return np.array([any(text.strip() for text in row) for row in rows], bool)


def beside(columns: Sequence[str], added: list[str]) -> list[str]:
    """Names for new columns that are not among a table's own."""
    while set(added) & set(columns):
        added = [f"new_{name}" for name in added]
    return added
