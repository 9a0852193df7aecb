"""The two losses of AFTER, row by row."""

from collections.abc import Sequence

import tensorflow as tf

MAIN_DOMAIN = 0


def task_losses(
    task_type: str,
    outputs: tf.Tensor,
    labels: tf.Tensor,
    class_weights: Sequence[float] | None = None,
) -> tf.Tensor:
    """Cross-entropy, binary cross-entropy averaged over the labels, or squared error."""
    weights = tf.constant(class_weights or [1.0] * outputs.shape[-1])
    if task_type == "classification":
        row_weights = tf.gather(weights, tf.reshape(tf.cast(labels, tf.int32), [-1]))
        return row_weights * _cross_entropy(outputs, labels)
    labels = tf.reshape(tf.cast(labels, outputs.dtype), tf.shape(outputs))
    if task_type == "multi_label":
        cells = tf.nn.sigmoid_cross_entropy_with_logits(labels, outputs)
        return tf.reduce_mean(cells * tf.where(labels > 0, weights, 1.0), -1)
    return tf.square(outputs - labels)[:, 0]


def domain_losses(logits: tf.Tensor, domains: tf.Tensor) -> tf.Tensor:
    return _cross_entropy(logits, domains)


def _cross_entropy(logits: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    classes = tf.reshape(tf.cast(classes, tf.int32), [-1])
    return tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits)
