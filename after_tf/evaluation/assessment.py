"""A split's entry in metrics.json: its scores, with what is needed to judge them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from after_tf.data.task import Task
from after_tf.evaluation.acceptance import Outcomes
from after_tf.evaluation.calibration import reliability
from after_tf.evaluation.intervals import Intervals, intervals
from after_tf.evaluation.metrics import LOWER_IS_BETTER, direction, score
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import LabelScorer

CLASS_ROWS = 10  # The fewest to judge a class by.
_TIE_BREAK = 1e-12


@dataclasses.dataclass(frozen=True)
class Estimate:
    """One metric of a split's entry. A loss that is the same in every row has no interval."""

    metric: str
    value: float
    interval: Sequence[float] | None
    baseline: float

    @classmethod
    def of(cls, entry: Mapping[str, Any], metric: str) -> "Estimate":
        return cls(metric, entry[metric], entry["intervals"].get(metric), entry["baseline"][metric])

    @property
    def ends(self) -> Sequence[float]:
        return self.interval or (self.value, self.value)

    def beats(self, rival: float) -> bool:
        """Whether the whole interval lies on the good side of `rival`."""
        return all(direction(self.metric) * (end - rival) > 0 for end in self.ends)


def label_prior(task: Task, train_labels: np.ndarray) -> list[float]:
    """What a model that reads no text answers: each label's frequency, or the mean score."""
    return task.task_type.prior(train_labels, task.num_outputs)


def assess(
    predictions: Predictions,
    labels: np.ndarray,
    *,
    prior: Sequence[float],
    chose_checkpoint: bool,
    uncalibrated: Predictions | None = None,
    groups: np.ndarray | None = None,
) -> dict[str, Any]:
    """The scores, then `rows`, `chose_checkpoint`, `intervals`, `baseline` and `lead_metric`.

    Tasks with labels also get `per_class` and `calibration`, and rows in groups get `groups`. A
    task with a `min_precision` gets `accepted`.

    Args:
        prior: `label_prior` of the training rows.
        uncalibrated: The predictions before temperature scaling. Without them `error_before` is
            None.
        groups: Each row's group. The intervals are then for other groups, not only other rows.
    """
    task = predictions.task
    found = intervals(predictions, labels, groups)
    plain = dataclasses.replace(task, thresholds=())
    constant = np.array(prior)
    if task.task_type.one_class_a_row:  # Of classes that tie in training, it takes the best here.
        constant = constant + _TIE_BREAK * np.array(label_prior(task, labels))
    baseline = Predictions(plain, np.broadcast_to(constant, predictions.values.shape))
    entry: dict[str, Any] = {
        **score(predictions, labels),
        "rows": len(labels),
        "chose_checkpoint": chose_checkpoint,
        "intervals": {name: ends.tolist() for name, ends in found.overall.items()},
        "baseline": score(baseline, labels),
    }
    if task.task_type.has_classes:
        entry["per_class"] = _per_class(predictions, labels, found)
        entry["calibration"] = {
            "error_before": reliability(uncalibrated, labels).error if uncalibrated else None,
            "error_after": reliability(predictions, labels).error,
        }
        outcomes = Outcomes.of(predictions, labels, groups)
        if task.min_precision:
            entry["accepted"] = outcomes.accepted(task)
        if groups is not None:
            entry["design_effect"] = outcomes.design_effect
    if groups is not None:
        entry["groups"] = len(np.unique(groups))
    return entry | {"lead_metric": lead_metric(task, entry)}


def lead_metric(task: Task, *entries: Mapping[str, Any]) -> str:
    """The task's headline metric, if the rows of every entry can support it.

    A macro average gives way to accuracy or micro-F1 where most classes have under ten rows. A few
    rare classes do not displace it, as they are what it is there to show.
    """
    metric = task.metrics[0]
    if metric.startswith("macro_") and any(map(_mostly_small_classes, entries)):
        return task.task_type.pooled_metric
    return metric


def _mostly_small_classes(entry: Mapping[str, Any]) -> bool:
    small = [each["support"] < CLASS_ROWS for each in entry["per_class"].values()]
    return 2 * sum(small) > len(small)


def drop(in_domain: Mapping[str, Any], other: Mapping[str, Any], metric: str) -> dict[str, Any]:
    """How much worse `other` scores, from two results of `assess` on different rows.

    Returns `metric`, `value` and `interval`. The value is positive for a lower accuracy and for a
    higher loss. The interval combines the two splits' own by Newcombe's square-and-add method, and
    is None if either has none.
    """
    first, second = (other, in_domain) if metric in LOWER_IS_BETTER else (in_domain, other)
    a, b = first[metric], second[metric]
    interval = None
    if metric in first["intervals"] and metric in second["intervals"]:
        (a_low, a_high), (b_low, b_high) = first["intervals"][metric], second["intervals"][metric]
        interval = [
            a - b - math.hypot(a - a_low, b_high - b),
            a - b + math.hypot(a_high - a, b - b_low),
        ]
    return {"metric": metric, "value": a - b, "interval": interval}


def _per_class(predictions: Predictions, labels: np.ndarray, found: Intervals) -> dict[str, Any]:
    tally = LabelScorer(predictions, labels).tally(np.ones((len(labels), 1)))
    scores = tally.per_class()
    return {
        label: {
            **{name: values[index].item() for name, values in scores.items()},
            "support": int(tally.support[index].item()),
            "predicted": int(tally.predicted[index].item()),
            "intervals": {name: ends[:, index].tolist() for name, ends in found.per_class.items()},
        }
        for index, label in enumerate(predictions.task.label_names)
    }
