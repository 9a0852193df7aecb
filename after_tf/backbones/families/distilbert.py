"""DistilBERT (Sanh et al., 2019)."""

import keras_nlp

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter, LayerNames
from after_tf.backbones.packed.packed_encoder import PackedEncoder

LAYER_NAMES = LayerNames(
    prefix="transformer.layer.{}.",
    query_key_value_output=(
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
    ),
    attention_norm="sa_layer_norm",
    feedforward=("ffn.lin1", "ffn.lin2"),
    feedforward_norm="output_layer_norm",
)


def convert(checkpoint: Checkpoint, dropout: float, seed: int) -> PackedEncoder:
    config, source = checkpoint.config, Converter(checkpoint)
    backbone = keras_nlp.models.DistilBertBackbone(
        vocabulary_size=config["vocab_size"],
        num_layers=config["n_layers"],
        num_heads=config["n_heads"],
        hidden_dim=config["dim"],
        intermediate_dim=config["hidden_dim"],
        dropout=dropout,
        max_sequence_length=config["max_position_embeddings"],
        dtype="float32",
    )
    source.encoder(backbone, LAYER_NAMES)
    positions = source.tensor("embeddings.position_embeddings.weight")
    source.assign(backbone.embeddings.position_embedding.position_embeddings, positions)
    encoder = PackedEncoder(backbone, source.activation("activation"))
    encoder.reset_pooler(seed)
    return encoder
