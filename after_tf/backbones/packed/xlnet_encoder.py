"""XLNet's content stream (Yang et al., 2019), which is all that a classifier uses.

KerasNLP's `XLNetBackbone` gives a row different outputs alone and in a batch, so the weights and
the arithmetic are both here. Dense layers see real tokens only, and attention sees padded rows.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.encoder import Encoder, Inputs, dropout_keys, new_pooler
from after_tf.backbones.packed import kernels
from after_tf.backbones.packed.forward_pass import look_up, read
from after_tf.backbones.packed.packing import Packing, by_position, packing_of
from after_tf.backbones.packed.summation import fork
from after_tf.tokenizers.kinds.xlnet import SUMMARY_SEGMENT


@dataclasses.dataclass(frozen=True)
class _Batch:
    """What every layer shares, for rows of L cells.

    Attributes:
        distances: [2L, width] The sinusoids of L, L - 1, ... 1 - L.
        other_segment: [rows, 1, L, L] 1 where a query and a key are in different segments.
    """

    packing: Packing
    last_tokens: tf.Tensor
    distances: tf.Tensor
    other_segment: tf.Tensor
    bias: tf.Tensor
    keys: Iterator[tf.Tensor | None]


class XLNetBlock(keras.layers.Layer):
    """Relative attention, then a feed-forward layer. The attention's names are the checkpoint's."""

    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__(dtype="float32")
        size = width // heads
        shapes = dict.fromkeys("qkvor", (width, heads, size)) | {"seg_embed": (2, heads, size)}
        self.attention = {
            name: self.add_weight(shape, "zeros", name=name) for name, shape in shapes.items()
        } | {
            name: self.add_weight((heads, size), "zeros", name="bias")
            for name in ("r_w_bias", "r_r_bias", "r_s_bias")
        }
        self.widen = keras.layers.Dense(inner, dtype="float32")
        self.narrow = keras.layers.Dense(width, dtype="float32")
        self.attention_norm = keras.layers.LayerNormalization(dtype="float32")
        self.feedforward_norm = keras.layers.LayerNormalization(dtype="float32")
        for layer in (self.widen, self.narrow, self.attention_norm, self.feedforward_norm):
            layer.build((None, inner if layer is self.narrow else width))
        self.built = True


@keras.saving.register_keras_serializable(package="after_tf")
class XLNetEncoder(Encoder):
    """The token that stands for a row is its last. Padding may be on either side."""

    def __init__(
        self,
        *,
        vocabulary_size: int,
        num_layers: int,
        num_heads: int,
        width: int,
        inner: int,
        activation: str,
        epsilon: float,
        dropout: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.num_heads, self.inner, self.reads_segments = width, num_heads, inner, True
        self.activation, self.epsilon, self.dropout = activation, epsilon, dropout
        self.embeddings = self.add_weight(
            (vocabulary_size, width), "zeros", "float32", name="embeddings"
        )
        self.transformer_layers = [XLNetBlock(width, num_heads, inner) for _ in range(num_layers)]
        self.summary = new_pooler(width)
        self.freeze_unused_pooler()
        self.built = True

    @property
    def pooler(self) -> keras.layers.Dense:
        return self.summary

    @property
    def blocks(self) -> Sequence[XLNetBlock]:
        return self.transformer_layers

    def summary_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tf.Tensor:
        states, batch = self._run(inputs, seed)
        return self._output(states[-1], batch.last_tokens, batch)

    def row_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        states, batch = self._run(inputs, seed)
        rows = self._output(states[-1], batch.packing.example_tokens, batch)
        return rows, batch.packing.example_mask

    def layer_states(self, inputs: Inputs, seed: tf.Tensor | None = None) -> list[tf.Tensor]:
        states, _ = self._run(inputs, seed)
        return [tf.cast(x[: tf.reduce_sum(inputs["padding_mask"])], tf.float32) for x in states]

    def _output(self, x: tf.Tensor, tokens: tf.Tensor, batch: _Batch) -> tf.Tensor:
        x = tf.cast(look_up(x, tokens), tf.float32)
        return kernels.dropout(x, next(batch.keys), self.dropout)

    def _run(self, inputs: Inputs, seed: tf.Tensor | None) -> tuple[list[tf.Tensor], _Batch]:
        """Each layer's output."""
        keys: Iterator[tf.Tensor | None] = itertools.repeat(None)
        if seed is not None:
            keys = dropout_keys(4 * len(self.blocks) + 3, seed)
        mask = tf.cast(inputs["padding_mask"], tf.int32)
        columns = tf.range(tf.shape(mask)[1])
        # Positions are relative, so moving a row's padding to its end changes nothing.
        # A packing that was made beforehand is of rows that have it there already.
        is_static, starts = "packing" in inputs, tf.argmax(mask, 1, tf.int32)[:, None]
        starts = tf.zeros_like(starts) if is_static else starts
        order = (columns + starts) % tf.maximum(tf.size(columns), 1)
        ids, segments, mask = (
            tf.gather(tf.cast(x, tf.int32), order, batch_dims=1)
            for x in (inputs["token_ids"], inputs["segment_ids"], mask)
        )
        packing = packing_of({**inputs, "padding_mask": mask}, few_shapes=False)
        lengths = tf.reduce_sum(tf.cast(packing.example_mask, tf.int32), 1)
        last_tokens = packing.first_tokens + lengths - 1
        cells = tf.size(columns) + 1 if is_static else tf.reduce_max(packing.positions) + 2
        packing = by_position(packing, tf.size(columns), cells)
        segments = tf.where(
            packing.example_tokens == last_tokens[:, None],
            SUMMARY_SEGMENT,
            tf.gather(packing.per_token(segments), packing.example_tokens),
        )
        distances = self._sinusoids(tf.shape(segments)[1])
        batch = _Batch(
            packing,
            last_tokens,
            self._narrowed(kernels.dropout(distances, next(keys), self.dropout)),
            self._narrowed(segments[:, None, :, None] != segments[:, None, None, :]),
            kernels.attention_bias(packing.example_mask[:, None, :]),
            keys,
        )
        x = look_up(read(self.embeddings), packing.per_token(ids))
        states = [self._narrowed(kernels.dropout(x, next(keys), self.dropout))]
        for block in self.blocks:
            states.append(self._feed_forward(block, self._attend(block, states[-1], batch), batch))
        return states[1:], batch

    def _attend(self, block: XLNetBlock, x: tf.Tensor, batch: _Batch) -> tf.Tensor:
        weights = {name: self._narrowed(read(w)) for name, w in block.attention.items()}
        heads, size = self.num_heads, self.width // self.num_heads
        rows, cells = tf.unstack(tf.shape(batch.packing.example_tokens))

        def project(x: tf.Tensor, name: str) -> tf.Tensor:
            return tf.reshape(x @ tf.reshape(weights[name], [self.width, -1]), [-1, heads, size])

        *copies, x = fork(x, 4)
        queries, keys, values = (
            tf.transpose(look_up(project(copy, name), batch.packing.example_tokens), [0, 2, 1, 3])
            for copy, name in zip(copies, "qkv", strict=True)
        )
        for_content, for_distance, for_segment = (
            copy + weights[f"r_{letter}_bias"][:, None]
            for copy, letter in zip(fork(queries, 3), "wrs", strict=True)
        )
        scores = tf.einsum("bhid,phd->bhip", for_distance, project(batch.distances, "r"))
        # Read with one column fewer, row i starts i places earlier, at the distance i - 0.
        scores = tf.reshape(scores, [rows, heads, 2 * cells * cells])[:, :, cells:]
        scores = tf.reshape(scores, [rows, heads, cells, 2 * cells - 1])[..., :cells]
        same, other = tf.split(
            tf.einsum("bhid,shd->bhis", for_segment, weights["seg_embed"]), 2, -1
        )
        scores += same * (1 - batch.other_segment) + other * batch.other_segment
        scores += tf.matmul(for_content, keys, transpose_b=True)
        shares = kernels.attention_weights(
            scores, batch.bias, next(batch.keys), rate=self.dropout, scale=size**-0.5
        )
        mixed = tf.reshape(tf.transpose(shares @ values, [0, 2, 1, 3]), [-1, self.width])
        mixed = look_up(mixed, batch.packing.token_cells)
        mixed = tf.matmul(mixed, tf.reshape(weights["o"], [self.width, -1]), transpose_b=True)
        return self._close(block.attention_norm, mixed, tf.zeros([self.width]), x, batch)

    def _feed_forward(self, block: XLNetBlock, x: tf.Tensor, batch: _Batch) -> tf.Tensor:
        wide = x @ self._narrowed(read(block.widen.kernel))
        wide = kernels.activate(wide, read(block.widen.bias), activation=self.activation)
        wide = kernels.dropout(wide, next(batch.keys), self.dropout)
        narrow = wide @ self._narrowed(read(block.narrow.kernel))
        return self._close(block.feedforward_norm, narrow, read(block.narrow.bias), x, batch)

    def _close(
        self, norm: Any, x: tf.Tensor, bias: tf.Tensor, residual: tf.Tensor, batch: _Batch
    ) -> tf.Tensor:
        scale, offset, key = read(norm.gamma), read(norm.beta), next(batch.keys)
        return kernels.add_and_normalize(
            x, bias, residual, scale, offset, key, rate=self.dropout, epsilon=self.epsilon
        )

    def _sinusoids(self, cells: tf.Tensor) -> tf.Tensor:
        frequencies = 10_000.0 ** -(np.arange(0, self.width, 2) / self.width)
        distances = tf.cast(cells - tf.range(2 * cells), tf.float32)
        angles = distances[:, None] * frequencies.astype(np.float32)
        return tf.concat([tf.sin(angles), tf.cos(angles)], 1)

    def _narrowed(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cast(x, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        names = ("num_heads", "width", "inner", "activation", "epsilon", "dropout")
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in names},
            "vocabulary_size": self.embeddings.shape[0],
            "num_layers": len(self.blocks),
        }
