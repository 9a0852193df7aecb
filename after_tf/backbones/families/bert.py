"""BERT (Devlin et al., 2019), and models of its architecture such as MiniLM."""

from typing import Any

import keras_nlp

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter, LayerNames
from after_tf.backbones.packed.packed_encoder import PackedEncoder

LAYER_NAMES = LayerNames(
    prefix="encoder.layer.{}.",
    query_key_value_output=(
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
    ),
    attention_norm="attention.output.LayerNorm",
    feedforward=("intermediate.dense", "output.dense"),
    feedforward_norm="output.LayerNorm",
)


def sizes(config: dict[str, Any]) -> dict[str, int]:
    """A BERT-style config.json as KerasNLP's constructor arguments."""
    return {
        "vocabulary_size": config["vocab_size"],
        "num_layers": config["num_hidden_layers"],
        "num_heads": config["num_attention_heads"],
        "hidden_dim": config["hidden_size"],
        "intermediate_dim": config["intermediate_size"],
    }


def convert(checkpoint: Checkpoint, dropout: float, seed: int) -> PackedEncoder:
    config, source = checkpoint.config, Converter(checkpoint)
    backbone = keras_nlp.models.BertBackbone(
        **sizes(config),
        dropout=dropout,
        max_sequence_length=config["max_position_embeddings"],
        num_segments=config.get("type_vocab_size", 2),
        dtype="float32",
    )
    source.encoder(backbone, LAYER_NAMES)
    positions = source.tensor("embeddings.position_embeddings.weight")
    source.assign(backbone.position_embedding.position_embeddings, positions)
    segments = source.tensor("embeddings.token_type_embeddings.weight")
    source.assign(backbone.segment_embedding.embeddings, segments)
    epsilon = config.get("layer_norm_eps", 1e-12)
    encoder = PackedEncoder(backbone, source.activation("hidden_act"), epsilon)
    if source.has("pooler.dense.weight"):
        source.dense(backbone.pooled_dense, "pooler.dense")
    else:  # Masked-LM and tagging checkpoints have none.
        encoder.reset_pooler(seed)
    return encoder
