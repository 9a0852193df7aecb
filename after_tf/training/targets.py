"""How labels are presented to the loss: rare classes weighted up, and scores standardised."""

import dataclasses

import numpy as np

from after_tf.config import Recipe
from after_tf.data.task import Split, Task
from after_tf.training.settings import Settings

_IMBALANCE = 3  # Below this ratio between class sizes, no class is rare.


@dataclasses.dataclass(frozen=True)
class Targets:
    """The head is trained on `(label - shift) / scale`.

    Attributes:
        class_weights: The weight of each class's rows or, for multi-label, of each label's
            positive rows against its negative ones.
    """

    class_weights: list[float] | None = None
    shift: float = 0.0
    scale: float = 1.0

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return ((labels - np.float64(self.shift)) / self.scale).astype(labels.dtype)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.scale + self.shift


def choose_targets(task: Task, train: Split, settings: Settings | Recipe) -> Targets:
    if task.task_type == "regression":
        if not settings.standardize_scores:
            return Targets()
        scores = train.labels.astype(np.float64)
        return Targets(shift=float(scores.mean()), scale=float(scores.std()))
    counts = train.class_counts(task.num_outputs)
    others = len(train) - counts if task.task_type == "multi_label" else counts.max()
    ratios = np.where(counts > 0, np.maximum(others / np.maximum(counts, 1), 1), 1)
    if not settings.balance or ratios.max() < _IMBALANCE:
        return Targets()
    weights = ratios**settings.balance
    if task.task_type == "classification":
        weights /= np.average(
            weights, weights=counts
        )  # The task loss keeps its size beside lambda.
    return Targets(class_weights=weights.tolist())
