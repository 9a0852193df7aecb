"""ModernBERT (Warner et al., 2024) on packed tokens. KerasNLP has no such backbone.

Its layers normalise their input, have no biases, turn queries and keys by their positions, and
gate their feed-forward part. Most attend only to nearby tokens. As in its pretraining, dropout
falls on the attention's output alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.encoder import Inputs, dropout_keys, new_pooler
from after_tf.backbones.packed import kernels
from after_tf.backbones.packed.forward_pass import PackedPass, look_up, read
from after_tf.backbones.packed.packed_encoder import PackedStates
from after_tf.backbones.packed.packing import Packing, packing_of


class ModernBertBlock(keras.layers.Layer):
    """The first has no norm before its attention, and the last has one more after it all."""

    def __init__(self, width: int, inner: int, is_first: bool, is_last: bool) -> None:
        super().__init__(dtype="float32")
        self.attention_norm = None if is_first else _norm(width)
        self.query, self.key, self.value, self.merge = (_dense(width, width) for _ in range(4))
        self.feedforward_norm = _norm(width)
        self.widen, self.narrow = _dense(width, 2 * inner), _dense(inner, width)
        self.final_norm = _norm(width) if is_last else None
        self.built = True


@keras.saving.register_keras_serializable(package="after_tf")
class ModernBertEncoder(PackedStates):
    """Takes a padded batch, and does arithmetic on its real tokens only.

    Args:
        local_layers: Those in which a token sees `reach` positions to each side, and no more.
        global_base: Sets the rotary frequencies of the other layers, as `local_base` does theirs.
    """

    def __init__(
        self,
        *,
        vocabulary_size: int,
        num_layers: int,
        num_heads: int,
        width: int,
        inner: int,
        max_length: int,
        local_layers: Sequence[int],
        reach: int,
        global_base: float,
        local_base: float,
        activation: str,
        layer_norm_epsilon: float,
        dropout: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.num_heads, self.inner, self.max_length = (
            width,
            num_heads,
            inner,
            max_length,
        )
        self.local_layers, self.reach = tuple(local_layers), reach
        self.global_base, self.local_base = global_base, local_base
        self.activation, self.layer_norm_epsilon = activation, layer_norm_epsilon
        self.dropout, self.reads_segments = dropout, False
        self.word_embeddings = self.add_weight(
            (vocabulary_size, width), "zeros", "float32", name="embeddings"
        )
        self.embedding_norm = _norm(width)
        self.transformer_layers = [
            ModernBertBlock(width, inner, index == 0, index == num_layers - 1)
            for index in range(num_layers)
        ]
        self.new_pooler = new_pooler(width)
        self.freeze_unused_pooler()
        self.built = True

    @property
    def pooler(self) -> keras.layers.Dense:
        return self.new_pooler

    @property
    def blocks(self) -> Sequence[ModernBertBlock]:
        return self.transformer_layers

    def add_adapters(self, rank: int) -> None:
        for weight in self.weights:
            weight.trainable = False
        for block in self.blocks:
            block.query.enable_lora(rank)
            block.value.enable_lora(rank)

    def _run(
        self, inputs: Inputs, seed: tf.Tensor | None, first_tokens_only: bool = False
    ) -> tuple[list[tf.Tensor], Packing]:
        keys = None if seed is None else dropout_keys(len(self.blocks), seed)
        packing = packing_of(inputs, few_shapes=seed is not None, compiled=self.fuses_kernels)
        forward = _Pass(self, packing, keys)
        x = look_up(read(self.word_embeddings), packing.per_token(inputs["token_ids"]))
        states = [forward.normalize(self.embedding_norm, x, "float32")]
        for index, block in enumerate(self.blocks):
            states.append(forward.layer(block, states[-1], index in self.local_layers))
        last = look_up(states[-1], packing.first_tokens) if first_tokens_only else states[-1]
        states[-1] = forward.normalize(self.blocks[-1].final_norm, last, "float32")
        return states[1:], packing

    def get_config(self) -> dict[str, Any]:
        sizes = ("num_heads", "width", "inner", "max_length", "reach")
        names = (*sizes, "global_base", "local_base", "activation", "layer_norm_epsilon", "dropout")
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in names},
            "vocabulary_size": self.word_embeddings.shape[0],
            "num_layers": len(self.blocks),
            "local_layers": list(self.local_layers),
        }


class _Pass(PackedPass):
    """The sum that runs through the layers grows to tens of thousands, and so stays in float32."""

    def __init__(
        self, encoder: ModernBertEncoder, packing: Packing, keys: Iterator[tf.Tensor] | None
    ) -> None:
        super().__init__(encoder, encoder.num_heads, packing, keys)
        self.encoder = encoder
        near = tf.abs(self.distances(self.among_rows)) <= encoder.reach
        self.local_bias = self.among_rows.bias + kernels.attention_bias(near)
        self.local_angles = self._angles(encoder.local_base)
        self.global_angles = self._angles(encoder.global_base)

    def layer(self, block: ModernBertBlock, x: tf.Tensor, is_local: bool) -> tf.Tensor:
        plan = self.among_rows
        angles = self.local_angles if is_local else self.global_angles
        normal = self.normalize(block.attention_norm, x, self.dtype)
        queries, keys, values = (
            tf.reshape(self._project(dense, copy), [-1, self.heads, self.head_size])
            for dense, copy in zip(
                (block.query, block.key, block.value), self._fork(normal, 3), strict=True
            )
        )
        queries, keys = (self._kernel(kernels.rotate, True)(t, *angles) for t in (queries, keys))
        queries, keys, values = (self._to_slots(t, plan.keys) for t in (queries, keys, values))
        weigh = self._kernel(kernels.attention_shares, True, scale=self.head_size**-0.5)
        bias = self.local_bias if is_local else plan.bias
        weights = weigh(tf.matmul(queries, keys, transpose_b=True), bias)
        mixed = self._project(block.merge, self._to_tokens(weights @ values, plan.queries))
        x = self._kernel(kernels.add_dropped, True, rate=self.encoder.dropout)(
            mixed, x, self._key()
        )

        wide = self._project(block.widen, self.normalize(block.feedforward_norm, x, self.dtype))
        gated = self._kernel(kernels.gate, True, activation=self.encoder.activation)(wide)
        return x + tf.cast(self._project(block.narrow, gated), tf.float32)

    def normalize(self, norm: Any, x: tf.Tensor, dtype: str) -> tf.Tensor:
        if norm is None:
            return tf.cast(x, dtype)
        epsilon = self.encoder.layer_norm_epsilon
        kernel = self._kernel(kernels.normalize, True, epsilon=epsilon, dtype=dtype)
        return kernel(x, read(norm.gamma))

    def _angles(self, base: float) -> tuple[tf.Tensor, tf.Tensor]:
        """[tokens, 1, head size / 2] Their cosines and sines."""
        frequencies = float(base) ** -(np.arange(0, self.head_size, 2) / self.head_size)
        positions = tf.cast(self.packing.positions, tf.float32)
        angles = positions[:, None, None] * frequencies.astype(np.float32)
        return tf.cos(angles), tf.sin(angles)


def _dense(inputs: int, outputs: int) -> keras.layers.Dense:
    dense = keras.layers.Dense(outputs, use_bias=False, kernel_initializer="zeros", dtype="float32")
    dense.build((None, inputs))
    return dense


def _norm(width: int) -> keras.layers.LayerNormalization:
    norm = keras.layers.LayerNormalization(center=False, dtype="float32")
    norm.build((None, width))
    return norm
