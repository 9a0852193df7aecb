"""Any KerasNLP text encoder, through its own forward pass on padded rows."""

from typing import Any

import keras
import tensorflow as tf

from after_tf.backbones.checkpoint import XLNET_FAULT
from after_tf.backbones.encoder import Inputs, KerasNLPEncoder, dropout_keys
from after_tf.backbones.packed.forward_pass import read
from after_tf.errors import InputError
from after_tf.tokenizers.template import INPUTS


@keras.saving.register_keras_serializable(package="after_tf")
class PaddedEncoder(KerasNLPEncoder):
    """Slower than a packed one, and of its layers it gives only the last one's states.

    Args:
        pad_id: A backbone that reads no mask, as FNet, mixes padding into every token. Its rows
            are filled with this id to its full length, so that none depends on the batch.
    """

    def __init__(self, backbone: keras.Model, pad_id: int = 0, **kwargs: Any) -> None:
        super().__init__(backbone, **kwargs)
        self.pad_id = pad_id

    @keras.layers.Layer.dtype_policy.setter
    def dtype_policy(self, policy: str | keras.DTypePolicy) -> None:
        keras.layers.Layer.dtype_policy.fset(self, policy)
        for layer in self.backbone._flatten_layers():
            layer.dtype_policy = policy

    def summary_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tf.Tensor:
        return self.row_states(inputs, seed)[0][:, 0]

    def layer_states(self, inputs: Inputs, seed: tf.Tensor | None = None) -> list[tf.Tensor]:
        return [tf.boolean_mask(*self.row_states(inputs, seed))]

    def row_states(self, inputs: Inputs, seed: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        ids = tf.cast(inputs["token_ids"], tf.int32)
        width = tf.shape(ids)[1]
        mask = tf.cast(inputs.get("padding_mask", tf.ones_like(ids)), tf.bool)
        mask |= tf.range(width) == 0  # Rows that only fill a batch have no tokens.
        given = {**inputs, "padding_mask": mask}
        fed = {name: tf.cast(given[name], tf.int32) for name in self.backbone.input}
        if "padding_mask" not in fed:
            missing = [[0, 0], [0, self.backbone.max_sequence_length - width]]
            for name, x in fed.items():
                filler = self.pad_id if name == "token_ids" else 0
                fed[name] = tf.pad(tf.where(mask, x, filler), missing, constant_values=filler)
        if seed is None:
            output = self.backbone(fed, training=False)
        else:
            with keras.StatelessScope(self._training_values(seed)):
                output = self.backbone(fed, training=True)
        return tf.cast(_token_states(output)[:, :width], tf.float32), mask

    def _training_values(self, seed: tf.Tensor) -> list[tuple[keras.Variable, tf.Tensor]]:
        """What stands in for the backbone's variables during one training pass."""
        states = [v for v in self.backbone.variables if v.name == "seed_generator_state"]
        keys = dropout_keys(len(states), seed)
        values = [(state, tf.cast(next(keys), state.dtype)) for state in states]
        # As in `look_up`, the reshape makes the gradient of an embedding table dense.
        return values + [(w, tf.reshape(read(w), w.shape)) for w in self.backbone.trainable_weights]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "pad_id": self.pad_id}


def require_text_encoder(backbone: Any) -> None:
    """Refuses a backbone that would not run, or that would run and give wrong answers."""
    name, inputs = type(backbone).__name__, getattr(backbone, "input", None)
    if name == "XLNetBackbone":
        raise InputError(XLNET_FAULT)
    if not (
        isinstance(inputs, dict)
        and {"token_ids"} <= set(inputs) <= set(INPUTS)
        and all(hasattr(backbone, part) for part in ("hidden_dim", "transformer_layers"))
        and ("padding_mask" in inputs or hasattr(backbone, "max_sequence_length"))
    ):
        raise InputError(f"{name} is not a KerasNLP backbone that encodes the tokens of one text.")

    def first_state(second_token: int) -> tf.Tensor:
        row = {"token_ids": [1, second_token], "segment_ids": [0, 0], "padding_mask": [1, 1]}
        return _token_states(backbone({key: tf.constant([row[key]]) for key in inputs}))[0, 0]

    if tf.reduce_all(first_state(1) == first_state(2)):
        raise InputError(
            f"{name} is a decoder: its first token sees none of the text. Choose an encoder, such "
            "as BERT or ELECTRA."
        )


def _token_states(output: Any) -> tf.Tensor:
    return output["sequence_output"] if isinstance(output, dict) else output
