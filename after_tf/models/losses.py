"""The two losses of AFTER, row by row."""

import tensorflow as tf

MAIN_DOMAIN = 0


def task_losses(task_type: str, outputs: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """Cross-entropy, binary cross-entropy averaged over the labels, or squared error."""
    if task_type == "classification":
        return _cross_entropy(outputs, labels)
    labels = tf.reshape(tf.cast(labels, outputs.dtype), tf.shape(outputs))
    if task_type == "multi_label":
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, outputs), -1)
    return tf.square(outputs - labels)[:, 0]


def domain_losses(logits: tf.Tensor, domains: tf.Tensor) -> tf.Tensor:
    return _cross_entropy(logits, domains)


def _cross_entropy(logits: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    classes = tf.reshape(tf.cast(classes, tf.int32), [-1])
    return tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits)
