"""Spreads an encoder's summaries out, so that a linear head reads them by their angles."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="after_tf")
class Centring(keras.layers.Layer):
    """Gives the direction from `centre` to a summary's own direction, with entries of size 1.

    Sentence encoders such as e5 crowd every text into one narrow cone, whose axis `centre` is.
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.centre = self.add_weight((width,), "zeros", trainable=False, name="centre")
        self.length = width**0.5
        self.built = True

    def call(self, summaries: tf.Tensor) -> tf.Tensor:
        offsets = tf.math.l2_normalize(summaries, -1) - self.centre
        return tf.math.l2_normalize(offsets, -1) * self.length

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.centre.shape[0]}
