"""Keeps sums in one order, so that a run can be repeated to the last bit.

TensorFlow's AddN starts from whichever input it may overwrite, which depends on thread timing.
Sums of three or more terms must therefore not reach it.
"""

import functools
from collections.abc import Callable

import tensorflow as tf


def fork(x: tf.Tensor, count: int) -> list[tf.Tensor]:
    """`count` copies of `x`, whose gradients are added two at a time."""

    @tf.custom_gradient
    def copies(x: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., tf.Tensor]]:
        return [tf.identity(x) for _ in range(count)], lambda *parts: functools.reduce(
            tf.add, parts
        )

    return copies(x)
