"""Trains the LSTM classifier over embeddings that are already computed."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from after_tf.baselines.lstm_classifier import LstmClassifier
from after_tf.data.lengths import by_length
from after_tf.data.task import Task
from after_tf.evaluation.metrics import score
from after_tf.evaluation.predictions import Predictions
from after_tf.tasks.targets import Targets

_CLIP_NORM, _PATIENCE = 5.0, 5
_BATCH, _LARGE_EMBEDDING_BATCH = 32, 8
_PAPER_EPOCHS, _PAPER_RATE = 15, 0.1
_EPOCHS, _MIN_STEPS, _MAX_EPOCHS, _RATE = 6, 200, 30, 2e-3
_SORTED_BATCHES = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """`parts` has, for each of the embeddings that are stacked, an array for each row."""

    parts: Sequence[Sequence[np.ndarray]]
    labels: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.array(list(map(len, self.parts[0])))

    def batch(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stacked = [np.hstack([part[row] for part in self.parts]) for row in rows]
        padded = keras.utils.pad_sequences(stacked, dtype="float32", padding="post")
        return padded, np.array(list(map(len, stacked)), np.int32)


class FrozenTrainer:
    """`paper` is Nevalainen's SGD. Otherwise it is Adam, at a rate that falls linearly to 0.

    `seed` orders the rows. The weights and dropout follow Keras's global seed.
    """

    def __init__(self, task: Task, targets: Targets, width: int, *, paper: bool, seed: int) -> None:
        self._task, self._targets, self._paper = task, targets, paper
        self._generator = np.random.default_rng(seed)
        self.model = LstmClassifier(width, task.num_outputs)
        kind, rate = (
            (keras.optimizers.SGD, _PAPER_RATE) if paper else (keras.optimizers.Adam, _RATE)
        )
        self.optimizer = kind(rate, global_clipnorm=_CLIP_NORM)
        self.optimizer.build(self.model.trainable_variables)
        self._inputs = [tf.TensorSpec([None, None, width]), tf.TensorSpec([None], tf.int32)]
        self._forward = tf.function(self.model.call, self._inputs, autograph=False)

    def fit(self, train: Examples, dev: Examples | None, *, select_by: str, large: bool) -> None:
        """Without `dev` the last epoch is kept. `large` is for a language model's embeddings."""
        size = _LARGE_EMBEDDING_BATCH if self._paper and large else _BATCH
        per_epoch = math.ceil(len(train.labels) / size)
        epochs = min(max(_EPOCHS, math.ceil(_MIN_STEPS / per_epoch)), _MAX_EPOCHS)
        labels = self._targets.encode(train.labels)
        update, best, weights, stalled = self._make_update(labels), -math.inf, None, 0
        for epoch in range(_PAPER_EPOCHS if self._paper else epochs):
            for step, rows in enumerate(self._batches(train.lengths, size), epoch * per_epoch):
                if not self._paper:
                    self.optimizer.learning_rate = _RATE * (1 - step / (epochs * per_epoch))
                update(*train.batch(rows), labels[rows])
            if dev is None:
                continue
            value = score(self.predict(dev), dev.labels)[select_by]
            value, stalled = -value if select_by == "loss" else value, stalled + 1
            if value > best:
                best, weights, stalled = value, self.model.get_weights(), 0
            elif self._paper and stalled % _PATIENCE == 0:
                self.optimizer.learning_rate = self.optimizer.learning_rate / 2
        if weights:
            self.model.set_weights(weights)

    def predict(self, examples: Examples) -> Predictions:
        outputs = np.empty((len(examples.labels), self._task.num_outputs), np.float32)
        for rows in by_length(examples.lengths):
            outputs[rows] = self._forward(*examples.batch(rows))
        return Predictions.from_outputs(self._task, self._targets.decode(outputs))

    def _batches(self, lengths: np.ndarray, size: int) -> Iterator[np.ndarray]:
        """Rows of like length go together, a few batches at a time, to save on padding."""
        order = self._generator.permutation(len(lengths))
        for start in range(0, len(order), size * _SORTED_BATCHES):
            rows = order[start : start + size * _SORTED_BATCHES]
            rows = rows[np.argsort(lengths[rows], kind="stable")]
            for first in self._generator.permutation(np.arange(0, len(rows), size)):
                yield rows[first : first + size]

    def _make_update(self, labels: np.ndarray) -> Callable[..., None]:
        def update(vectors: tf.Tensor, lengths: tf.Tensor, labels: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                outputs = self.model(vectors, lengths, training=True)
                weights = self._targets.class_weights
                loss = tf.reduce_mean(self._task.task_type.losses(outputs, labels, weights))
            variables = self.model.trainable_variables
            self.optimizer.apply(tape.gradient(loss, variables), variables)

        spec = tf.TensorSpec([None, *labels.shape[1:]], labels.dtype)
        return tf.function(update, [*self._inputs, spec], autograph=False)
