"""Temperature scaling and expected calibration error (Guo, Pleiss, Sun and Weinberger, 2017)."""

import dataclasses

import numpy as np
from scipy import optimize, special

from after_tf.data.task import TaskType
from after_tf.evaluation.predictions import Predictions

BINS = 15
_TEMPERATURES = (0.05, 100.0)
_PRIOR_DEVIATION = 0.7  # Of log T: a factor of two.


def fit_temperature(task_type: TaskType, logits: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of the logits that minimises their negative log-likelihood; 1 for regression.

    Plain likelihood sends T to 0 when every answer is right, and to infinity at chance. So the
    targets are smoothed by one answer's worth of error, as in Platt scaling, and log T has a normal
    prior around 0. Both fade as rows are added.
    """
    if task_type == "regression" or (task_type == "classification" and logits.shape[1] < 2):
        return 1.0
    logits = logits.astype(np.float64)
    if task_type == "multi_label":
        logits = logits.ravel()
        right = logits[labels.ravel() > 0].sum()
        wrong = logits.sum() - right
    else:
        logits -= logits.max(axis=1, keepdims=True)
        right = logits[np.arange(len(labels)), labels].sum()
        wrong = (logits.sum() - right) / (logits.shape[1] - 1)
    target = right + (wrong - right) / (len(logits) + 2)

    def cost(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        if task_type == "multi_label":
            normalisers = -special.log_expit(-scale * logits)
        else:
            normalisers = np.log(np.exp(scale * logits).sum(axis=1))
        return normalisers.sum() - scale * target + (log_temperature / _PRIOR_DEVIATION) ** 2 / 2

    best = optimize.minimize_scalar(cost, bounds=np.log(_TEMPERATURES), method="bounded")
    return float(np.exp(best.x))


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
    if predictions.task.task_type == "multi_label":
        claims = list(zip(predictions.values.T, labels.T, strict=True))
    else:
        claims = [(predictions.values.max(axis=1), predictions.decisions == labels)]
    sums = np.zeros((3, BINS))
    for stated, true in claims:
        bins = np.minimum((stated * BINS).astype(int), BINS - 1)
        sums += [np.bincount(bins, weights, BINS) for weights in (None, stated, true)]
    counts, stated, observed = sums[:, sums[0] > 0]
    return Reliability(counts, stated / counts, observed / counts)
