"""One forward pass, without padding, for every BERT-like KerasNLP backbone."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from after_tf.backbones.encoder import Encoder, Inputs, KerasNLPEncoder, dropout_keys
from after_tf.backbones.packed.forward_pass import ForwardPass, look_up
from after_tf.backbones.packed.packing import Packing, packing_of


class PackedStates(Encoder):
    """An encoder whose layers give one flat list of tokens, with a row's summary token first."""

    activation: str
    layer_norm_epsilon: float

    def summary_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tf.Tensor:
        states, _ = self._run(inputs, seed, first_tokens_only=True)
        return tf.cast(states[-1], tf.float32)

    def row_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        states, packing = self._run(inputs, seed)
        rows = look_up(tf.cast(states[-1], tf.float32), packing.example_tokens)
        return rows, packing.example_mask

    def layer_states(self, inputs: Inputs, seed: tf.Tensor | None = None) -> list[tf.Tensor]:
        states, _ = self._run(inputs, seed)
        return [tf.cast(x[: tf.reduce_sum(inputs["padding_mask"])], tf.float32) for x in states]

    def _run(
        self, inputs: Inputs, seed: tf.Tensor | None, first_tokens_only: bool = False
    ) -> tuple[list[tf.Tensor], Packing]:
        """Each layer's output. With `first_tokens_only`, the last layer gives no others."""
        raise NotImplementedError


@keras.saving.register_keras_serializable(package="after_tf")
class PackedEncoder(KerasNLPEncoder, PackedStates):
    """Takes a padded batch, and does arithmetic on its real tokens only.

    Args:
        backbone: A `BertBackbone`, `DistilBertBackbone` or `RobertaBackbone`.
        activation: `gelu`, `gelu_tanh` or `relu`. By default, the backbone's.
        layer_norm_epsilon: By default, the backbone's.
    """

    def __init__(
        self,
        backbone: keras.Model,
        activation: str | None = None,
        layer_norm_epsilon: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(backbone, **kwargs)
        first = backbone.transformer_layers[0]
        names = {"gelu_approximate": "gelu_tanh", "_gelu_tanh": "gelu_tanh"}
        name = first._feedforward_intermediate_dense.activation.__name__
        self.activation = activation or names.get(name, name)
        self.layer_norm_epsilon = layer_norm_epsilon or backbone.embeddings_layer_norm.epsilon
        # KerasNLP's backbones hard-code both settings, and BertBackbone's tanh GELU is not the
        # one that its checkpoints were trained with.
        function = _gelu_tanh if self.activation == "gelu_tanh" else self.activation
        backbone.embeddings_layer_norm.epsilon = self.layer_norm_epsilon
        for layer in backbone.transformer_layers:
            layer._feedforward_intermediate_dense.activation = keras.activations.get(function)
            layer._self_attention_layer_norm.epsilon = self.layer_norm_epsilon
            layer._feedforward_layer_norm.epsilon = self.layer_norm_epsilon

    @property
    def word_embeddings(self) -> keras.Variable:
        return self.backbone.token_embedding.embeddings

    def _run(
        self, inputs: Inputs, seed: tf.Tensor | None, first_tokens_only: bool = False
    ) -> tuple[list[tf.Tensor], Packing]:
        keys = None if seed is None else dropout_keys(3 * len(self.blocks) + 1, seed)
        packing = packing_of(inputs, few_shapes=seed is not None, compiled=self.fuses_kernels)
        forward = ForwardPass(self, packing, keys)
        states = [forward.embed(inputs)]
        biases = self._learned_biases(forward, first_tokens_only)
        for layer, bias in zip(self.blocks, biases, strict=True):
            is_last = layer is self.blocks[-1]
            states.append(forward.layer(layer, states[-1], first_tokens_only and is_last, bias))
        return states[1:], packing

    def _learned_biases(
        self, forward: ForwardPass, first_tokens_only: bool
    ) -> Sequence[tf.Tensor | None]:
        """What each layer adds to its attention's scores, if that is more than the mask."""
        return [None] * len(self.blocks)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "activation": self.activation,
            "layer_norm_epsilon": self.layer_norm_epsilon,
        }


def _gelu_tanh(x: tf.Tensor) -> tf.Tensor:
    return keras.activations.gelu(x, approximate=True)
