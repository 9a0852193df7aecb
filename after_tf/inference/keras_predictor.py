"""Predicts with a Keras model, on the packed path."""

import functools
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.packed.rewrites import without_slow_fusion
from after_tf.backbones.runs import require_whole_model
from after_tf.data.batches import Tokens, tokenize
from after_tf.data.lengths import by_length
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions
from after_tf.models.after_model import AfterModel
from after_tf.models.tracing import release_gradients
from after_tf.storage.run_folder import RunFolder
from after_tf.tokenizers.template import INPUTS


def load_model(folder: RunFolder) -> AfterModel:
    if not folder.model.exists():
        raise InputError(f"{folder.model} has been deleted. Restore it, or train again.")
    require_whole_model(folder.path)
    return keras.saving.load_model(folder.model, compile=False)


class Forward:
    """Applies a function of a backbone's inputs to rows, in batches of like length."""

    def __init__(self, function: Callable[..., tf.Tensor], width: int) -> None:
        self._function, self._width = function, width

    @functools.cached_property
    def _traced(self) -> Callable[[dict[str, tf.Tensor]], tf.Tensor]:
        # Concrete, or TensorFlow counts each instance's first call as a retracing, and warns.
        specs, function = (
            {name: tf.TensorSpec([None, None], tf.int32) for name in INPUTS},
            self._function,
        )
        traced = tf.function(lambda x: function(x), autograph=False).get_concrete_function(specs)
        release_gradients(traced)
        return traced

    def __call__(self, tokens: Tokens) -> np.ndarray:
        pad, found = tokens.padder(), np.empty((len(tokens), self._width), np.float32)
        with without_slow_fusion():
            for rows in by_length(tokens.lengths):
                found[rows] = self._traced(pad(rows)).numpy()
        return found


class KerasPredictor:
    """It keeps the temperature and the precision that the model has when it is first called.

    Attributes:
        outputs: Gives the task head's, for tokenized rows.
    """

    def __init__(self, model: AfterModel, task: Task) -> None:
        self.model, self.task = model, task
        self.outputs = Forward(lambda inputs: model(inputs)["task"], task.num_outputs)

    def __call__(self, columns: Sequence[Sequence[str]]) -> Predictions:
        return Predictions.from_outputs(self.task, self.outputs(self.tokenize(columns)))

    def tokenize(self, columns: Sequence[Sequence[str]]) -> Tokens:
        return tokenize(self.model.tokenizer.encode, columns)
