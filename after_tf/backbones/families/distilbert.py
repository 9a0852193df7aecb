"""DistilBERT (Sanh et al., 2019)."""

from typing import Any

from after_tf.backbones.conversion import POSITIONS, Converter, LayerNames
from after_tf.backbones.families.family import Family, HeadNames, Sizes

_LAYER_NAMES = LayerNames(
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


def _build(source: Converter, dropout: float, pooling: str) -> Any:
    import keras_nlp

    from after_tf.backbones.packed.packed_encoder import PackedEncoder

    config = source.config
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
    return PackedEncoder(backbone, source.activation("activation"), pooling=pooling)


def _variables(encoder: Any) -> dict[str, Any]:
    positions = encoder.backbone.embeddings.position_embedding.position_embeddings
    return _LAYER_NAMES.variables(encoder.backbone) | {POSITIONS: positions}


FAMILY = Family(
    name="distilbert",
    sizes=Sizes(layers="n_layers", width="dim"),
    tensor_prefix="distilbert.",
    build=_build,
    variables=_variables,
    masked_lm=HeadNames(
        "vocab_transform", "vocab_layer_norm", "vocab_projector", "vocab_projector.bias"
    ),
    keras_nlp_class="DistilBertBackbone",
)
