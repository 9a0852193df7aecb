"""A checkpoint's own masked-language-model head, which KerasNLP's converters leave out."""

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import WORDS, Converter
from after_tf.backbones.packed import kernels
from after_tf.backbones.packed.forward_pass import read
from after_tf.backbones.packed.packed_encoder import PackedEncoder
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
        decoder = f"{names.decoder}.weight"
        if source.has(decoder) and not np.array_equal(source.tensor(decoder), source.tensor(WORDS)):
            parts[decoder] = "kernel"  # Otherwise it is the encoder's own table.
        self._variables = {
            name: keras.Variable(source.tensor(name), name=role) for name, role in parts.items()
        }
        self.weights = list(self._variables.values())

    def losses(self, encoder: PackedEncoder, states: tf.Tensor, answers: tf.Tensor) -> tf.Tensor:
        """The cross-entropy of each token's id, given the encoder's state at its place."""
        kernel, bias, scale, offset, last_bias, *untied = map(read, self.weights)
        x = tf.matmul(states, kernel, transpose_b=True)
        x = kernels.activate(x, bias, activation=encoder.activation)
        x = kernels.layer_norm(x, scale, offset, encoder.layer_norm_epsilon)
        table = untied[0] if untied else read(encoder.backbone.token_embedding.embeddings)
        x, table = (tf.cast(each, encoder.compute_dtype) for each in (x, table))
        logits = tf.cast(tf.matmul(x, table, transpose_b=True), tf.float32) + last_bias
        return tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits)

    def update(self, tensors: dict[str, np.ndarray]) -> None:
        """Puts its weights among a checkpoint's, in place of any copies of tied ones."""
        for part in ("weight", "bias"):
            tensors.pop(f"{self._names.decoder}.{part}", None)
        tensors |= {name: variable.numpy() for name, variable in self._variables.items()}
