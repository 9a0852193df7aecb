"""The task's own loss, on the labelled rows."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf

from after_tf.models.objectives.objective import Objective, Tensors
from after_tf.tasks import TaskType


@dataclasses.dataclass(frozen=True)
class TaskLoss(Objective):
    name, streams = "task", ("labelled",)

    task_type: TaskType
    class_weights: Sequence[float] | None = None

    def measure(self, outputs: Tensors, batch: Tensors) -> Sequence[tf.Tensor]:
        return [self.task_type.losses(outputs["task"], batch["task"], self.class_weights)]
