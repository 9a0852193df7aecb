"""A checkpoint's own masked-language-model head, which KerasNLP's converters leave out."""

import dataclasses

import tensorflow as tf

from after_tf.backbones import kernels
from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter
from after_tf.backbones.packed_encoder import PackedEncoder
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
        tied = not source.has(names.decoder)
        decoder = "embeddings.word_embeddings.weight" if tied else names.decoder
        self._dense, self._norm = (
            [tf.constant(source.tensor(f"{name}.{part}")) for part in ("weight", "bias")]
            for name in (names.dense, names.norm)
        )
        self._decoder = [tf.constant(source.tensor(name)) for name in (decoder, names.bias)]

    def losses(self, encoder: PackedEncoder, states: tf.Tensor, answers: tf.Tensor) -> tf.Tensor:
        """The cross-entropy of each token's id, given the encoder's state at its place."""
        x = tf.matmul(states, self._dense[0], transpose_b=True)
        x = kernels.activate(x, self._dense[1], activation=encoder.activation)
        x = kernels.layer_norm(x, self._norm[0], self._norm[1], encoder.layer_norm_epsilon)
        logits = tf.matmul(x, self._decoder[0], transpose_b=True) + self._decoder[1]
        return tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits)
