"""Two models on the same rows. Resampling the rows of both together cancels most of the noise."""

import dataclasses

import numpy as np

from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.intervals import resamples
from after_tf.evaluation.metrics import LOWER_IS_BETTER, score
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import LabelScorer, RegressionScorer

_SHUFFLES = 20


@dataclasses.dataclass(frozen=True)
class Comparison:
    """`gain` is positive where the first model is the better, whichever way the metric runs.

    Attributes:
        interval: The central 90% of the gain's bootstrap, so that each end is a 95% bound.
    """

    rows: int
    first: float
    second: float
    gain: float
    interval: tuple[float, float]


def compare(
    first: Predictions, second: Predictions, labels: np.ndarray, metric: str
) -> Comparison | None:
    """`labels` are in the first model's terms. Classes are matched by name.

    Only classes that both models know and that occur are scored, so that a new class can neither
    hide a loss on the others nor count as one. A row wrongly given the new class is still an error.
    Returns None if that leaves no rows.
    """
    scorers: list[LabelScorer | RegressionScorer]
    if first.task.task_type == "regression":
        scorers = [RegressionScorer(model, labels) for model in (first, second)]
    else:
        names = dict.fromkeys((*first.task.label_names, *second.task.label_names))
        task = dataclasses.replace(first.task, label_names=tuple(names))
        shared = np.isin(list(names), first.task.label_names) & np.isin(
            list(names), second.task.label_names
        )
        values = [_widen(model, task) for model in (first, second)]
        if labels.ndim == 2:
            labels = labels[:, shared[: labels.shape[1]]]
            values, counted = [each[:, shared] for each in values], labels.sum(axis=0) > 0
        else:
            values, labels = [each[shared[labels]] for each in values], labels[shared[labels]]
            counted = np.bincount(labels, minlength=len(names)) > 0
        if not counted.any():
            return None
        scorers = [LabelScorer(Predictions(task, each), labels, counted) for each in values]

    def scores(weights: np.ndarray) -> np.ndarray:
        found = [scorer(weights) for scorer in scorers]
        if metric not in found[0]:
            raise InputError(f"{metric} cannot compare models with different labels.")
        return np.nan_to_num([each[metric] for each in found])

    sign = -1 if metric in LOWER_IS_BETTER else 1
    a, b = scores(np.ones((len(labels), 1)))[:, 0].tolist()
    samples = np.hstack([scores(weights) for weights in resamples(len(labels))])
    low, high = np.quantile(sign * (samples[0] - samples[1]), [0.05, 0.95]).tolist()
    return Comparison(len(labels), a, b, sign * (a - b), (low, high))


def chance_score(predictions: Predictions, labels: np.ndarray, metric: str) -> float:
    """What the same answers score when dealt to the rows at random.

    On macro-F1 that is well above the majority baseline, which guessing would therefore beat.
    """
    generator = np.random.default_rng(0)
    shuffled = (generator.permutation(labels) for _ in range(_SHUFFLES))
    return float(np.mean([score(predictions, each)[metric] for each in shuffled]))


def _widen(predictions: Predictions, task: Task) -> np.ndarray:
    values = np.zeros((len(predictions.values), task.num_outputs))
    places = {name: index for index, name in enumerate(task.label_names)}
    values[:, [places[name] for name in predictions.task.label_names]] = predictions.values
    return values
