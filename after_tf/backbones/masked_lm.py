"""A checkpoint's own masked-language-model head, which KerasNLP's converters leave out."""

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter
from after_tf.backbones.packed import kernels
from after_tf.backbones.packed.forward_pass import read
from after_tf.backbones.packed.packed_encoder import PackedStates
from after_tf.errors import InputError


class MaskedLMHead:
    """Refuses a checkpoint that has none: a random head gives a plausible and wrong loss."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        names = checkpoint.architecture.masked_lm
        source = Converter(checkpoint) if names else None
        if not (names and source and source.has(names.bias)):
            raise InputError(
                f"The backbone {checkpoint.name} has no masked-LM head. Choose one that has, such "
                "as bert-base-uncased, distilbert or bert-tiny."
            )
        self._names = names
        parts = {
            f"{names.dense}.weight": "kernel",
            f"{names.dense}.bias": "bias",
            f"{names.norm}.weight": "gamma",
            f"{names.norm}.bias": "beta",
            names.bias: "bias",
        }
        if not names.has_biases:
            del parts[f"{names.dense}.bias"], parts[f"{names.norm}.bias"]
        decoder, words = f"{names.decoder}.weight", source.tensor(names.words)
        if source.has(decoder) and not np.array_equal(source.tensor(decoder), words):
            parts[decoder] = "kernel"  # Otherwise it is the encoder's own table.
        self._variables = {
            name: keras.Variable(source.tensor(name), name=role) for name, role in parts.items()
        }
        self.weights = list(self._variables.values())

    def losses(self, encoder: PackedStates, states: tf.Tensor, answers: tf.Tensor) -> tf.Tensor:
        """The cross-entropy of each token's id, given the encoder's state at its place."""
        names, found = self._names, {name: read(v) for name, v in self._variables.items()}
        zeros = tf.zeros([encoder.width])
        bias, offset = (found.get(f"{part}.bias", zeros) for part in (names.dense, names.norm))
        x = tf.matmul(states, found[f"{names.dense}.weight"], transpose_b=True)
        x = kernels.activate(x, bias, activation=encoder.activation)
        x = kernels.layer_norm(x, found[f"{names.norm}.weight"], offset, encoder.layer_norm_epsilon)
        decoder = f"{names.decoder}.weight"
        table = found[decoder] if decoder in found else read(encoder.word_embeddings)
        x, table = (tf.cast(each, encoder.compute_dtype) for each in (x, table))
        logits = tf.cast(tf.matmul(x, table, transpose_b=True), tf.float32) + found[names.bias]
        return tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits)

    def update(self, tensors: dict[str, np.ndarray]) -> None:
        """Puts its weights among a checkpoint's, in place of any copies of tied ones."""
        for part in ("weight", "bias"):
            tensors.pop(f"{self._names.decoder}.{part}", None)
        tensors |= {name: variable.numpy() for name, variable in self._variables.items()}
