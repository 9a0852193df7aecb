"""The mean of the weights over the second half of a run (Izmailov et al., 2018)."""

import contextlib
from collections.abc import Iterator, Sequence

import tensorflow as tf


class WeightAverage:
    """Of the weights after each update that follows update number `after`."""

    def __init__(self, weights: Sequence[tf.Variable], after: int) -> None:
        self._weights, self._after = weights, after
        self.means = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in weights]
        self._move = tf.function(self._move_means, autograph=False)

    def has_mean(self, step: int) -> bool:
        return step > self._after

    def add(self, step: int) -> None:
        if self.has_mean(step):
            self._move(tf.constant(1 / (step - self._after)))

    @contextlib.contextmanager
    def in_place(self, step: int) -> Iterator[None]:
        """Meanwhile the model has the mean, if there is one yet, for its weights."""
        self._swap(step)
        try:
            yield
        finally:
            self._swap(step)

    def _move_means(self, share: tf.Tensor) -> None:
        for mean, weight in zip(self.means, self._weights, strict=True):
            mean.assign_add(share * (weight - mean))

    def _swap(self, step: int) -> None:
        if not self.has_mean(step):
            return
        for mean, weight in zip(self.means, self._weights, strict=True):
            held = weight.numpy()
            weight.assign(mean.numpy())
            mean.assign(held)
