"""What an objective is, and how several make one loss."""

import abc
import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import tensorflow as tf

Tensors = Mapping[str, Any]


class Objective(abc.ABC):
    """A loss on the rows of some streams.

    A batch holds the backbone's inputs, the targets, and under each stream's name a mask of its
    rows. One forward pass serves all of them.

    Attributes:
        streams: The objective counts in a batch that has all of these. Each is an equal part of
            its mean, whatever its number of rows.
        figures: What `measure` returns, the loss first. They are logged as `<name>_<figure>`.
    """

    name: ClassVar[str]
    streams: ClassVar[tuple[str, ...]]
    figures: ClassVar[tuple[str, ...]] = ("loss",)

    @abc.abstractmethod
    def measure(self, outputs: Tensors, batch: Tensors) -> Sequence[tf.Tensor]:
        """Each figure for each row. It must be finite for other streams' rows too."""

    def model_arguments(self, step: tf.Tensor) -> dict[str, tf.Tensor]:
        """What it has the model called with in this update, such as a schedule's value."""
        return {}


class WeightedSum:
    """Those of the objectives that a batch has the streams for."""

    def __init__(self, objectives: Sequence[Objective], batch: Tensors) -> None:
        self.objectives = [each for each in objectives if set(each.streams) <= set(batch)]
        self.names = [f"{each.name}_{name}" for each in self.objectives for name in each.figures]

    def shares(self, batch: Tensors) -> list[tf.Tensor]:
        """Each row's weight in each objective's mean. A part of the batch keeps its rows' weights,
        so that the parts' gradients add up to the whole's."""

        def evenly(stream: str) -> tf.Tensor:
            mask = tf.cast(batch[stream], tf.float32)
            return tf.math.divide_no_nan(mask, tf.reduce_sum(mask))

        return [
            functools.reduce(tf.add, map(evenly, each.streams)) / len(each.streams)
            for each in self.objectives
        ]

    def __call__(
        self, outputs: Tensors, batch: Tensors, shares: Sequence[tf.Tensor]
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The loss to minimise, and the figures in the order of `names`."""
        means = [
            [tf.reduce_sum(rows * share) for rows in each.measure(outputs, batch)]
            for each, share in zip(self.objectives, shares, strict=True)
        ]
        loss = functools.reduce(tf.add, [figures[0] for figures in means])
        return loss, [figure for figures in means for figure in figures]
