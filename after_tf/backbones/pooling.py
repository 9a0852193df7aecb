"""Poolings turn an encoder's last layer into one float32 vector a row.

The table is read while a run is planned, so only its functions import TensorFlow.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tensorflow as tf

    from after_tf.backbones.encoder import Encoder, Inputs


@dataclasses.dataclass(frozen=True)
class Pooling:
    """`pool` takes the encoder, its inputs, and the seed of dropout or None.

    Attributes:
        modes: What sentence-transformers calls it, in the newer files and in the older.
    """

    pool: Callable[[Encoder, Inputs, tf.Tensor | None], tf.Tensor]
    uses_pooler: bool
    modes: tuple[str, str]


def _first(encoder: Encoder, inputs: Inputs, seed: tf.Tensor | None) -> tf.Tensor:
    """The summary token, which for XLNet is the last, through the tanh pooler."""
    import tensorflow as tf

    from after_tf.backbones.packed.forward_pass import read

    x = encoder.summary_states(inputs, seed)
    return tf.tanh(x @ read(encoder.pooler.kernel) + read(encoder.pooler.bias))


def _mean(encoder: Encoder, inputs: Inputs, seed: tf.Tensor | None) -> tf.Tensor:
    """The mean of the real tokens, special ones included."""
    import tensorflow as tf

    states, mask = encoder.row_states(inputs, seed)
    weights = tf.cast(mask, tf.float32)[..., None]
    return tf.reduce_sum(states * weights, 1) / tf.reduce_sum(weights, 1)


POOLINGS = {
    "first": Pooling(_first, uses_pooler=True, modes=("cls", "pooling_mode_cls_token")),
    "mean": Pooling(_mean, uses_pooler=False, modes=("mean", "pooling_mode_mean_tokens")),
}
