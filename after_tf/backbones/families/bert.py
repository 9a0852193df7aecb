"""BERT (Devlin et al., 2019), and models of its architecture such as MiniLM."""

from typing import Any

from after_tf.backbones.conversion import POSITIONS, SEGMENTS, Converter, LayerNames
from after_tf.backbones.families.family import Family, HeadNames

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


def backbone_arguments(config: dict[str, Any]) -> dict[str, int]:
    """A BERT-style config.json as KerasNLP's constructor arguments."""
    return {
        "vocabulary_size": config["vocab_size"],
        "num_layers": config["num_hidden_layers"],
        "num_heads": config["num_attention_heads"],
        "hidden_dim": config["hidden_size"],
        "intermediate_dim": config["intermediate_size"],
    }


def _build(source: Converter, dropout: float, pooling: str) -> Any:
    import keras_nlp

    from after_tf.backbones.packed.packed_encoder import PackedEncoder

    config = source.config
    backbone = keras_nlp.models.BertBackbone(
        **backbone_arguments(config),
        dropout=dropout,
        max_sequence_length=config["max_position_embeddings"],
        num_segments=config.get("type_vocab_size", 2),
        dtype="float32",
    )
    epsilon = config.get("layer_norm_eps", 1e-12)
    return PackedEncoder(backbone, source.activation("hidden_act"), epsilon, pooling=pooling)


def _variables(encoder: Any) -> dict[str, Any]:
    return LAYER_NAMES.variables(encoder.backbone) | {
        POSITIONS: encoder.backbone.position_embedding.position_embeddings,
        SEGMENTS: encoder.backbone.segment_embedding.embeddings,
    }


FAMILY = Family(
    name="bert",
    tensor_prefix="bert.",
    build=_build,
    variables=_variables,
    pooler="pooler.dense",
    masked_lm=HeadNames(
        dense="cls.predictions.transform.dense",
        norm="cls.predictions.transform.LayerNorm",
        decoder="cls.predictions.decoder",
        bias="cls.predictions.bias",
    ),
    keras_nlp_class="BertBackbone",
)
