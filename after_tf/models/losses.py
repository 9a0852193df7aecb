"""The domain loss of AFTER, row by row. The task loss belongs to the task type."""

import tensorflow as tf

MAIN_DOMAIN = 0


def domain_losses(logits: tf.Tensor, domains: tf.Tensor) -> tf.Tensor:
    classes = tf.reshape(tf.cast(domains, tf.int32), [-1])
    return tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits)
