"""How the ids of a text, or of a pair, become a row with special tokens."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf

from after_tf.tokenizers import rows

INPUTS = ("token_ids", "segment_ids", "padding_mask")
"""The names of what a backbone reads."""


@dataclasses.dataclass(frozen=True)
class Template:
    """A row is `opening text closing`, or `opening text middle text_pair closing`.

    Attributes:
        pair_segment: The segment id of all that follows `middle`. What comes before has 0.
        last_segment: The segment id of a row's last token, if it has its own.
        prefix_length: How many tokens at the end of `opening` are ordinary words, such as "query:".
    """

    opening: Sequence[int]
    middle: Sequence[int]
    closing: Sequence[int]
    pad_id: int
    pair_segment: int = 1
    last_segment: int | None = None
    pads_left: bool = False
    prefix_length: int = 0

    @property
    def special_ids(self) -> tuple[int, ...]:
        opening = self.opening[: len(self.opening) - self.prefix_length]
        return (*opening, *self.closing, *self.middle)

    def special_count(self, columns: int) -> int:
        return len(self.opening) + len(self.middle) * (columns - 1) + len(self.closing)

    def frame(
        self, ids: tf.Tensor, starts: Sequence[tf.Tensor], lengths: Sequence[tf.Tensor]
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Token and segment ids. `starts` and `lengths` place each column's texts in `ids`."""
        one, first_special = tf.ones_like(lengths[0]), tf.size(ids, tf.int64)
        specials: list[int] = []

        def span_of(tokens: Sequence[int]) -> tuple[tf.Tensor, tf.Tensor]:
            start = first_special + len(specials)
            specials.extend(tokens)
            return one * start, one * len(tokens)

        # A row is a series of (start, length) spans of the ids followed by the special ids.
        parts, segments = [span_of(self.opening), (starts[0], lengths[0])], [0, 0]
        if len(lengths) == 2:
            parts += [span_of(self.middle), (starts[1], lengths[1])]
            segments += [0, self.pair_segment]
        parts += [span_of(self.closing[:-1]), span_of(self.closing[-1:])]
        segments += [segments[-1], self.last_segment or segments[-1]]

        begin, size = (tf.reshape(tf.stack(side, 1), [-1]) for side in zip(*parts, strict=True))
        spans = rows.spans(tf.concat([ids, specials], 0), begin, begin + size)
        token_ids = rows.from_splits(spans.values, spans.row_splits[:: len(parts)])
        if not any(segments):
            return token_ids, token_ids.with_values(tf.zeros_like(token_ids.values))
        part = rows.positions(spans.row_limits(), tf.range(spans.row_splits[-1]) + 1) % len(parts)
        return token_ids, token_ids.with_values(tf.gather(segments, part))

    def pad(self, token_ids: tf.RaggedTensor, segment_ids: tf.RaggedTensor) -> dict[str, tf.Tensor]:
        """The inputs of a backbone, padded to the longest row."""
        mask = token_ids.with_values(tf.ones_like(token_ids.values)).to_tensor()
        inputs = {
            "token_ids": token_ids.to_tensor(self.pad_id),
            "segment_ids": segment_ids.to_tensor(),
            "padding_mask": mask,
        }
        if not self.pads_left:
            return inputs
        width = tf.shape(mask)[1]
        order = (tf.range(width) + tf.reduce_sum(mask, 1, keepdims=True)) % tf.maximum(width, 1)
        return {name: tf.gather(x, order, batch_dims=1) for name, x in inputs.items()}
