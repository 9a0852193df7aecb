"""Writes the SavedModel: the tokenizer, the encoder and the task head, in float32."""

from collections.abc import Mapping
from pathlib import Path

import keras
import tensorflow as tf

from after_tf.data.task import Task
from after_tf.models.after_model import AfterModel
from after_tf.serving.outputs import graph_outputs
from after_tf.serving.signatures import TEXT_SIGNATURE, TOKEN_SIGNATURE


def write_saved_model(model: AfterModel, task: Task, path: Path) -> None:
    def answer(inputs: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return graph_outputs(model, task, inputs)

    token_names = ["token_ids", "padding_mask"]
    if task.is_pair and model.encoder.reads_segments:
        token_names.append("segment_ids")

    def from_text(*texts: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer(model.tokenizer(*texts))

    def from_tokens(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        inputs = dict(zip(token_names, tensors, strict=True))
        return answer({"segment_ids": tf.zeros_like(tensors[0]), **inputs})

    # An ExportArchive, because a Keras model inside a plain tf.Module does not load in a Session.
    # It finds the variables that its endpoints use; tracking the layers would store each twice.
    archive = keras.export.ExportArchive()
    for name, function, specs in (
        (TEXT_SIGNATURE, from_text, [tf.TensorSpec([None], tf.string, n) for n in task.inputs]),
        (
            TOKEN_SIGNATURE,
            from_tokens,
            [tf.TensorSpec([None, None], tf.int32, n) for n in token_names],
        ),
    ):
        archive.add_endpoint(name, tf.autograph.experimental.do_not_convert(function), specs)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    archive.write_out(str(path), options, verbose=False)
