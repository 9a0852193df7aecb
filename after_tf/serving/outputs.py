"""What every export answers, as a graph."""

import keras
import tensorflow as tf

from after_tf.data.task import Task
from after_tf.models.after_model import AfterModel


def graph_outputs(model: AfterModel, task: Task, summaries: tf.Tensor) -> dict[str, tf.Tensor]:
    """From the encoder's summaries. `Predictions.from_export` reads them."""
    logits = model.task_head(model.features_of(summaries)) / model.temperature
    outputs = task.task_type.export_outputs(logits, task.label_names, task.thresholds)
    if task.task_type.has_classes:
        outputs["confidence"] = task.capped(
            outputs["confidence"], outputs["probabilities"], keras.ops
        )
    if task.min_precision:
        outputs["accepted"] = task.accepts(outputs["confidence"])
    return outputs
