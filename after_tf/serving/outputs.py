"""What every export takes and answers, as a graph."""

import keras
import tensorflow as tf

from after_tf.data.task import Task
from after_tf.models.after_model import AfterModel


def token_inputs(model: AfterModel, task: Task) -> list[str]:
    """The names of an export's inputs, where it takes tokens."""
    has_segments = task.is_pair and model.encoder.reads_segments
    return ["token_ids", "padding_mask", *(["segment_ids"] if has_segments else [])]


def graph_outputs(model: AfterModel, task: Task, summaries: tf.Tensor) -> dict[str, tf.Tensor]:
    """From the encoder's summaries. `Predictions.from_export` reads them."""
    logits = model.logits_of(summaries)
    outputs = task.task_type.export_outputs(logits, task.label_names, task.thresholds)
    if task.task_type.has_classes:
        outputs["confidence"] = task.capped(
            outputs["confidence"], outputs["probabilities"], keras.ops
        )
    if task.min_precision:
        outputs["accepted"] = task.accepts(outputs["confidence"])
    return outputs
