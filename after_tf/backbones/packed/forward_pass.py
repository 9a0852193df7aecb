"""The arithmetic of an encoder on packed tokens: what all share, and that of the BERT-like."""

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
    """`query_tokens` and `key_tokens` hold the token of each [row, slot]."""

    queries: _Route
    keys: _Route
    bias: tf.Tensor
    query_tokens: tf.Tensor
    key_tokens: tf.Tensor


class PackedPass:
    """One pass over one batch. `keys` yields a dropout key per use, and is None in inference."""

    def __init__(
        self, encoder: Any, heads: int, packing: Packing, keys: Iterator[tf.Tensor] | None
    ) -> None:
        self.width, self.heads, self.head_size = encoder.width, heads, encoder.width // heads
        self.dtype, self.packing, self.keys = encoder.compute_dtype, packing, keys
        self._fuses = encoder.fuses_kernels and keys is not None

        rows = _Route.build(packing.slot_tokens, packing.token_slots, heads)
        owners = packing.slot_examples
        bias = kernels.attention_bias(owners[:, :, None] == owners[:, None, :])
        self.among_rows = _Attention(rows, rows, bias, packing.slot_tokens, packing.slot_tokens)

    def distances(self, plan: _Attention) -> tf.Tensor:
        """[rows, queries, keys] How many positions each key lies after each query."""
        queries = tf.gather(self.packing.positions, plan.query_tokens)
        return tf.gather(self.packing.positions, plan.key_tokens)[:, None, :] - queries[:, :, None]

    def _project(self, dense: Any, x: tf.Tensor) -> tf.Tensor:
        kernel = read(dense._kernel)
        if dense.lora_enabled:
            change = read(dense.lora_kernel_a) @ read(dense.lora_kernel_b)
            kernel += dense.lora_alpha / dense.lora_rank * change
        return x @ tf.cast(tf.reshape(kernel, [x.shape[-1], -1]), self.dtype)

    def _to_slots(self, x: tf.Tensor, route: _Route) -> tf.Tensor:
        return self._move(x, route.to_slots, route.to_tokens)

    def _to_tokens(self, x: tf.Tensor, route: _Route) -> tf.Tensor:
        return tf.reshape(self._move(x, route.to_tokens, route.to_slots), [-1, self.width])

    def _fork(self, x: tf.Tensor, count: int) -> list[tf.Tensor]:
        return [x] * count if self.keys is None else fork(x, count)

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
        if fused and self._fuses:
            return kernels.fuse(kernel, **settings)
        if self.keys is not None:
            return kernels.traced(kernel, **settings)
        return lambda *inputs: kernel(*inputs, **settings)

    def _key(self) -> tf.Tensor | None:
        return None if self.keys is None else next(self.keys)


class ForwardPass(PackedPass):
    """That of a post-norm KerasNLP backbone."""

    def __init__(self, encoder: Any, packing: Packing, keys: Iterator[tf.Tensor] | None) -> None:
        super().__init__(encoder, encoder.backbone.num_heads, packing, keys)
        self.backbone, self.activation = encoder.backbone, encoder.activation
        examples = tf.range(tf.size(packing.first_tokens))
        self.from_first_tokens = _Attention(
            _Route.build(examples[:, None], examples, self.heads),
            _Route.build(packing.example_tokens, packing.token_cells, self.heads),
            kernels.attention_bias(packing.example_mask[:, None, :]),
            packing.first_tokens[:, None],
            packing.example_tokens,
        )

    def learned_biases(
        self, by_distance: Callable[[tf.Tensor], tf.Tensor], first_tokens_only: bool
    ) -> list[tf.Tensor]:
        """For each layer, the mask plus `by_distance`. Only the last may be for first tokens."""
        count, biases = len(self.backbone.transformer_layers), []
        uses = [(self.among_rows, count)]
        if first_tokens_only:
            uses = [(self.among_rows, count - 1), (self.from_first_tokens, 1)]
        for plan, layers in uses:
            if layers:
                biases += self._fork(plan.bias + by_distance(self.distances(plan)), layers)
        return biases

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

    def layer(
        self, layer: Any, x: tf.Tensor, first_tokens_only: bool, learned_bias: tf.Tensor | None
    ) -> tf.Tensor:
        """A post-norm Transformer layer, for every token or for each example's first."""
        for_queries, for_keys, for_values, x = self._fork(x, 4)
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
            kernels.attention_weights,
            fused,
            rate=self.backbone.dropout,
            scale=self.head_size**-0.5,
            learns_bias=learned_bias is not None,
        )
        bias = plan.bias if learned_bias is None else learned_bias
        weights = weigh(tf.matmul(queries, keys, transpose_b=True), bias, self._key())
        mixed = self._to_tokens(weights @ values, plan.queries)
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

    def _split_heads(self, dense: Any, x: tf.Tensor, route: _Route) -> tf.Tensor:
        bias = tf.cast(tf.reshape(read(dense.bias), [-1]), self.dtype)
        projected = tf.nn.bias_add(self._project(dense, x), bias)
        return self._to_slots(tf.reshape(projected, [-1, self.heads, self.head_size]), route)


def look_up(table: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    # The reshape makes the table's gradient dense. Keras's Adam takes the wrong step on a sparse
    # gradient with repeated indices, and every batch repeats tokens.
    return tf.gather(tf.reshape(table, [table.shape[0] or -1, *table.shape[1:]]), ids)
