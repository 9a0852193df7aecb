"""What the rest of the library asks of any backbone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

_DEVIATION = 0.02


class Encoder(keras.layers.Layer):
    """Maps `token_ids`, `padding_mask` and perhaps `segment_ids` to a float32 summary of each row.

    Its weights are float32, and its dtype policy sets the type of the matrix products.

    Attributes:
        width: The size of a summary.
    """

    width: int
    reads_segments: bool

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # The number of tokens depends on the data.
        self.seed_generator = keras.random.SeedGenerator()

    @property
    def pooler(self) -> keras.layers.Dense:
        """The layer that makes the summary."""
        raise NotImplementedError

    @property
    def blocks(self) -> Sequence[keras.layers.Layer]:
        """The Transformer layers, from the bottom up."""
        raise NotImplementedError

    def layer_states(self, inputs: Mapping[str, tf.Tensor]) -> list[tf.Tensor]:
        """Each layer's output for every real token, row after row, of rows padded at the end."""
        raise NotImplementedError

    def depths(self, weights: Sequence[keras.Variable]) -> list[int]:
        """0 for the pooler and what is not the encoder's, 1 for the top layer, and so on down."""
        known = dict.fromkeys(map(id, self.weights), len(self.blocks) + 1)
        for depth, layer in enumerate([self.pooler, *reversed(self.blocks)]):
            known |= dict.fromkeys(map(id, layer.weights), depth)
        return [known.get(id(weight), 0) for weight in weights]

    def reset_pooler(self, seed: int) -> None:
        """Draws the weights of a pooler that the checkpoint did not have."""
        kernel = self.pooler.kernel
        kernel.assign(keras.random.truncated_normal(kernel.shape, stddev=_DEVIATION, seed=seed))

    def reset_top(self, count: int, seed: int) -> None:
        """Draws the top layers and the pooler anew, as Zhang et al. (2021) do."""
        seeds = keras.random.SeedGenerator(seed + 1)  # The heads use the stream of `seed`.
        for layer in (*self.blocks[-count:], self.pooler):
            for weight in layer.trainable_weights:
                if weight.name in ("bias", "beta", "gamma"):
                    weight.assign(tf.fill(weight.shape, float(weight.name == "gamma")))
                else:
                    weight.assign(
                        keras.random.truncated_normal(weight.shape, 0, _DEVIATION, seed=seeds)
                    )

    def compute_output_spec(self, inputs: Any, **_: Any) -> keras.KerasTensor:
        return keras.KerasTensor((inputs["token_ids"].shape[0], self.width))

    def _dropout_keys(self, count: int, seed: tf.Tensor | None) -> Iterator[tf.Tensor]:
        seed = tf.cast(self.seed_generator.next() if seed is None else seed, tf.int32)
        bits = tf.random.stateless_uniform([count, 2], seed, None, None, tf.int32, alg="philox")
        return iter(tf.unstack(tf.bitcast(bits, tf.uint32)))


def new_pooler(width: int) -> keras.layers.Dense:
    initializer = keras.initializers.TruncatedNormal(stddev=_DEVIATION)
    pooler = keras.layers.Dense(
        width, "tanh", kernel_initializer=initializer, dtype="float32", name="pooler"
    )
    pooler.build((None, width))
    return pooler
