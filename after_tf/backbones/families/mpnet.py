"""MPNet (Song et al., 2020). Like RoBERTa, it counts positions from just after its padding id."""

import dataclasses
from typing import Any

import numpy as np

from after_tf.backbones.conversion import POSITIONS, Converter
from after_tf.backbones.families import bert, roberta
from after_tf.backbones.families.family import Family, Sizes

_RESERVED = 2
_LAYER_NAMES = dataclasses.replace(
    bert.LAYER_NAMES,
    query_key_value_output=[f"attention.attn.{letter}" for letter in "qkvo"],
    attention_norm="attention.LayerNorm",
)


def _build(source: Converter, dropout: float, pooling: str) -> Any:
    from after_tf.backbones.packed.mpnet_encoder import MPNetEncoder

    backbone = roberta.new_backbone(source, dropout, source.tensor(POSITIONS)[_RESERVED:])
    epsilon = source.config.get("layer_norm_eps", 1e-12)
    return MPNetEncoder(backbone, source.activation("hidden_act"), epsilon, pooling=pooling)


def _variables(encoder: Any) -> dict[str, Any]:
    bias = {"encoder.relative_attention_bias.weight": encoder.distance_bias}
    return _LAYER_NAMES.variables(encoder.backbone) | bias


def _write_back(encoder: Any, tensors: dict[str, np.ndarray]) -> None:
    table = encoder.backbone.embeddings.position_embedding.position_embeddings.numpy()
    tensors[POSITIONS] = np.concatenate([tensors[POSITIONS][:_RESERVED], table], dtype="float32")


FAMILY = Family(
    name="mpnet",
    sizes=Sizes(reserved_positions=_RESERVED),
    tensor_prefix="mpnet.",
    build=_build,
    variables=_variables,
    write_back=_write_back,
    pooler="pooler.dense",
    masked_lm=roberta.FAMILY.masked_lm,
    encoder_class="MPNetEncoder",
)
