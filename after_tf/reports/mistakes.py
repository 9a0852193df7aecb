"""Where a model goes wrong: the rows it is surest about, and the classes it confuses."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from after_tf.data.findings import shortened
from after_tf.evaluation.explanation import Explanation, Word
from after_tf.reports.scored_split import ScoredSplit
from after_tf.reports.wording import number

_ROWS = 15
_PAIRS = 10


@dataclasses.dataclass(frozen=True)
class Mistake:
    """`size` is the probability of the wrong answer or, for regression, the absolute error.

    Attributes:
        texts: Each in parts, of which every second one is a word that drove the answer.
    """

    row: int
    texts: tuple[list[str], ...]
    label: tuple[str, ...]
    prediction: tuple[str, ...]
    size: float
    why: Explanation | None


@dataclasses.dataclass(frozen=True)
class ConfusedPair:
    """`share` is `rows` over all rows with this label."""

    label: str
    prediction: str
    rows: int
    share: float


def worst_rows(scored: ScoredSplit) -> np.ndarray:
    """The largest mistakes first. A multi-label row counts by its most confident wrong label."""
    labels = scored.split.labels
    wrong = np.flatnonzero((scored.predictions.decisions != labels).reshape(len(labels), -1).any(1))
    return wrong[np.argsort(-_sizes(scored)[wrong], kind="stable")[:_ROWS]]


def worst_mistakes(scored: ScoredSplit) -> list[Mistake]:
    split, task = scored.split, scored.predictions.task
    decisions, sizes = scored.predictions.decisions, _sizes(scored)

    def names(answer: np.ndarray) -> tuple[str, ...]:
        if not task.task_type.has_classes:
            return (number(float(answer)),)
        return tuple(task.task_type.names_of(answer, task.label_names))

    def mistake(index: int) -> Mistake:
        why = scored.explanations.get(index)
        words = (why and why.words) or []
        texts = tuple(
            _parts(shortened(column[index]), (word for word in words if word.input == name))
            for name, column in zip(task.inputs, split.texts, strict=True)
        )
        label, prediction = names(split.labels[index]), names(decisions[index])
        return Mistake(
            int(split.row_numbers[index]), texts, label, prediction, float(sizes[index]), why
        )

    return list(map(mistake, worst_rows(scored).tolist()))


def _sizes(scored: ScoredSplit) -> np.ndarray:
    task, values = scored.predictions.task, scored.predictions.values
    return task.task_type.mistake_sizes(values, scored.split.labels, task.thresholds)


def _parts(text: str, words: Iterable[Word]) -> list[str]:
    shown = (word for word in words if text.startswith(word.word, word.start))
    cuts = sorted(cut for word in shown for cut in (word.start, word.start + len(word.word)))
    return [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(text)], strict=True)]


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
