"""One class for each row. Labels are int32 indices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from after_tf.tasks.targets import Targets, rarity_weights
from after_tf.tasks.task_type import TaskType, Tensor, Thresholds, smoothed, tiled_names


class Classification(TaskType):
    name = "classification"
    one_class_a_row = True
    metrics = ("macro_f1", "accuracy")
    pooled_metric = "accuracy"
    curve_metrics = ("accuracy", "macro_f1")
    constant_answer = "the commonest label"

    def targets(
        self, labels: np.ndarray, num_outputs: int, *, balance: float, standardize: bool
    ) -> Targets:
        counts = np.bincount(labels, minlength=num_outputs)
        weights = rarity_weights(counts, counts.max(), balance)
        if weights is None:
            return Targets()
        # Rows weigh 1 on average, so that the task loss keeps its size beside lambda.
        return Targets(class_weights=(weights / np.average(weights, weights=counts)).tolist())

    def losses(
        self, outputs: Tensor, labels: Tensor, class_weights: Sequence[float] | None = None
    ) -> Tensor:
        """Cross-entropy."""
        import tensorflow as tf

        classes = tf.reshape(tf.cast(labels, tf.int32), [-1])
        weights = tf.gather(tf.constant(class_weights or [1.0] * outputs.shape[-1]), classes)
        return weights * tf.nn.sparse_softmax_cross_entropy_with_logits(classes, outputs)

    def expected_losses(
        self, outputs: Tensor, values: Tensor, class_weights: Sequence[float] | None = None
    ) -> Tensor:
        import tensorflow as tf

        weights = tf.constant(class_weights or 1.0)
        return -tf.reduce_sum(weights * values * tf.nn.log_softmax(outputs), -1)

    def export_outputs(
        self, outputs: Tensor, names: Sequence[str], thresholds: Thresholds = ()
    ) -> dict[str, Tensor]:
        import keras
        import tensorflow as tf

        classes, probabilities = tf.constant(names), tf.nn.softmax(outputs)
        ratios = tf.cast(probabilities, tf.float64) / np.array(thresholds or 1.0)
        decisions = tf.argmax(ratios, -1)
        return {
            "label": tf.gather(classes, decisions),
            "confidence": self.answer_probability(probabilities, decisions, keras.ops),
            "probabilities": probabilities,
            "classes": tiled_names(classes, outputs),
        }

    def values(self, outputs: np.ndarray) -> np.ndarray:
        from scipy import special

        return special.softmax(outputs, axis=1)

    def decide(self, values: np.ndarray, thresholds: Thresholds = ()) -> np.ndarray:
        return (values / np.array(thresholds or 1.0)).argmax(1)

    def spell(self, labels: np.ndarray, names: Sequence[str]) -> list[Any]:
        return [names[index] for index in labels]

    def describe(self, label: Any, names: Sequence[str]) -> str:
        return f"class, {names[label]!r}"

    def prior(self, labels: np.ndarray, num_outputs: int) -> list[float]:
        return (np.bincount(labels, minlength=num_outputs) / len(labels)).tolist()

    def mistake_sizes(
        self, values: np.ndarray, labels: np.ndarray, thresholds: Thresholds = ()
    ) -> np.ndarray:
        return self.answer_probability(values, self.decide(values, thresholds))

    def calibration_loss(
        self, outputs: np.ndarray, labels: np.ndarray
    ) -> Callable[[float], float] | None:
        rows, classes = outputs.shape
        if classes < 2:
            return None
        logits = outputs - outputs.max(axis=1, keepdims=True)
        right = logits[np.arange(rows), labels].sum()
        target = smoothed(right, (logits.sum() - right) / (classes - 1), rows)
        return lambda scale: np.log(np.exp(scale * logits).sum(axis=1)).sum() - scale * target

    def thresholds_undoing(self, offsets: np.ndarray) -> np.ndarray:
        return self.values(-offsets[None])[0]

    def names_of(self, label: Any, names: Sequence[str]) -> list[str]:
        return [names[label]]

    def answer_probability(self, values: Tensor, decisions: Tensor, ops: Any = np) -> Tensor:
        return ops.sum(ops.where(decisions[:, None] == np.arange(values.shape[1]), values, 0), 1)

    def claims(
        self, values: np.ndarray, labels: np.ndarray, thresholds: Thresholds = ()
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        decisions = self.decide(values, thresholds)
        return [(self.answer_probability(values, decisions), decisions == labels)]

    def certainty(self, values: np.ndarray, thresholds: Thresholds = ()) -> np.ndarray:
        if thresholds:
            ratios = values / np.array(thresholds)
            values = ratios / ratios.sum(1, keepdims=True)
        second, first = np.sort(values, 1)[:, -2:].T
        return first - second


CLASSIFICATION = Classification()
