"""Where each token of a batch sits once padding is dropped.

Dense layers see one flat list of real tokens. Attention sees them packed into a few shared
rows, with a mask that keeps each example to itself.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import tensorflow as tf


@dataclasses.dataclass(frozen=True)
class Packing:
    """Index tensors for one batch of B examples, T tokens and R rows of L slots.

    The flat list ends in at least one filler token, which no output depends on. Empty slots
    point at it, so that moving between tokens and slots is a plain gather in both directions.

    Attributes:
        source: [T] Each token's index in the flattened padded batch.
        positions: [T] Each token's position in its example.
        token_slots: [T] Each token's slot, as `row * L + column`.
        slot_tokens: [R, L] Each slot's token.
        slot_examples: [R, L] Each slot's example, or B for none.
        first_tokens: [B] Each example's first token.
        example_tokens: [B, longest] Each example's tokens, then the filler.
        example_mask: [B, longest] Which of those are real.
        token_cells: [T] Each token's index in the flattened `example_tokens`.
    """

    source: tf.Tensor
    positions: tf.Tensor
    token_slots: tf.Tensor
    slot_tokens: tf.Tensor
    slot_examples: tf.Tensor
    first_tokens: tf.Tensor
    example_tokens: tf.Tensor
    example_mask: tf.Tensor
    token_cells: tf.Tensor

    def per_token(self, padded: tf.Tensor) -> tf.Tensor:
        """[T] Each token's integer in a padded batch."""
        # The extra one is the filler's when the batch is empty.
        return tf.gather(tf.pad(tf.reshape(tf.cast(padded, tf.int32), [-1]), [[0, 1]]), self.source)


def packing_of(inputs: Mapping[str, Any], *, few_shapes: bool, compiled: bool = True) -> Packing:
    """In static shapes, the inputs bring a `packing` that was made beforehand."""
    if "packing" in inputs:
        return Packing(**inputs["packing"])
    return pack(inputs["padding_mask"], few_shapes=few_shapes, compiled=compiled)


def pack(
    padding_mask: tf.Tensor,
    *,
    few_shapes: bool,
    compiled: bool = True,
    at_least: tuple[tf.Tensor, tf.Tensor] | None = None,
) -> Packing:
    """Lays out a padded batch. Column 0, which holds the summary token, always counts as real.

    With `few_shapes`, sizes are rounded up so that XLA, which compiles once per shape, meets
    few of them. Unless the pass is `compiled`, the tokens are rounded less. With `at_least`, a
    number of tokens and of rows, every batch of this padded shape that fits gets the same sizes.
    """
    padded_width = tf.shape(padding_mask)[1]
    mask = tf.cast(padding_mask, tf.bool) | (tf.range(padded_width) == 0)
    lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
    total = tf.reduce_sum(lengths)
    longest = padded_width if at_least else tf.maximum(tf.reduce_max(lengths), 1)
    width = _row_width(longest) if few_shapes else longest
    size = total + 1
    if few_shapes:
        size = _round_up(size, _token_step(total) if compiled else 16)

    # The filler is packed as one more example, of one token.
    first_slots, rows = _first_fit_decreasing(tf.concat([lengths, [1]], 0), width)
    if at_least:
        size, rows = tf.maximum(size, at_least[0]), tf.maximum(rows, at_least[1])
    first_tokens = tf.cumsum(lengths, exclusive=True)
    tokens = tf.range(size)
    # A count of the examples that have ended, since ONNX has nothing like tf.searchsorted.
    ends = tf.cumsum(lengths)[:, None]
    examples = tf.cumsum(tf.tensor_scatter_nd_update(0 * tokens, ends, tf.ones_like(lengths)))
    real = tokens < total
    offsets = tf.where(real, tokens - tf.gather(tf.concat([first_tokens, [0]], 0), examples), 0)
    token_slots = tf.gather(first_slots, examples) + offsets
    slot_tokens = tf.tensor_scatter_nd_update(
        tf.fill([rows * width], total), token_slots[:total, None], tokens[:total]
    )
    slot_tokens = tf.reshape(slot_tokens, [rows, width])

    # One column more than needed, so that the filler has a masked cell to point at.
    columns = tf.range(longest + 1)
    example_mask = columns < lengths[:, None]
    source = tf.cast(tf.where(tf.reshape(mask, [-1]))[:, 0], tf.int32)
    source = tf.pad(source, [[0, size - total]])
    return Packing(
        source=source,
        positions=source % tf.maximum(padded_width, 1),
        token_slots=token_slots,
        slot_tokens=slot_tokens,
        slot_examples=tf.gather(examples, slot_tokens),
        first_tokens=first_tokens,
        example_tokens=tf.where(example_mask, first_tokens[:, None] + columns, total),
        example_mask=example_mask,
        token_cells=tf.where(real, examples * (longest + 1) + offsets, longest),
    )


def in_own_rows(padding_mask: tf.Tensor) -> Packing:
    """For inference alone: attention sees the padded rows as they are, and there is no filler.

    It takes few ops, and an example's sums run in one order whatever else is in the batch.
    Empty slots hold the token before them.
    """
    shape = tf.shape(padding_mask)
    mask = tf.cast(padding_mask, tf.bool) | (tf.range(shape[1]) == 0)
    real = tf.cast(mask, tf.int32)
    source = tf.cast(tf.reshape(tf.where(tf.reshape(mask, [-1])), [-1]), tf.int32)
    slot_tokens = tf.reshape(tf.cumsum(tf.reshape(real, [-1])) - 1, shape)
    return Packing(
        source=source,
        positions=source % shape[1],
        token_slots=source,
        slot_tokens=slot_tokens,
        slot_examples=real,  # They are only ever compared within a row.
        first_tokens=slot_tokens[:, 0],
        example_tokens=slot_tokens,
        example_mask=mask,
        token_cells=source,
    )


def by_position(packing: Packing, padded_width: tf.Tensor, cells: tf.Tensor) -> Packing:
    """With each token in the cell of its position, so that a hole in a mask stays a gap.

    `cells` must exceed the last position by two or more, which leaves the filler its cell.
    """
    total = tf.reduce_sum(tf.cast(packing.example_mask, tf.int32))
    tokens, count = tf.range(tf.size(packing.source)), tf.size(packing.first_tokens)
    starts = packing.source // tf.maximum(padded_width, 1) * cells
    token_cells = tf.where(tokens < total, starts + packing.positions, cells - 1)
    # The extra row is the filler's when the batch is empty.
    filled = tf.tensor_scatter_nd_update(
        tf.fill([(count + 1) * cells], total), token_cells[:, None], tf.minimum(tokens, total)
    )
    example_tokens = tf.reshape(filled, [count + 1, cells])[:-1]
    return dataclasses.replace(
        packing,
        example_tokens=example_tokens,
        example_mask=example_tokens < total,
        token_cells=token_cells,
    )


def _round_up(value: tf.Tensor, step: tf.Tensor | int) -> tf.Tensor:
    return (value + step - 1) // step * step


def _row_width(longest: tf.Tensor) -> tf.Tensor:
    return tf.where(longest <= 32, 32, tf.where(longest <= 64, 64, _round_up(longest, 128)))


def _token_step(total: tf.Tensor) -> tf.Tensor:
    return tf.where(total < 2048, 64, tf.where(total < 4096, 128, 512))


def _first_fit_decreasing(lengths: tf.Tensor, width: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns each example's first slot and the number of rows used."""
    count = tf.size(lengths)
    order = tf.math.top_k(lengths, count).indices

    def place(i: tf.Tensor, used: tf.Tensor, slots: tf.Tensor) -> list[tf.Tensor]:
        example = tf.gather(order, i)
        length = tf.gather(lengths, example)
        row = tf.reduce_min(tf.where(used + length <= width, tf.range(count), count))
        slot = row * width + tf.gather(used, row)
        used = tf.tensor_scatter_nd_add(used, [[row]], [length])
        return [i + 1, used, tf.tensor_scatter_nd_update(slots, [[example]], [slot])]

    # Examples of over half a row each open one. In a batch of like lengths, that is all of them.
    ordered = tf.gather(lengths, order)
    is_long = tf.cast(2 * ordered > width, tf.int32)
    slots = tf.tensor_scatter_nd_update(0 * lengths, order[:, None], tf.range(count) * width)
    start = [tf.reduce_sum(is_long), ordered * is_long, slots]
    _, used, slots = tf.while_loop(lambda i, *_: i < count, place, start)
    return slots, tf.reduce_sum(tf.sign(used))
