"""One forward pass, without padding, for every BERT-like KerasNLP backbone."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from after_tf.backbones.forward_pass import ForwardPass, read
from after_tf.backbones.packing import Packing, pack


@keras.saving.register_keras_serializable(package="after_tf")
class PackedEncoder(keras.layers.Layer):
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
        self.supports_jit = False  # The number of tokens depends on the data.
        first = backbone.transformer_layers[0]
        names = {"gelu_approximate": "gelu_tanh", "_gelu_tanh": "gelu_tanh"}
        name = first._feedforward_intermediate_dense.activation.__name__
        self.activation = activation or names.get(name, name)
        self.layer_norm_epsilon = layer_norm_epsilon or backbone.embeddings_layer_norm.epsilon
        self._configure_backbone()
        self.seed_generator = keras.random.SeedGenerator()
        if not hasattr(backbone, "pooled_dense"):
            self.new_pooler = keras.layers.Dense(
                backbone.hidden_dim,
                activation="tanh",
                kernel_initializer=keras.initializers.TruncatedNormal(stddev=0.02),
                dtype="float32",
                name="pooler",
            )
            self.new_pooler.build((None, backbone.hidden_dim))
        self.built = True

    @property
    def pooler(self) -> keras.layers.Dense:
        return getattr(self.backbone, "pooled_dense", None) or self.new_pooler

    def reset_pooler(self, seed: int) -> None:
        """Draws the weights of a pooler that the checkpoint did not have."""
        kernel = self.pooler.kernel
        kernel.assign(keras.random.truncated_normal(kernel.shape, stddev=0.02, seed=seed))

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
        keys = None
        if training:
            seed = self.seed_generator.next() if seed is None else seed
            shape = [3 * self.backbone.num_layers + 1, 2]
            bits = tf.random.stateless_uniform(
                shape, tf.cast(seed, tf.int32), None, None, tf.int32, alg="philox"
            )
            keys = iter(tf.unstack(tf.bitcast(bits, tf.uint32)))
        if "packing" in inputs:  # Made beforehand, in static shapes.
            packing = Packing(**inputs["packing"])
        else:
            packing = pack(inputs["padding_mask"], few_shapes=training)
        forward = ForwardPass(self.backbone, self.activation, self.compute_dtype, packing, keys)
        x = forward.embed(inputs)
        *layers, last = self.backbone.transformer_layers
        for layer in layers:
            x = forward.layer(layer, x)
        x = forward.layer(last, x, first_tokens_only=True)
        pooler = self.pooler
        return tf.tanh(tf.cast(x, tf.float32) @ read(pooler.kernel) + read(pooler.bias))

    def compute_output_spec(self, inputs: Mapping[str, Any], **_: Any) -> keras.KerasTensor:
        return keras.KerasTensor((inputs["token_ids"].shape[0], self.backbone.hidden_dim))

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
