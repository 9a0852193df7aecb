"""Probabilities that can be read as frequencies, and thresholds that turn them into answers.

Temperature scaling and the calibration error are those of Guo, Pleiss, Sun and Weinberger (2017).
Training with class weights adds up to log(weight) to each logit, which no temperature undoes. So
that is taken out of the probabilities, and thresholds keep its favour for rare classes.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import optimize

from after_tf.data.task import Task
from after_tf.evaluation.predictions import Predictions
from after_tf.evaluation.scorers import ratio
from after_tf.tasks import TaskType
from after_tf.tasks.evidence import confidence_cap, evidence

BINS = 15
_TEMPERATURES = (0.05, 100.0)
_PRIOR_DEVIATION = 0.7  # Of log T: a factor of two.
_SHARES = (0.0, 2.0)  # Of log(weight), in the calibrated logits.
_SHARE_PRIOR = (0.5, 0.5)  # Mean and deviation. The closer a model fits, the less weights move it.
_CUTS = np.arange(2, 35) / 50
_POSITIVES_FOR_HALF = 30  # With this many, a label's own best cut counts as much as the shared one.
_COST_OF_CAP = 0.03
_LOG_EVIDENCE = 5.0  # Further from 0, rounding would decide the cap.


@dataclasses.dataclass(frozen=True)
class Calibration:
    """The calibrated outputs are `(outputs - shift) / temperature`.

    Attributes:
        shift: One number for each output, to be subtracted from the head's bias.
        thresholds: For `Task.thresholds`.
    """

    temperature: float
    shift: tuple[float, ...]
    thresholds: tuple[float, ...] = ()

    @classmethod
    def of_weights(
        cls,
        task: Task,
        class_weights: Sequence[float] | None,
        temperature: float,
        share: float = 1.0,
    ) -> "Calibration":
        """Takes `share` of log(weight) out of the calibrated logits, and changes no answer."""
        if class_weights is None:
            return cls(temperature, (0.0,) * task.num_outputs)
        offsets = share * np.log(class_weights)
        thresholds = task.task_type.thresholds_undoing(offsets)
        return cls(temperature, tuple((temperature * offsets).tolist()), tuple(thresholds.tolist()))

    def apply(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs - np.array(self.shift)) / self.temperature


def calibrate(
    task: Task,
    outputs: np.ndarray,
    labels: np.ndarray,
    class_weights: Sequence[float] | None,
    *,
    tune_thresholds: bool,
) -> Calibration:
    """From the logits, on held-out rows, of a model that was trained with `class_weights`.

    The answers stay those of `outputs`, unless `tune_thresholds` and the task is multi-label.
    """
    task_type = task.task_type
    if class_weights is None:
        found = Calibration.of_weights(task, None, fit_temperature(task_type, outputs, labels))
    else:
        temperature, share = _fit_with_share(task_type, outputs, labels, np.log(class_weights))
        found = Calibration.of_weights(task, class_weights, temperature, share)
    if tune_thresholds and task_type.several_labels_a_row and labels.any():
        cuts = _best_cuts(task_type.values(found.apply(outputs)), labels > 0)
        return dataclasses.replace(found, thresholds=tuple(cuts.tolist()))
    return found


def with_cap(task: Task, train_labels: np.ndarray, outputs: np.ndarray) -> Task:
    """Caps the confidence of texts like no class, from the calibrated outputs of held-out rows.

    No off-topic rows are at hand, so the cap is as low as it can be while those rows lose 3% of
    their confidence above a blind guess. With two classes it could only repeat the probability.
    """
    classes = task.num_outputs
    if not task.task_type.one_class_a_row or classes < 3:
        return task
    counts = np.bincount(train_labels, minlength=classes) + 0.5
    shares, values = tuple((counts / counts.sum()).tolist()), task.task_type.values(outputs)
    likeliest, found = values.max(1), evidence(values, shares)
    allowed = _COST_OF_CAP * (likeliest.mean() - 1 / classes)

    def excess(log_full: float) -> float:
        cap = confidence_cap(found, np.exp(log_full), classes)
        return np.maximum(likeliest - cap, 0).mean() - allowed

    if not excess(-_LOG_EVIDENCE) < 0 < excess(_LOG_EVIDENCE):  # The model has learnt nothing.
        return task
    full = float(np.exp(optimize.brentq(excess, -_LOG_EVIDENCE, _LOG_EVIDENCE)))
    return dataclasses.replace(task, class_shares=shares, full_evidence=full)


def fit_temperature(task_type: TaskType, logits: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of the logits that minimises their negative log-likelihood; 1 for regression.

    Plain likelihood sends T to 0 when every answer is right, and to infinity at chance. So the
    targets are smoothed by one answer's worth of error, as in Platt scaling, and log T has a normal
    prior around 0. Both fade as rows are added.
    """
    loss = task_type.calibration_loss(logits.astype(np.float64), labels)
    if loss is None:
        return 1.0

    def cost(log_temperature: float) -> float:
        return loss(np.exp(-log_temperature)) + _penalty(log_temperature, 0, _PRIOR_DEVIATION)

    best = optimize.minimize_scalar(cost, bounds=np.log(_TEMPERATURES), method="bounded")
    return float(np.exp(best.x))


def _fit_with_share(
    task_type: TaskType, outputs: np.ndarray, labels: np.ndarray, log_weights: np.ndarray
) -> tuple[float, float]:
    """As `fit_temperature`, together with the share of `log_weights` to take out."""
    logits = outputs.astype(np.float64)

    def cost(point: np.ndarray) -> float:
        log_temperature, share = point
        calibrated = logits / np.exp(log_temperature) - share * log_weights
        loss = task_type.calibration_loss(calibrated, labels)
        priors = _penalty(log_temperature, 0, _PRIOR_DEVIATION) + _penalty(share, *_SHARE_PRIOR)
        return (priors + (loss(1.0) if loss else 0.0)) / len(labels)

    best = optimize.minimize(cost, [0.0, 1.0], bounds=[np.log(_TEMPERATURES), _SHARES])
    return float(np.exp(best.x[0])), float(best.x[1])


def _penalty(value: float, mean: float, deviation: float) -> float:
    return ((value - mean) / deviation) ** 2 / 2


def _best_cuts(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each label's best cut by F1, drawn towards the best shared cut if it has few rows."""
    positives = truth.sum(0)
    given = (probabilities >= cut for cut in _CUTS)
    f1 = np.array([ratio(2 * (each & truth).sum(0), each.sum(0) + positives) for each in given])
    own = positives / (positives + _POSITIVES_FOR_HALF)
    return own * _CUTS[f1.argmax(0)] + (1 - own) * _CUTS[f1.mean(1).argmax()]


@dataclasses.dataclass(frozen=True, eq=False)
class Reliability:
    """For each bin of probability that is not empty: its size, mean and share of true claims."""

    counts: np.ndarray
    stated: np.ndarray
    observed: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.stated - self.observed), weights=self.counts))


def reliability(predictions: Predictions, labels: np.ndarray) -> Reliability:
    """Bins the probability of each row's answer or, for multi-label, of each label in each row."""
    sums = np.zeros((3, BINS))
    task = predictions.task
    for stated, true in task.task_type.claims(predictions.values, labels, task.thresholds):
        bins = np.minimum((stated * BINS).astype(int), BINS - 1)
        sums += [np.bincount(bins, weights, BINS) for weights in (None, stated, true)]
    counts, stated, observed = sums[:, sums[0] > 0]
    return Reliability(counts, stated / counts, observed / counts)
