"""Every metric as a function of how often each row counts.

A matrix of ones gives the score and a matrix of resampled counts the bootstrap, so the two cannot
disagree. The values are scikit-learn's and SciPy's, whose functions take one resample a call.
"""

import dataclasses

import numpy as np
from scipy import sparse

from after_tf.evaluation.predictions import Predictions

CORRELATIONS = ("pearson", "spearman")
_SMALLEST_PROBABILITY = np.finfo(np.float64).eps


@dataclasses.dataclass(frozen=True, eq=False)
class Tally:
    """Sums over rows. The last axis is the sample; the counts have the class before it."""

    rows: np.ndarray
    loss: np.ndarray
    right: np.ndarray
    hits: np.ndarray
    predicted: np.ndarray
    support: np.ndarray

    def per_class(self) -> dict[str, np.ndarray]:
        return {
            "precision": ratio(self.hits, self.predicted),
            "recall": ratio(self.hits, self.support),
            "f1": ratio(2 * self.hits, self.predicted + self.support),
        }

    def trials(self) -> dict[str, np.ndarray]:
        """The rows that bear on each score of `per_class`."""
        either = self.predicted + self.support - self.hits
        return {"precision": self.predicted, "recall": self.support, "f1": either}


class LabelScorer:
    """Classification and multi-label metrics. `counted` marks the classes of a macro average."""

    def __init__(
        self, predictions: Predictions, labels: np.ndarray, counted: np.ndarray | None = None
    ) -> None:
        self._counted = counted
        self.multi_label = predictions.task.task_type.several_labels_a_row
        values, decisions = predictions.values, predictions.decisions
        if self.multi_label:
            truth = labels.astype(bool)
            losses = np.zeros(len(labels))
            for column, present in zip(values.T, truth.T, strict=True):
                losses += _surprise(np.where(present, column, 1 - column)) / values.shape[1]
            right = (decisions == truth).all(axis=1)
            predicted, actual = sparse.csr_array(decisions), sparse.csr_array(truth)
        else:
            losses = _surprise(values[np.arange(len(labels)), labels])
            right = decisions == labels
            one_hot = sparse.eye_array(values.shape[1], dtype=bool, format="csr")
            predicted, actual = one_hot[decisions], one_hot[labels]
        totals = sparse.csr_array(np.column_stack([np.ones(len(labels)), losses, right]))
        terms = sparse.hstack([totals, predicted * actual, predicted, actual], format="csr")
        self._terms = terms.T

    def tally(self, weights: np.ndarray) -> Tally:
        """`weights` is rows by samples."""
        sums = self._terms @ weights
        return Tally(*sums[:3], *np.split(sums[3:], 3))

    def averaged(self, tally: Tally) -> np.ndarray:
        """The classes in a macro average: those that occur or, for multi-label, all."""
        if self._counted is not None:
            return np.broadcast_to(self._counted, tally.support.T.shape).T
        return (tally.predicted + tally.support > 0) | self.multi_label

    def metrics(self, tally: Tally) -> dict[str, np.ndarray]:
        per_class, averaged = tally.per_class(), self.averaged(tally)
        scores = {"loss": tally.loss / tally.rows, "accuracy": tally.right / tally.rows}
        for name in ("f1", "precision", "recall"):
            scores[f"macro_{name}"] = (per_class[name] * averaged).sum(0) / averaged.sum(0)
        if self.multi_label:
            both = (tally.predicted + tally.support).sum(0)
            return scores | {"micro_f1": ratio(2 * tally.hits.sum(0), both)}
        square = tally.rows**2
        scores["mcc"] = ratio(
            tally.right * tally.rows - (tally.predicted * tally.support).sum(0),
            np.sqrt((square - (tally.predicted**2).sum(0)) * (square - (tally.support**2).sum(0))),
        )
        if len(tally.hits) == 2:
            scores["f1"] = per_class["f1"][1]
        return scores

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return self.metrics(self.tally(weights))


class RegressionScorer:
    """Errors and correlations. A correlation with a constant is NaN."""

    def __init__(self, predictions: Predictions, labels: np.ndarray) -> None:
        x, y = predictions.values.astype(np.float64), labels.astype(np.float64)
        errors = x - y
        self._rankings = _Ranking(x), _Ranking(y)
        x, y = x - np.median(x), y - np.median(y)
        self._terms = np.stack([errors**2, np.abs(errors), x, y, x * x, y * y, x * y]) / len(x)

    def __call__(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """`weights` is rows by samples, and each sample is as large as the split."""
        loss, mae, x, y, xx, yy, xy = self._terms @ weights
        a, b = (ranking.centred(weights) for ranking in self._rankings)
        aa, bb, ab = (np.einsum("ns,ns,ns->s", weights, *p) for p in ((a, a), (b, b), (a, b)))
        constant = (aa == 0) | (bb == 0)  # Exact, which a variance of floats is not.
        with np.errstate(all="ignore"):
            pearson = (xy - x * y) / np.sqrt((xx - x * x) * (yy - y * y))
            spearman = ab / np.sqrt(aa * bb)
        return {
            "loss": loss,
            "mae": mae,
            "pearson": np.where(constant, np.nan, pearson.clip(-1, 1)),
            "spearman": np.where(constant, np.nan, spearman.clip(-1, 1)),
        }


class _Ranking:
    """Ranks in any resample from one sort: a value's rank follows from the weight below it."""

    def __init__(self, values: np.ndarray) -> None:
        distinct, self._tie = np.unique(values, return_inverse=True)
        self._members = sparse.eye_array(len(distinct), format="csr")[self._tie].T

    def centred(self, weights: np.ndarray) -> np.ndarray:
        tied = self._members @ weights
        return (tied.cumsum(0) - (tied + tied.sum(0)) / 2)[self._tie]


def make_scorer(predictions: Predictions, labels: np.ndarray) -> LabelScorer | RegressionScorer:
    kind = LabelScorer if predictions.task.task_type.has_classes else RegressionScorer
    return kind(predictions, labels)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """0 where `whole` is 0."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)


def _surprise(probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probabilities.astype(np.float64), _SMALLEST_PROBABILITY))
