"""Where a model goes wrong: the rows it is surest about, and the classes it confuses."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from after_tf.reports.scored_split import ScoredSplit
from after_tf.reports.wording import number

_ROWS = 15
_PAIRS = 10
_CHARACTERS = 500


@dataclasses.dataclass(frozen=True)
class Mistake:
    """`size` is the probability of the wrong answer or, for regression, the absolute error."""

    row: int
    texts: tuple[str, ...]
    label: tuple[str, ...]
    prediction: tuple[str, ...]
    size: float


@dataclasses.dataclass(frozen=True)
class ConfusedPair:
    """`share` is `rows` over all rows with this label."""

    label: str
    prediction: str
    rows: int
    share: float


def worst_mistakes(scored: ScoredSplit) -> list[Mistake]:
    """The largest first. A multi-label row counts by its most confident wrong label."""
    split, task = scored.split, scored.predictions.task
    values, decisions = scored.predictions.values, scored.predictions.decisions
    wrong = np.flatnonzero((decisions != split.labels).reshape(len(split), -1).any(axis=1))
    sizes = task.task_type.mistake_sizes(values, split.labels, task.thresholds)

    def names(answer: np.ndarray) -> tuple[str, ...]:
        if not task.task_type.has_classes:
            return (number(float(answer)),)
        return tuple(task.task_type.names_of(answer, task.label_names))

    return [
        Mistake(
            int(split.row_numbers[index]),
            tuple(_shorten(column[index]) for column in split.texts),
            names(split.labels[index]),
            names(decisions[index]),
            float(sizes[index]),
        )
        for index in wrong[np.argsort(-sizes[wrong], kind="stable")[:_ROWS]]
    ]


def worst_classes(per_class: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The lowest F1 first, and of equals the largest. Those without rows to judge by come last."""

    def rank(name: str) -> tuple[bool, float, int]:
        scores = per_class[name]
        return not scores["support"], scores["f1"], -scores["support"]

    return sorted(per_class, key=rank)


def confusion_matrix(scored: ScoredSplit) -> np.ndarray:
    """Row counts by label, then prediction."""
    counts = np.zeros((scored.predictions.task.num_outputs,) * 2, np.int32)
    np.add.at(counts, (scored.split.labels, scored.predictions.decisions), 1)
    return counts


def confused_pairs(counts: np.ndarray, names: tuple[str, ...]) -> list[ConfusedPair]:
    """The fullest cells off the diagonal of a confusion matrix."""
    cells = [(i, j) for i, j in np.argwhere(counts) if i != j]
    return [
        ConfusedPair(names[i], names[j], int(counts[i, j]), counts[i, j] / counts[i].sum())
        for i, j in sorted(cells, key=lambda cell: -counts[cell])[:_PAIRS]
    ]


def _shorten(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]}…"
