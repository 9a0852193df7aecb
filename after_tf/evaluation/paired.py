"""Two models on the same rows. Resampling the rows of both together cancels most of the noise."""

import dataclasses
import itertools

import numpy as np

from after_tf.data.task import count_classes
from after_tf.errors import InputError
from after_tf.evaluation.metrics import direction, score
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.resampling import Bootstrap
from after_tf.evaluation.scorers import LabelScorer, RegressionScorer

TAIL = 0.05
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
    first: Predictions,
    second: Predictions,
    labels: np.ndarray,
    metric: str,
    *,
    groups: np.ndarray | None = None,
    shared_only: bool = True,
) -> Comparison | None:
    """`labels` are in the first model's terms. Classes are matched by name.

    Each model answers by its own thresholds.

    With `shared_only`, the models choose among the classes that both know, on the rows that have
    one, so that a new class can neither hide a loss on the others nor count as one. A macro average
    is over the classes that occur. Returns None if there are none, or the rows are of one group.
    """
    scorers: list[LabelScorer | RegressionScorer]
    if not first.task.task_type.has_classes:
        scorers = [RegressionScorer(model, labels) for model in (first, second)]
    else:
        ours, theirs = first.task.label_names, set(second.task.label_names)
        kept = np.array([name in theirs or not shared_only for name in ours])
        names = tuple(itertools.compress(ours, kept))
        rows = np.ones(len(labels), bool) if labels.ndim == 2 else kept[labels]
        labels = labels[:, kept] if labels.ndim == 2 else (np.cumsum(kept) - 1)[labels[rows]]
        groups = None if groups is None else groups[rows]
        counted = count_classes(labels, len(names)) > 0
        if not counted.any():
            return None
        scorers = [
            LabelScorer(_part(each, names, rows), labels, counted) for each in (first, second)
        ]
    bootstrap = Bootstrap(len(labels), groups)
    if bootstrap.one_group:
        return None

    def scores(weights: np.ndarray) -> np.ndarray:
        found = [scorer(weights) for scorer in scorers]
        if metric not in found[0]:
            raise InputError(f"{metric} cannot compare models with different labels.")
        return np.nan_to_num([each[metric] for each in found])

    sign = direction(metric)
    a, b = scores(np.ones((len(labels), 1)))[:, 0].tolist()
    samples = np.hstack([scores(weights) for weights in bootstrap.weights()])
    low, high = bootstrap.ends(sign * (samples[0] - samples[1]), TAIL).tolist()
    return Comparison(len(labels), a, b, sign * (a - b), (low, high))


def chance_score(predictions: Predictions, labels: np.ndarray, metric: str) -> float:
    """What the same answers score when dealt to the rows at random.

    On macro-F1 that is well above the majority baseline, which guessing would therefore beat.
    """
    generator = np.random.default_rng(0)
    shuffled = (generator.permutation(labels) for _ in range(_SHUFFLES))
    return float(np.mean([score(predictions, each)[metric] for each in shuffled]))


def _part(predictions: Predictions, names: tuple[str, ...], rows: np.ndarray) -> Predictions:
    """For these classes and rows. A class that the model does not know has probability 0."""
    task = predictions.task
    places = {name: index for index, name in enumerate(task.label_names)}
    columns = [places.get(name, -1) for name in names]
    thresholds = np.append(task.thresholds, 1.0)[columns].tolist() if task.thresholds else []
    task = dataclasses.replace(task, label_names=names, thresholds=tuple(thresholds))
    return Predictions(task, np.pad(predictions.values[rows], [(0, 0), (0, 1)])[:, columns])
