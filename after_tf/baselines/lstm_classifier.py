"""The classifier that Nevalainen (2020) put over frozen word embeddings."""

from typing import Any

import keras
import tensorflow as tf

_PROJECTION, _UNITS, _DROPOUT = 256, 512, 0.5


class LstmClassifier(keras.Model):
    """Maps [rows, words, width] vectors, padded at the end, and the rows' lengths to logits."""

    def __init__(self, width: int, num_outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.read = keras.Sequential(
            [
                keras.Input((None, width)),
                keras.layers.Dropout(_DROPOUT),
                keras.layers.Dense(_PROJECTION),
                keras.layers.LSTM(_UNITS, return_sequences=True),
            ]
        )
        self.decide = keras.Sequential(
            [
                keras.Input((_UNITS,)),
                keras.layers.Dropout(_DROPOUT),
                keras.layers.Dense(num_outputs),
            ]
        )
        self.built = True

    def call(self, vectors: tf.Tensor, lengths: tf.Tensor, training: bool = False) -> tf.Tensor:
        last = tf.gather(self.read(vectors, training=training), lengths - 1, batch_dims=1)
        return self.decide(last, training=training)
