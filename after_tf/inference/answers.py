"""A model's answers as cells, for rows that may have no text."""

import dataclasses
import numbers
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import (
    SURENESS_COLUMNS,
    Predict,
    Predictions,
    prediction_columns,
)

if TYPE_CHECKING:
    from after_tf.inference.explanations import Explainer

Texts = Sequence[Sequence[str]]
_VALUES_AT_ONCE = 2**21
_EXPLANATION_COLUMNS = ("words", "neighbours")
_COMMON_NAMES = (*SURENESS_COLUMNS, *_EXPLANATION_COLUMNS)


@dataclasses.dataclass(frozen=True)
class Answerer:
    """Answers a few rows at a time, so that only what is kept of each takes memory.

    Attributes:
        label_values: The labels as a Python program gave them, if one did.
        top_k: How many of the likeliest labels stand in for every label's probability.
    """

    predict: Predict
    task: Task
    label_values: Sequence[Any] | None
    top_k: int | None = None
    explainer: "Explainer | None" = None

    def __post_init__(self) -> None:
        if self.top_k is None:
            return
        if not self.task.task_type.has_classes:
            raise InputError("--top_k does nothing for a regression model, which has no labels.")
        if not isinstance(self.top_k, numbers.Integral) or self.top_k < 0:
            raise InputError(f"--top_k must be a whole number, 0 or more, not {self.top_k!r}.")

    @property
    def columns(self) -> list[str]:
        explanation = _EXPLANATION_COLUMNS if self.explainer else ()
        return [*prediction_columns(self.task, self.top_k), *explanation]

    @property
    def notes(self) -> list[str]:
        return self.explainer.neighbours.notes if self.explainer else []

    def rows(self, predictions: Predictions) -> Iterator[list[Any]]:
        """Each row's cells under `columns`, less any explanation."""
        return predictions.rows(self.top_k, self.label_values)

    def answer_all(self, texts: Texts) -> Iterator[list[Any]]:
        """All the cells for these texts, empty ones included."""
        size = max(_VALUES_AT_ONCE // self.task.num_outputs, 1)
        for start in range(0, len(texts[0]), size):
            some = [column[start : start + size] for column in texts]
            rows = self.rows(self.predict(some))
            yield from (
                map(operator.add, rows, self.explainer.cells(some)) if self.explainer else rows
            )

    def answer(self, texts: Texts) -> Iterator[list[Any]]:
        """The same, but a row that has no text is not accepted, and has None in its other cells."""
        filled = has_text(self.task, texts)
        kept = np.flatnonzero(filled).tolist()
        answers = self.answer_all([[column[row] for row in kept] for column in texts])
        nothing = [False if name == "accepted" else None for name in self.columns]
        return (next(answers) if is_filled else nothing for is_filled in filled)


def has_text(task: Task, texts: Texts) -> np.ndarray:
    """For each row. One text of a pair is enough, as in training, but an entity alone is not."""
    rows = zip(*task.prose(texts), strict=True)
    return np.array([any(text.strip() for text in row) for row in rows], bool)


def beside(columns: Sequence[str], added: list[str]) -> list[str]:
    """Names for new columns that are not among a table's own.

    Many tables have a `confidence` or `words` that is no model's, and that renames no other.
    """

    def prefix_for(names: Sequence[str], prefix: str = "") -> str:
        while not {prefix + name for name in names}.isdisjoint(columns):
            prefix += "new_"
        return prefix

    shared = prefix_for([name for name in added if name not in _COMMON_NAMES])
    return [
        (prefix_for([name], shared) if name in _COMMON_NAMES else shared) + name for name in added
    ]
