"""One forward pass, without padding, for every BERT-like KerasNLP backbone."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from after_tf.backbones.encoder import Encoder, new_pooler
from after_tf.backbones.packed.forward_pass import ForwardPass, read
from after_tf.backbones.packed.packing import Packing, pack


@keras.saving.register_keras_serializable(package="after_tf")
class PackedEncoder(Encoder):
    """Summarises each row of a padded batch, doing arithmetic on real tokens only.

    It takes a backbone's usual inputs (`token_ids`, `padding_mask` and, for BERT, `segment_ids`)
    and returns the pooled first token, in float32. The weights stay in the
    backbone, in float32; this layer's dtype policy sets the type of the matrix products.

    Args:
        backbone: A `BertBackbone`, `DistilBertBackbone` or `RobertaBackbone`. The last two have
            no pooler, and get a new one.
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
        super().__init__(**kwargs)
        self.backbone = backbone
        self.width = backbone.hidden_dim
        self.reads_segments = hasattr(backbone, "segment_embedding")
        first = backbone.transformer_layers[0]
        names = {"gelu_approximate": "gelu_tanh", "_gelu_tanh": "gelu_tanh"}
        name = first._feedforward_intermediate_dense.activation.__name__
        self.activation = activation or names.get(name, name)
        self.layer_norm_epsilon = layer_norm_epsilon or backbone.embeddings_layer_norm.epsilon
        self._configure_backbone()
        if not hasattr(backbone, "pooled_dense"):
            self.new_pooler = new_pooler(self.width)
        self.built = True

    @property
    def pooler(self) -> keras.layers.Dense:
        return getattr(self.backbone, "pooled_dense", None) or self.new_pooler

    @property
    def blocks(self) -> Sequence[keras.layers.Layer]:
        return self.backbone.transformer_layers

    def _configure_backbone(self) -> None:
        # KerasNLP's backbones hard-code both settings, and BertBackbone's tanh GELU is not the
        # one that its checkpoints were trained with.
        activation = _gelu_tanh if self.activation == "gelu_tanh" else self.activation
        self.backbone.embeddings_layer_norm.epsilon = self.layer_norm_epsilon
        for layer in self.backbone.transformer_layers:
            layer._feedforward_intermediate_dense.activation = keras.activations.get(activation)
            layer._self_attention_layer_norm.epsilon = self.layer_norm_epsilon
            layer._feedforward_layer_norm.epsilon = self.layer_norm_epsilon

    def call(
        self,
        inputs: Mapping[str, tf.Tensor],
        training: bool = False,
        seed: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """`seed`, two integers, fixes the dropout masks."""
        x = self._run(inputs, training, seed, first_tokens_only=True)[-1]
        pooler = self.pooler
        return tf.tanh(tf.cast(x, tf.float32) @ read(pooler.kernel) + read(pooler.bias))

    def layer_states(
        self, inputs: Mapping[str, tf.Tensor], seed: tf.Tensor | None = None
    ) -> list[tf.Tensor]:
        """With a `seed`, as in training."""
        states = self._run(inputs, seed is not None, seed, first_tokens_only=False)
        return [tf.cast(x[: tf.reduce_sum(inputs["padding_mask"])], tf.float32) for x in states]

    def _run(
        self,
        inputs: Mapping[str, tf.Tensor],
        training: bool,
        seed: tf.Tensor | None,
        first_tokens_only: bool,
    ) -> list[tf.Tensor]:
        keys = self._dropout_keys(3 * len(self.blocks) + 1, seed) if training else None
        if "packing" in inputs:  # Made beforehand, in static shapes.
            packing = Packing(**inputs["packing"])
        else:
            packing = pack(inputs["padding_mask"], few_shapes=training)
        forward = ForwardPass(self.backbone, self.activation, self.compute_dtype, packing, keys)
        states = [forward.embed(inputs)]
        for layer in self.blocks:
            is_last = layer is self.blocks[-1]
            states.append(forward.layer(layer, states[-1], first_tokens_only and is_last))
        return states[1:]

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "backbone": keras.saving.serialize_keras_object(self.backbone),
            "activation": self.activation,
            "layer_norm_epsilon": self.layer_norm_epsilon,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "PackedEncoder":
        backbone = keras.saving.deserialize_keras_object(config["backbone"])
        return cls(**{**config, "backbone": backbone})


def _gelu_tanh(x: tf.Tensor) -> tf.Tensor:
    return keras.activations.gelu(x, approximate=True)
