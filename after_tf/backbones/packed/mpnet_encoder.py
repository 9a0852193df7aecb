"""MPNet (Song et al., 2020): RoBERTa's layers, with a learned bias for each distance."""

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.packed.forward_pass import ForwardPass, look_up, read
from after_tf.backbones.packed.packed_encoder import PackedEncoder

_BUCKETS, _EXACT, _FARTHEST = 32, 8, 128


@keras.saving.register_keras_serializable(package="after_tf")
class MPNetEncoder(PackedEncoder):
    """Its `backbone` is a `RobertaBackbone`, which holds every weight but the bias."""

    def add_own_weights(self) -> None:
        shape = (_BUCKETS, self.backbone.num_heads)
        self.distance_bias = self.add_weight(shape, "zeros", "float32", name="bias")

    def add_adapters(self, rank: int) -> None:
        super().add_adapters(rank)
        self.distance_bias.trainable = False

    def _learned_biases(self, forward: ForwardPass, first_tokens_only: bool) -> list[tf.Tensor]:
        return forward.learned_biases(self._bias_by_distance, first_tokens_only)

    def _bias_by_distance(self, distances: tf.Tensor) -> tf.Tensor:
        by_distance = look_up(read(self.distance_bias), _buckets())
        places = tf.clip_by_value(distances, -_FARTHEST, _FARTHEST) + _FARTHEST
        return tf.transpose(look_up(by_distance, places), [0, 3, 1, 2])


def _buckets() -> np.ndarray:
    """Of each distance from -128 to 128. Far ones share buckets, on a logarithmic scale."""
    distances, half = np.arange(-_FARTHEST, _FARTHEST + 1), _BUCKETS // 2
    sizes = np.abs(distances)
    share = np.log2(np.maximum(sizes, _EXACT) / _EXACT) / np.log2(_FARTHEST / _EXACT)
    far = np.minimum(_EXACT + (share * (half - _EXACT)).astype(int), half - 1)
    return np.where(sizes < _EXACT, sizes, far) + np.where(distances > 0, half, 0)
