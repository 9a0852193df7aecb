"""The arithmetic of a BERT-like encoder on packed tokens, over a KerasNLP backbone's weights."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from after_tf.backbones.packed import kernels
from after_tf.backbones.packed.packing import Packing
from after_tf.backbones.packed.summation import fork


def read(weight: Any) -> tf.Tensor:
    # Under a mixed policy, Keras would hand back a rounded copy, even of an embedding table.
    return tf.convert_to_tensor(weight._value)


@dataclasses.dataclass(frozen=True)
class _Route:
    """Moves [tokens, hidden] to [rows, heads, slots, head size] and back, in one gather each."""

    to_slots: tf.Tensor
    to_tokens: tf.Tensor

    @classmethod
    def build(cls, slot_tokens: tf.Tensor, token_slots: tf.Tensor, heads: int) -> "_Route":
        width, head = tf.shape(slot_tokens)[1], tf.range(heads)
        rows, columns = token_slots[:, None] // width, token_slots[:, None] % width
        return cls(
            to_slots=slot_tokens[:, None, :] * heads + head[:, None],
            to_tokens=(rows * heads + head) * width + columns,
        )


@dataclasses.dataclass(frozen=True)
class _Attention:
    queries: _Route
    keys: _Route
    bias: tf.Tensor


class ForwardPass:
    """One pass over one batch. `keys` yields a dropout key per use, and is None in inference."""

    def __init__(
        self,
        backbone: Any,
        activation: str,
        dtype: str,
        packing: Packing,
        keys: Iterator[tf.Tensor] | None,
    ) -> None:
        self.backbone, self.activation, self.dtype = backbone, activation, dtype
        self.packing, self.keys = packing, keys
        self.hidden, heads = self.backbone.hidden_dim, self.backbone.num_heads
        self.head_size = self.hidden // heads

        rows = _Route.build(packing.slot_tokens, packing.token_slots, heads)
        owners = packing.slot_examples
        self.among_rows = _Attention(
            rows, rows, kernels.attention_bias(owners[:, :, None] == owners[:, None, :])
        )
        examples = tf.range(tf.size(packing.first_tokens))
        self.from_first_tokens = _Attention(
            _Route.build(examples[:, None], examples, heads),
            _Route.build(packing.example_tokens, packing.token_cells, heads),
            kernels.attention_bias(packing.example_mask[:, None, :]),
        )

    def embed(self, inputs: Mapping[str, tf.Tensor]) -> tf.Tensor:
        backbone, per_token = self.backbone, self.packing.per_token
        positions = getattr(backbone, "embeddings", backbone).position_embedding
        x = look_up(read(backbone.token_embedding.embeddings), per_token(inputs["token_ids"]))
        x += look_up(read(positions.position_embeddings), self.packing.positions)
        if hasattr(backbone, "segment_embedding"):
            segments = read(backbone.segment_embedding.embeddings)
            x += look_up(segments, per_token(inputs["segment_ids"]))
        norm = backbone.embeddings_layer_norm
        kernel = self._kernel(
            kernels.normalize_embeddings,
            fused=True,
            rate=backbone.dropout,
            epsilon=norm.epsilon,
            dtype=self.dtype,
        )
        return kernel(x, read(norm.gamma), read(norm.beta), self._key())

    def layer(self, layer: Any, x: tf.Tensor, first_tokens_only: bool = False) -> tf.Tensor:
        """A post-norm Transformer layer, for every token or for each example's first."""
        for_queries, for_keys, for_values, x = [x] * 4 if self.keys is None else fork(x, 4)
        plan = self.among_rows
        if first_tokens_only:
            plan = self.from_first_tokens
            for_queries, x = (tf.gather(t, self.packing.first_tokens) for t in (for_queries, x))
        fused = not first_tokens_only  # Most of that layer is too small to be worth compiling.
        attention = layer._self_attention_layer
        queries = self._split_heads(attention._query_dense, for_queries, plan.queries)
        keys = self._split_heads(attention._key_dense, for_keys, plan.keys)
        values = self._split_heads(attention._value_dense, for_values, plan.keys)
        weigh = self._kernel(
            kernels.attention_weights, fused, rate=self.backbone.dropout, scale=self.head_size**-0.5
        )
        weights = weigh(tf.matmul(queries, keys, transpose_b=True), plan.bias, self._key())
        mixed = self._move(weights @ values, plan.queries.to_tokens, plan.queries.to_slots)
        mixed = tf.reshape(mixed, [-1, self.hidden])
        x = self._close(attention._output_dense, layer._self_attention_layer_norm, mixed, x, fused)

        widen = layer._feedforward_intermediate_dense
        activate = self._kernel(kernels.activate, True, activation=self.activation)
        wide = activate(self._project(widen, x), read(widen.bias))
        narrow = layer._feedforward_output_dense
        return self._close(narrow, layer._feedforward_layer_norm, wide, x, fused)

    def _close(
        self, dense: Any, norm: Any, x: tf.Tensor, residual: tf.Tensor, fused: bool
    ) -> tf.Tensor:
        kernel = self._kernel(
            kernels.add_and_normalize, fused, rate=self.backbone.dropout, epsilon=norm.epsilon
        )
        bias, scale, offset = read(dense.bias), read(norm.gamma), read(norm.beta)
        return kernel(self._project(dense, x), bias, residual, scale, offset, self._key())

    def _project(self, dense: Any, x: tf.Tensor) -> tf.Tensor:
        kernel = read(dense._kernel)
        if dense.lora_enabled:
            change = read(dense.lora_kernel_a) @ read(dense.lora_kernel_b)
            kernel += dense.lora_alpha / dense.lora_rank * change
        return x @ tf.cast(tf.reshape(kernel, [x.shape[-1], -1]), self.dtype)

    def _split_heads(self, dense: Any, x: tf.Tensor, route: _Route) -> tf.Tensor:
        bias = tf.cast(tf.reshape(read(dense.bias), [-1]), self.dtype)
        projected = tf.nn.bias_add(self._project(dense, x), bias)
        projected = tf.reshape(projected, [-1, self.backbone.num_heads, self.head_size])
        return self._move(projected, route.to_slots, route.to_tokens)

    def _move(self, x: tf.Tensor, there: tf.Tensor, back: tf.Tensor) -> tf.Tensor:
        def gather(x: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.reshape(x, [-1, self.head_size]), indices)

        # Only the filler is copied twice and its gradient is zero, so the gradient of this gather
        # is the opposite gather, which is much cheaper than the general scatter.
        @tf.custom_gradient
        def move(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
            return gather(x, there), lambda upstream: gather(upstream, back)

        return gather(x, there) if self.keys is None else move(x)

    def _kernel(
        self, kernel: Callable[..., tf.Tensor], fused: bool, **settings: Any
    ) -> Callable[..., tf.Tensor]:
        if fused and self.keys is not None:
            return kernels.fuse(kernel, **settings)
        return lambda *inputs: kernel(*inputs, **settings)

    def _key(self) -> tf.Tensor | None:
        return None if self.keys is None else next(self.keys)


def look_up(table: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    # The reshape makes the table's gradient dense. Keras's Adam takes the wrong step on a sparse
    # gradient with repeated indices, and every batch repeats tokens.
    return tf.gather(tf.reshape(table, [table.shape[0] or -1, *table.shape[1:]]), ids)
