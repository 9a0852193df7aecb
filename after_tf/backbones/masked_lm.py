"""A checkpoint's own masked-language-model head, which KerasNLP's converters leave out."""

import dataclasses

import keras
import numpy as np
import tensorflow as tf

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter
from after_tf.backbones.packed import kernels
from after_tf.backbones.packed.forward_pass import read
from after_tf.backbones.packed.packed_encoder import PackedEncoder
from after_tf.errors import InputError


@dataclasses.dataclass(frozen=True)
class _Names:
    dense: str
    norm: str
    decoder: str
    bias: str


_HEADS = {
    "bert": _Names(
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
        "cls.predictions.decoder.weight",
        "cls.predictions.bias",
    ),
    "distilbert": _Names(
        "vocab_transform", "vocab_layer_norm", "vocab_projector.weight", "vocab_projector.bias"
    ),
    "roberta": _Names(
        "lm_head.dense", "lm_head.layer_norm", "lm_head.decoder.weight", "lm_head.bias"
    ),
}


class MaskedLMHead:
    """Refuses a checkpoint that has none: a random head gives a plausible and wrong loss."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        names = None if checkpoint.is_preset else _HEADS.get(checkpoint.family)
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
        words = source.tensor("embeddings.word_embeddings.weight")
        if source.has(names.decoder) and not np.array_equal(source.tensor(names.decoder), words):
            parts[names.decoder] = "kernel"  # Otherwise it is the encoder's own table.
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
        for name in (self._names.decoder, self._names.decoder.replace("weight", "bias")):
            tensors.pop(name, None)
        tensors |= {name: variable.numpy() for name, variable in self._variables.items()}
