"""Temperature scaling and expected calibration error (Guo, Pleiss, Sun and Weinberger, 2017)."""

import dataclasses

import numpy as np
from scipy import optimize

from after_tf.evaluation.predictions import Predictions
from after_tf.tasks import TaskType

BINS = 15
_TEMPERATURES = (0.05, 100.0)
_PRIOR_DEVIATION = 0.7  # Of log T: a factor of two.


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
        return loss(np.exp(-log_temperature)) + (log_temperature / _PRIOR_DEVIATION) ** 2 / 2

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
    sums = np.zeros((3, BINS))
    for stated, true in predictions.task.task_type.claims(predictions.values, labels):
        bins = np.minimum((stated * BINS).astype(int), BINS - 1)
        sums += [np.bincount(bins, weights, BINS) for weights in (None, stated, true)]
    counts, stated, observed = sums[:, sums[0] > 0]
    return Reliability(counts, stated / counts, observed / counts)
