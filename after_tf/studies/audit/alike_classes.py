"""Pairs of classes that may be one: their rows are told from the rest, but not from each other."""

import dataclasses

import numpy as np
from sklearn.metrics import roc_auc_score

from after_tf.evaluation.predictions import Predictions

_FEWEST_ROWS = 5
_MIXED_SHARE = 0.25  # Of the smaller class. It only spares judging every pair.
_MOST_TOLD_APART, _LEAST_TOLD_FROM_OTHERS = 0.7, 0.8


@dataclasses.dataclass(frozen=True)
class AlikeClasses:
    """`mixed_up` of the two classes' `rows` are answered with the other one.

    Attributes:
        told_apart: The AUROC between the two: 0.5 if they cannot be told apart, 1 if always.
    """

    labels: list[str]
    rows: int
    mixed_up: int
    told_apart: float


def alike_classes(predictions: Predictions, labels: np.ndarray) -> list[AlikeClasses]:
    """The least told apart first. It takes out-of-fold answers, and one class a row."""
    task, values = predictions.task, np.maximum(predictions.values, 1e-30)
    if not task.task_type.one_class_a_row or task.num_outputs < 3:
        return []
    sizes = np.bincount(labels, minlength=task.num_outputs)
    ends = np.sort([labels, predictions.decisions], axis=0)
    found = []
    for one, other, mixed in np.vstack(np.unique(ends, axis=1, return_counts=True)).T.tolist():
        smaller = min(sizes[one], sizes[other])
        if one == other or smaller < _FEWEST_ROWS or mixed < _MIXED_SHARE * smaller:
            continue
        theirs = np.isin(labels, (one, other))
        apart = roc_auc_score(labels[theirs] == one, values[theirs, one] / values[theirs, other])
        both = values[:, one] + values[:, other]
        # Each on its own, or a small class that is like nothing would pair with the largest.
        from_others = (
            roc_auc_score(theirs[labels != left_out], both[labels != left_out])
            for left_out in (one, other)
        )
        if apart <= _MOST_TOLD_APART and min(from_others) >= _LEAST_TOLD_FROM_OTHERS:
            names = [task.label_names[one], task.label_names[other]]
            found.append(AlikeClasses(names, int(theirs.sum()), mixed, round(float(apart), 3)))
    return sorted(found, key=lambda pair: pair.told_apart)
