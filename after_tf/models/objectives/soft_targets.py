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
        losses = self.task_type.expected_losses(outputs["task"], batch["soft"], self.class_weights)
        return [losses * batch["soft_weight"]]
