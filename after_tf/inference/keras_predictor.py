"""Predicts with a Keras model, on the packed path."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from after_tf.data.batches import INPUTS, Tokens, by_length, tokenize
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.models.after_model import AfterModel
from after_tf.storage.run_folder import RunFolder


def load_model(folder: RunFolder) -> AfterModel:
    if not folder.model.exists():
        raise InputError(f"{folder.model} has been deleted.")
    return keras.saving.load_model(folder.model, compile=False)


class KerasPredictor:
    """It keeps the temperature and the precision that the model has when it is first called."""

    def __init__(self, model: AfterModel, task: Task) -> None:
        self.model, self._task = model, task
        self._forward = tf.function(
            lambda inputs: model(inputs)["task"],
            input_signature=[{name: tf.TensorSpec([None, None], tf.int32) for name in INPUTS}],
            autograph=False,
        )

    def __call__(self, columns: Sequence[Sequence[str]]) -> Predictions:
        return Predictions.from_outputs(self._task, self.outputs(self.tokenize(columns)))

    def tokenize(self, columns: Sequence[Sequence[str]]) -> Tokens:
        return tokenize(self.model.tokenizer.encode, columns)

    def outputs(self, tokens: Tokens) -> np.ndarray:
        """The task head's."""
        pad = tokens.padder()
        outputs = np.empty((len(tokens), self._task.num_outputs), np.float32)
        for rows in by_length(tokens.lengths):
            outputs[rows] = self._forward(pad(rows)).numpy()
        return outputs
