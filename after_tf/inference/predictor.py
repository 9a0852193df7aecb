"""Predicts in this process with a run's SavedModel, so that its answers are the served ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  (Registers the text ops.)

from after_tf.backbones.packed.rewrites import without_slow_fusion
from after_tf.data.lengths import by_length
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.evaluation.predictions import Predictions, empty_outputs
from after_tf.inference.full_precision import full_precision
from after_tf.serving.damage import damage, rebuilding_advice
from after_tf.serving.signatures import TEXT_SIGNATURE
from after_tf.storage.disk import plain_name

_CHARACTERS_A_TOKEN = 4


def load_saved_model(saved_model: Path) -> Any:
    try:
        with plain_name(saved_model) as name:
            return tf.saved_model.load(name)
    except Exception as error:  # TensorFlow has an error of another class for each file.
        fault = damage(saved_model) or f"{saved_model} does not load ({str(error)[:200]})"
        raise InputError(f"{fault}. {rebuilding_advice(saved_model)}") from error


class Predictor:
    def __init__(self, saved_model: Path, task: Task, max_length: int) -> None:
        self._loaded = load_saved_model(saved_model)
        self._task, self._max_length = task, max_length

    def __call__(self, columns: Sequence[Sequence[str]]) -> Predictions:
        """A column for each of the task's inputs."""
        serve = self._loaded.signatures[TEXT_SIGNATURE]
        found = empty_outputs(self._task, len(columns[0]), serve.structured_outputs)
        sizes = np.sum([[len(text) for text in column] for column in columns], 0, dtype=np.int64)
        lengths = np.minimum(sizes // _CHARACTERS_A_TOKEN + 2, self._max_length)
        for rows in by_length(lengths):
            inputs = {
                name: tf.constant([column[row].encode(errors="replace") for row in rows])
                for name, column in zip(self._task.inputs, columns, strict=True)
            }
            with without_slow_fusion(), full_precision():
                outputs = serve(**inputs)
            for name, values in found.items():
                values[rows] = outputs[name].numpy()
        return Predictions.from_export(self._task, found)
