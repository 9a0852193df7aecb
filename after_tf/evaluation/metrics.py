"""Scores of predictions against labels, as fractions."""

import warnings

import numpy as np
from scipy import stats
from sklearn import metrics

from after_tf.evaluation.predictions import Predictions

_SMALLEST_PROBABILITY = 1e-15


def score(predictions: Predictions, labels: np.ndarray) -> dict[str, float]:
    """The loss and every metric of the task's type. An undefined correlation counts as 0."""
    values, decisions = predictions.values, predictions.decisions
    with warnings.catch_warnings(action="ignore"):
        if predictions.task.task_type == "regression":
            scores = {
                "loss": np.mean((values - labels) ** 2),
                "pearson": np.nan_to_num(stats.pearsonr(values, labels).statistic),
                "spearman": np.nan_to_num(stats.spearmanr(values, labels).statistic),
            }
        else:
            right = values[np.arange(len(labels)), labels]
            scores = {
                "loss": -np.mean(np.log(np.maximum(right, _SMALLEST_PROBABILITY))),
                "accuracy": metrics.accuracy_score(labels, decisions),
                "macro_f1": metrics.f1_score(labels, decisions, average="macro"),
                "mcc": metrics.matthews_corrcoef(labels, decisions),
            }
            if values.shape[1] == 2:
                scores["f1"] = metrics.f1_score(labels, decisions)
    return {name: float(value) for name, value in scores.items()}
