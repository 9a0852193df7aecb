"""Predicts with a Keras model, on the packed path."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.encoder import Encoder
from after_tf.backbones.packed.rewrites import without_slow_fusion
from after_tf.backbones.runs import require_whole_model
from after_tf.data.batches import Tokens, tokenize
from after_tf.data.lengths import by_length
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.inference.full_precision import full_precision
from after_tf.models.after_model import AfterModel
from after_tf.storage.run_folder import RunFolder


def load_model(folder: RunFolder) -> AfterModel:
    if not folder.model.exists():
        raise InputError(f"{folder.model} has been deleted. Restore it, or train again.")
    require_whole_model(folder.path)
    return keras.saving.load_model(folder.model, compile=False)


class Forward:
    """An encoder's summaries of rows, in batches of like length, or what `then` makes of them."""

    def __init__(
        self, encoder: Encoder, width: int, then: Callable[[tf.Tensor], tf.Tensor] = tf.identity
    ) -> None:
        self._encoder, self._width, self._then = encoder, width, then

    def __call__(self, tokens: Tokens) -> np.ndarray:
        pad, found = tokens.padder(), np.empty((len(tokens), self._width), np.float32)
        summarize = self._encoder.traced()
        with without_slow_fusion(), full_precision():
            for rows in by_length(tokens.lengths):
                found[rows] = self._then(summarize(pad(rows))).numpy()
        return found


class KerasPredictor:
    """`outputs` gives the task head's, for tokenized rows."""

    def __init__(self, model: AfterModel, task: Task) -> None:
        self.model, self.task = model, task
        self.outputs = Forward(model.encoder, task.num_outputs, model.logits_of)

    def __call__(self, columns: Sequence[Sequence[str]]) -> Predictions:
        return Predictions.from_outputs(self.task, self.outputs(self.tokenize(columns)))

    def tokenize(self, columns: Sequence[Sequence[str]]) -> Tokens:
        return tokenize(self.model.tokenizer.encode, columns)
