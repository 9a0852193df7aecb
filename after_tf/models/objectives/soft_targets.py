"""Learning from a model's answers on unlabelled rows, a teacher's or the run's own."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf

from after_tf.models.objectives.objective import Objective, Tensors
from after_tf.tasks import TaskType


@dataclasses.dataclass(frozen=True)
class SoftTargets(Objective):
    """The task's loss, as it is expected under each row's `soft` targets, times its `soft_weight`.

    `soft` holds a probability for each class or, for regression, a score as `Targets` encodes it.
    Both are float32.
    """

    name, streams = "soft", ("unlabelled",)

    task_type: TaskType
    class_weights: Sequence[float] | None = None

    def measure(self, outputs: Tensors, batch: Tensors) -> Sequence[tf.Tensor]:
        logits, soft = outputs["task"], batch["soft"]
        weights = tf.constant(self.class_weights or 1.0)
        if self.task_type.one_class_a_row:
            losses = -tf.reduce_sum(weights * soft * tf.nn.log_softmax(logits), -1)
        elif self.task_type.several_labels_a_row:
            cells = tf.nn.weighted_cross_entropy_with_logits(soft, logits, weights)
            losses = tf.reduce_mean(cells, -1)
        else:
            losses = self.task_type.losses(logits, soft)
        return [losses * batch["soft_weight"]]
