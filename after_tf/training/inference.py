"""The task head's outputs for tokenized rows, on the packed path."""

import numpy as np
import tensorflow as tf

from after_tf.data.batches import Tokens, by_length
from after_tf.models.after_model import AfterModel

_INPUTS = ("token_ids", "segment_ids", "padding_mask")


class Inference:
    def __init__(self, model: AfterModel) -> None:
        self._units = model.task_head.units
        self._forward = tf.function(
            lambda inputs: model(inputs)["task"],
            input_signature=[{name: tf.TensorSpec([None, None], tf.int32) for name in _INPUTS}],
            autograph=False,
        )

    def __call__(self, tokens: Tokens) -> np.ndarray:
        pad = tokens.padder()
        outputs = np.empty((len(tokens), self._units), np.float32)
        for rows in by_length(tokens.lengths):
            outputs[rows] = self._forward(pad(rows)).numpy()
        return outputs
