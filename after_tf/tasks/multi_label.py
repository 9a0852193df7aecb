"""Any number of labels for each row. Labels are a float32 matrix of zeros and ones."""

import json
from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from after_tf.tasks.targets import Targets, rarity_weights
from after_tf.tasks.task_type import TaskType, Tensor, Thresholds, smoothed, tiled_names


class MultiLabel(TaskType):
    name = "multi_label"
    several_labels_a_row = True
    metrics = ("macro_f1", "micro_f1")
    pooled_metric = "micro_f1"
    curve_metrics = ("micro_f1", "macro_f1")
    metric_names = MappingProxyType({"accuracy": "exact match"})
    constant_answer = "the labels held by at least half"

    def targets(
        self, labels: np.ndarray, num_outputs: int, *, balance: float, standardize: bool
    ) -> Targets:
        counts = np.count_nonzero(labels, axis=0)
        weights = rarity_weights(counts, len(labels) - counts, balance)
        return Targets() if weights is None else Targets(class_weights=weights.tolist())

    def losses(
        self, outputs: Tensor, labels: Tensor, class_weights: Sequence[float] | None = None
    ) -> Tensor:
        """Binary cross-entropy, averaged over the labels."""
        import tensorflow as tf

        weights = tf.constant(class_weights or 1.0)
        labels = tf.reshape(tf.cast(labels, outputs.dtype), tf.shape(outputs))
        return tf.reduce_mean(
            tf.nn.weighted_cross_entropy_with_logits(labels, outputs, weights), -1
        )

    def export_outputs(
        self, outputs: Tensor, names: Sequence[str], thresholds: Thresholds = ()
    ) -> dict[str, Tensor]:
        import keras
        import tensorflow as tf

        probabilities = tf.sigmoid(outputs)
        selected = tf.cast(probabilities, tf.float64) >= _cuts(thresholds)
        return {
            "selected": selected,
            "confidence": self.answer_probability(probabilities, selected, keras.ops),
            "probabilities": probabilities,
            "classes": tiled_names(tf.constant(names), outputs),
        }

    def values(self, outputs: np.ndarray) -> np.ndarray:
        from scipy import special

        return special.expit(outputs)

    def decide(self, values: np.ndarray, thresholds: Thresholds = ()) -> np.ndarray:
        return values >= _cuts(thresholds)

    def spell(self, labels: np.ndarray, names: Sequence[str]) -> list[Any]:
        return [json.dumps(self.names_of(row, names), ensure_ascii=False) for row in labels]

    def describe(self, label: Any, names: Sequence[str]) -> str:
        return "set of labels"

    def calibration_loss(self, outputs: np.ndarray, labels: np.ndarray) -> Callable[[float], float]:
        from scipy import special

        logits = outputs.ravel()
        right = logits[labels.ravel() > 0].sum()
        target = smoothed(right, logits.sum() - right, len(logits))
        return lambda scale: -special.log_expit(-scale * logits).sum() - scale * target

    def thresholds_undoing(self, offsets: np.ndarray) -> np.ndarray:
        return self.values(-offsets)

    def names_of(self, label: Any, names: Sequence[str]) -> list[str]:
        return [names[index] for index in np.flatnonzero(label).tolist()]

    def answer_probability(self, values: Tensor, decisions: Tensor, ops: Any = np) -> Tensor:
        return ops.prod(ops.where(decisions, values, 1 - values), 1)

    def claims(
        self, values: np.ndarray, labels: np.ndarray, thresholds: Thresholds = ()
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(zip(values.T, labels.T, strict=True))

    def certainty(self, values: np.ndarray, thresholds: Thresholds = ()) -> np.ndarray:
        return np.abs(values - _cuts(thresholds)).min(1)


def _cuts(thresholds: Thresholds) -> np.ndarray:
    return np.array(thresholds or 0.5)


MULTI_LABEL = MultiLabel()
