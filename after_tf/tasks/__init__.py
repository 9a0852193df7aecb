"""The kinds of answer that a model can give. A new one is a file here and a line in the table."""

from after_tf.tasks.classification import CLASSIFICATION
from after_tf.tasks.multi_label import MULTI_LABEL
from after_tf.tasks.regression import REGRESSION
from after_tf.tasks.task_type import TaskType

__all__ = ["CLASSIFICATION", "MULTI_LABEL", "REGRESSION", "TASK_TYPES", "TaskType"]

TASK_TYPES: dict[str, TaskType] = {
    each.name: each for each in (CLASSIFICATION, MULTI_LABEL, REGRESSION)
}
