"""What the rest of the library asks of any backbone."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from after_tf.backbones.pooling import POOLINGS
from after_tf.backbones.tracing import release_gradients
from after_tf.backbones.windows import Windows
from after_tf.errors import InputError
from after_tf.tokenizers.template import INPUTS

Inputs = Mapping[str, tf.Tensor]

_DEVIATION = 0.02


class Encoder(keras.layers.Layer):
    """Maps `token_ids`, `padding_mask` and perhaps `segment_ids` to a float32 summary of each row.

    Its weights are float32, and its dtype policy sets the type of the matrix products. A `seed` is
    two integers that fix the dropout masks. The methods that give states drop nothing without one.

    Attributes:
        width: The size of a summary.
        pooling: A name in `POOLINGS`.
        windows: How rows are cut, if they may be too long for the backbone. Only `call` does that.
        fuses_kernels: Whether training compiles what lies between a packed pass's matrix products.
    """

    width: int
    reads_segments: bool
    fuses_kernels = True

    def __init__(
        self, pooling: str = "first", windows: Mapping[str, int] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if pooling not in POOLINGS:
            raise InputError(f"The pooling {pooling} is not one of {', '.join(POOLINGS)}.")
        self.pooling, self.windows = pooling, Windows(**windows) if windows else None
        self.supports_jit = False  # The number of tokens depends on the data.
        self.seed_generator = keras.random.SeedGenerator()
        self._traced = functools.cache(self._trace)

    def call(
        self, inputs: Inputs, training: bool = False, seed: tf.Tensor | None = None
    ) -> tf.Tensor:
        if training and seed is None:
            seed = self.seed_generator.next()

        def summarize(rows: Inputs) -> tf.Tensor:
            return POOLINGS[self.pooling].pool(self, rows, seed if training else None)

        return self.windows.pool(inputs, summarize) if self.windows else summarize(inputs)

    def traced(self) -> Callable[[Inputs], tf.Tensor]:
        """`call` on all of `INPUTS`, for inference. One graph serves until a setting changes."""
        return self._traced(self.compute_dtype, self.pooling, self.windows, len(self.weights))

    def _trace(self, *_settings: Any) -> Callable[[Inputs], tf.Tensor]:
        # Concrete, or TensorFlow counts each instance's first call as a retracing, and warns.
        specs = {name: tf.TensorSpec([None, None], tf.int32) for name in INPUTS}
        traced = tf.function(lambda x: self(x), autograph=False).get_concrete_function(specs)
        release_gradients(traced)
        return traced

    @property
    def pooler(self) -> keras.layers.Dense:
        """The dense layer over the summary token."""
        raise NotImplementedError

    @property
    def blocks(self) -> Sequence[keras.layers.Layer]:
        """The Transformer layers, from the bottom up."""
        raise NotImplementedError

    def summary_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tf.Tensor:
        """[rows, width] The last layer's output for the token that stands for each row."""
        raise NotImplementedError

    def row_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        """[rows, length, width] The last layer's output, and which of it is real: never none."""
        raise NotImplementedError

    def layer_states(self, inputs: Inputs, seed: tf.Tensor | None = None) -> list[tf.Tensor]:
        """Each layer's output for every real token, row after row, of rows padded at the end."""
        raise NotImplementedError

    def add_adapters(self, rank: int) -> None:
        """Gives the query and value projections LoRA's factors, and freezes all else."""
        raise NotImplementedError

    def freeze_unused_pooler(self) -> None:
        """It would have no gradient."""
        if not POOLINGS[self.pooling].uses_pooler:
            self.pooler.trainable = False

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

    def get_config(self) -> dict[str, Any]:
        windows = dataclasses.asdict(self.windows) if self.windows else None
        return {**super().get_config(), "pooling": self.pooling, "windows": windows}


class KerasNLPEncoder(Encoder):
    """An encoder whose weights stay in a KerasNLP backbone. One without a pooler gets a new one."""

    def __init__(self, backbone: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.backbone = backbone
        self.width = backbone.hidden_dim
        self.reads_segments = "segment_ids" in backbone.input
        if not hasattr(backbone, "pooled_dense"):
            self.new_pooler = new_pooler(self.width)
        self.add_own_weights()
        self.freeze_unused_pooler()
        self.built = True

    def add_own_weights(self) -> None:
        """Any that the backbone has no place for."""

    def add_adapters(self, rank: int) -> None:
        self.backbone.enable_lora(rank)

    @property
    def pooler(self) -> keras.layers.Dense:
        return getattr(self.backbone, "pooled_dense", None) or self.new_pooler

    @property
    def blocks(self) -> Sequence[keras.layers.Layer]:
        return keras.tree.flatten(list(self.backbone.transformer_layers))  # ALBERT's are in groups.

    def get_config(self) -> dict[str, Any]:
        backbone = keras.saving.serialize_keras_object(self.backbone)
        return {**super().get_config(), "backbone": backbone}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        backbone = keras.saving.deserialize_keras_object(config["backbone"])
        return cls(**{**config, "backbone": backbone})


def dropout_keys(count: int, seed: tf.Tensor) -> Iterator[tf.Tensor]:
    """Each is two uint32."""
    seed = tf.cast(seed, tf.int32)
    bits = tf.random.stateless_uniform([count, 2], seed, None, None, tf.int32, alg="philox")
    return iter(tf.unstack(tf.bitcast(bits, tf.uint32)))


def new_pooler(width: int) -> keras.layers.Dense:
    initializer = keras.initializers.TruncatedNormal(stddev=_DEVIATION)
    pooler = keras.layers.Dense(
        width, "tanh", kernel_initializer=initializer, dtype="float32", name="pooler"
    )
    pooler.build((None, width))
    return pooler
