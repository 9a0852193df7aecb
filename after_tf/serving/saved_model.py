"""Writes the SavedModel: the tokenizer, the encoder and the task head, in float32."""

from collections.abc import Sequence
from pathlib import Path

import keras
import tensorflow as tf

from after_tf.data.task import Task
from after_tf.models.after_model import AfterModel
from after_tf.serving import limits
from after_tf.serving.outputs import graph_outputs, token_inputs
from after_tf.serving.parts import Outputs, in_parts, require
from after_tf.serving.signatures import TEXT_SIGNATURE, TOKEN_SIGNATURE
from after_tf.tokenizers.template import Template

# Tokenizing this many bytes takes about as much memory as encoding one token.
_BYTES_A_TOKEN = 64


def write_saved_model(model: AfterModel, task: Task, path: Path) -> None:
    tokenizer, summarize = model.tokenizer, model.encoder.traced()
    token_names = token_inputs(model, task)

    def answer_texts(*texts: tf.Tensor) -> Outputs:
        return graph_outputs(model, task, summarize(tokenizer(*texts)))

    def answer_tokens(*tensors: tf.Tensor) -> Outputs:
        inputs = dict(zip(token_names, tensors, strict=True))
        ids = inputs["token_ids"]
        inputs["padding_mask"] = tf.where(_servers_padding(ids, tokenizer.template), 0, tensors[1])
        return graph_outputs(model, task, summarize({"segment_ids": tf.zeros_like(ids), **inputs}))

    def from_text(*texts: tf.Tensor) -> Outputs:
        with tf.control_dependencies(_checks(task, texts)):
            size = tf.add_n([tf.strings.length(column) for column in texts])
        # Short of rare ligatures, no text has more tokens than bytes.
        tokens = tf.maximum(tf.minimum(size, tokenizer.max_length), size // _BYTES_A_TOKEN)
        return in_parts(answer_texts, texts, tokens)

    def from_tokens(*tensors: tf.Tensor) -> Outputs:
        rows, width = tf.unstack(tf.shape(tensors[0]))
        most = limits.most_token_columns(tokenizer.max_length)
        narrow = require(width <= most, f"A row may have at most {most:,} tokens.")
        with tf.control_dependencies([narrow, *_checks(task, tensors)]):
            tokens = tf.fill([rows], width)
        return in_parts(answer_tokens, tensors, tokens)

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


def _checks(task: Task, inputs: Sequence[tf.Tensor]) -> list[tf.Operation]:
    (first, *others), most = map(tf.shape, inputs), limits.most_rows(task)
    return [
        require(first[0] <= most, f"A request may have at most {most:,} rows."),
        *(require(tf.reduce_all(x == first), "The inputs differ in shape.") for x in others),
    ]


def _servers_padding(ids: tf.Tensor, template: Template) -> tf.Tensor:
    """Where TF Serving has padded a request to batch it with a wider one.

    With `pad_variable_length_inputs` it pads each tensor with its first element, so the mask gets
    ones, and the ids get the opening token or, where rows are padded on the left, any token.
    """
    columns, closes = tf.range(tf.shape(ids)[1]), ids == template.closing[-1]
    closes &= ids != tf.roll(ids, 1, 1)  # The padding may be that very token.
    end = tf.reduce_max(tf.where(closes, columns, 0), 1, keepdims=True)
    return (columns > end) & (end > 0 if template.pads_left else ids == template.opening[0])
