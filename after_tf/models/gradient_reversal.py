"""The gradient reversal layer of Ganin and Lempitsky (2015)."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="after_tf")
class GradientReversal(keras.layers.Layer):
    """The identity forwards; backwards, multiplies the gradient by `-weight`.

    What follows this layer minimises its loss as usual, while what precedes it maximises that
    loss, `weight` times as hard. A negative weight makes both minimise it.
    """

    def __init__(self, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # A number and not a variable: a custom gradient that reads one fails in mixed precision.
        self.weight = float(weight)
        self.supports_masking = True

    def call(self, inputs: tf.Tensor, strength: tf.Tensor | float = 1.0) -> tf.Tensor:
        """`strength` multiplies `weight`, for a schedule."""
        factor = -self.weight * strength

        @tf.custom_gradient
        def reverse(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
            return tf.identity(x), lambda up: tf.cast(factor, x.dtype) * tf.convert_to_tensor(up)

        return reverse(inputs)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "weight": self.weight}
