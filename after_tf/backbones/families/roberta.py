"""RoBERTa (Liu et al., 2019).

The checkpoint counts positions from just after its padding id, and adds its one segment embedding
to every token. KerasNLP does neither, so both go into the position table.
"""

from typing import Any

import numpy as np

from after_tf.backbones.conversion import POSITIONS, SEGMENTS, Converter
from after_tf.backbones.families import bert
from after_tf.backbones.families.family import Family, HeadNames, Sizes


def new_backbone(source: Converter, dropout: float, positions: np.ndarray) -> Any:
    """A `RobertaBackbone` whose position table is filled."""
    import keras_nlp

    backbone = keras_nlp.models.RobertaBackbone(
        **bert.backbone_arguments(source.config),
        dropout=dropout,
        max_sequence_length=len(positions),
        dtype="float32",
    )
    source.assign(backbone.embeddings.position_embedding.position_embeddings, positions)
    return backbone


def _build(source: Converter, dropout: float, pooling: str) -> Any:
    from after_tf.backbones.packed.packed_encoder import PackedEncoder

    config = source.config
    table = source.tensor(POSITIONS)[config.get("pad_token_id", 1) + 1 :]
    backbone = new_backbone(source, dropout, table + source.tensor(SEGMENTS)[0])
    epsilon = config.get("layer_norm_eps", 1e-12)
    return PackedEncoder(backbone, source.activation("hidden_act"), epsilon, pooling=pooling)


def _write_back(encoder: Any, tensors: dict[str, np.ndarray]) -> None:
    table = encoder.backbone.embeddings.position_embedding.position_embeddings.numpy()
    reserved = tensors[POSITIONS][: -len(table)]
    tensors[POSITIONS] = np.concatenate([reserved, table - tensors[SEGMENTS][0]], dtype="float32")


FAMILY = Family(
    name="roberta",
    sizes=Sizes(reserved_positions=2),
    tensor_prefix="roberta.",
    build=_build,
    variables=lambda encoder: bert.LAYER_NAMES.variables(encoder.backbone),
    write_back=_write_back,
    masked_lm=HeadNames("lm_head.dense", "lm_head.layer_norm", "lm_head.decoder", "lm_head.bias"),
    keras_nlp_class="RobertaBackbone",
)
