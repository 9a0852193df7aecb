"""Scores of predictions against labels, as fractions."""

import numpy as np

from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import CORRELATIONS, make_scorer

LOWER_IS_BETTER = frozenset({"loss", "mae"})


def direction(metric: str) -> int:
    """The sign that makes a better score the larger."""
    return -1 if metric in LOWER_IS_BETTER else 1


def score(predictions: Predictions, labels: np.ndarray) -> dict[str, float]:
    """The loss and every metric of the task's type. An undefined one counts as 0."""
    scores = make_scorer(predictions, labels)(np.ones((len(labels), 1)))
    for name in scores.keys() & CORRELATIONS:
        scores[name] = np.nan_to_num(scores[name])
    return {name: value.item() for name, value in scores.items()}
