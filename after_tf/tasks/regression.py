"""A score for each row. Labels are float32."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from after_tf.tasks.targets import Targets
from after_tf.tasks.task_type import TaskType, Tensor, Thresholds


class Regression(TaskType):
    name = "regression"
    has_classes = False
    metrics = curve_metrics = ("pearson", "spearman")
    metric_names = MappingProxyType({"loss": "mean squared error"})
    constant_answer = "the mean"
    export_key = "score"

    def targets(
        self, labels: np.ndarray, num_outputs: int, *, balance: float, standardize: bool
    ) -> Targets:
        if not standardize:
            return Targets()
        scores = labels.astype(np.float64)
        return Targets(shift=float(scores.mean()), scale=float(scores.std()))

    def losses(
        self, outputs: Tensor, labels: Tensor, class_weights: Sequence[float] | None = None
    ) -> Tensor:
        """Squared error."""
        import tensorflow as tf

        labels = tf.reshape(tf.cast(labels, outputs.dtype), tf.shape(outputs))
        return tf.square(outputs - labels)[:, 0]

    def export_outputs(
        self, outputs: Tensor, names: Sequence[str], thresholds: Thresholds = ()
    ) -> dict[str, Tensor]:
        return {"score": outputs[:, 0]}

    def values(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def decide(self, values: np.ndarray, thresholds: Thresholds = ()) -> np.ndarray:
        return values

    def spell(self, labels: np.ndarray, names: Sequence[str]) -> list[Any]:
        return [float(str(value)) for value in labels]  # A float32's 0.1 stays 0.1.

    def describe(self, label: Any, names: Sequence[str]) -> str:
        return "score"


REGRESSION = Regression()
