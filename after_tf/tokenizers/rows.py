"""Ragged rows from a handful of core ops.

`tf.strings.split` and `tf.concat` on ragged tensors add dozens of ops and assertions each, which
is most of the time that one short text takes.
"""

import tensorflow as tf

# No valid UTF-8 holds this byte and no pattern matches it, so it can mark where to cut a text.
CUT = b"\xff"


def from_splits(values: tf.Tensor, splits: tf.Tensor) -> tf.RaggedTensor:
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)


def cut(texts: tf.Tensor, at: bytes = CUT) -> tf.RaggedTensor:
    """The non-empty stretches of each text between occurrences of one byte."""
    indices, pieces, _ = tf.raw_ops.StringSplit(input=texts, delimiter=at, skip_empty=True)
    rows = tf.range(tf.size(texts, tf.int64) + 1)
    return from_splits(pieces, positions(indices[:, 0], rows))


def positions(ordered: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For each value, how many entries of an ordered vector are smaller."""
    found = tf.raw_ops.LowerBound(
        sorted_inputs=tf.expand_dims(ordered, 0),
        values=tf.expand_dims(values, 0),
        out_type=tf.int64,
    )
    return tf.squeeze(found, 0)


def row_ids(rows: tf.RaggedTensor) -> tf.Tensor:
    """The row of each value."""
    return positions(rows.row_splits[1:], tf.range(1, tf.size(rows.values, tf.int64) + 1))


def spans(values: tf.Tensor, starts: tf.Tensor, limits: tf.Tensor) -> tf.RaggedTensor:
    """Row i is `values[starts[i]:limits[i]]`."""
    splits, indices = tf.raw_ops.RaggedRange(
        starts=starts, limits=limits, deltas=tf.constant(1, tf.int64)
    )
    return from_splits(tf.gather(values, indices), splits)


def regroup(rows: tf.RaggedTensor, splits: tf.Tensor) -> tf.RaggedTensor:
    """Row i joins `rows[splits[i]:splits[i + 1]]`."""
    return from_splits(rows.values, tf.gather(rows.row_splits, splits))
