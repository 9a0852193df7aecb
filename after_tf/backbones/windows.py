"""Rows that are longer than a backbone can read are cut into windows, which it reads one by one."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from after_tf.backbones.packed.forward_pass import look_up
from after_tf.tokenizers.template import INPUTS


@dataclasses.dataclass(frozen=True)
class Windows:
    """Each holds `length` tokens at most, and has its row's `opening` and `closing` ones.

    A row's summary is the mean of its windows', weighted by their tokens. A row that fits one
    window has the summary that it would have without windows.
    """

    length: int
    opening: int
    closing: int

    def cut(self, inputs: Mapping[str, Any]) -> dict[str, tf.Tensor]:
        """The inputs, [rows * windows, length]. Shapes follow from the given shapes alone.

        Padding may be on either side. Windows past the end of a row's text have no tokens.
        """
        mask = tf.cast(inputs["padding_mask"], tf.int32)
        width, specials = tf.shape(mask)[1], self.opening + self.closing
        room, columns = self.length - specials, tf.range(width)
        first = tf.reduce_min(tf.where(mask > 0, columns, width), 1)[:, None, None]
        end = tf.reduce_max(tf.where(mask > 0, columns + 1, 0), 1)[:, None, None]
        skipped = tf.range(0, tf.maximum(width - specials, 1), room)[:, None]
        held = tf.clip_by_value(end - first - specials - skipped, 0, room)
        places = tf.range(tf.clip_by_value(width, 1, self.length))
        sources = tf.where(
            places < self.opening + held,
            first + places + tf.where(places < self.opening, 0, skipped),
            end - specials - held + places,
        )
        real = (places < specials + held) & ((held > 0) | (skipped == 0))
        sources = tf.where(real, tf.clip_by_value(sources, 0, width), width)

        def cut_column(column: tf.Tensor) -> tf.Tensor:
            padded = tf.pad(tf.cast(column, tf.int32), [[0, 0], [0, 1]])
            return tf.reshape(tf.gather(padded, sources, batch_dims=1), [-1, tf.size(places)])

        return {name: cut_column(inputs[name]) for name in INPUTS if name in inputs}

    def pool(
        self, inputs: Mapping[str, Any], summarize: Callable[[Mapping[str, Any]], tf.Tensor]
    ) -> tf.Tensor:
        windows, rows = self.cut(inputs), tf.shape(inputs["padding_mask"])[0]
        sizes = tf.reduce_sum(windows["padding_mask"], 1)
        per_row = tf.size(sizes) // tf.maximum(rows, 1)
        # A row that only fills a batch has no tokens, and still needs a finite summary.
        sizes = tf.where(tf.range(tf.size(sizes)) % per_row == 0, tf.maximum(sizes, 1), sizes)
        if "packing" in inputs:  # Static shapes, for which the packing is that of these windows.
            summaries = summarize({**windows, "packing": inputs["packing"]})
        else:
            filled = tf.where(sizes > 0)[:, 0]  # tf2onnx mistranslates tf.boolean_mask.
            read = summarize({name: tf.gather(x, filled) for name, x in windows.items()})
            summaries = look_up(read, tf.cumsum(tf.sign(sizes)) - 1)
        weights = tf.reshape(tf.cast(sizes, tf.float32), [rows, per_row, 1])
        weights /= tf.reduce_sum(weights, 1, keepdims=True)
        by_row = tf.reshape(summaries, [rows, per_row, summaries.shape[-1]])
        return tf.reduce_sum(by_row * weights, 1)
