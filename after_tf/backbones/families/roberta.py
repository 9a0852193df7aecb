"""RoBERTa (Liu et al., 2019)."""

import keras_nlp

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter
from after_tf.backbones.families import bert
from after_tf.backbones.packed.packed_encoder import PackedEncoder


def convert(checkpoint: Checkpoint, dropout: float, seed: int) -> PackedEncoder:
    config, source = checkpoint.config, Converter(checkpoint)
    # The checkpoint counts positions from just after its padding id, and adds its one segment
    # embedding to every token. KerasNLP does neither, so both go into the position table.
    positions = source.tensor("embeddings.position_embeddings.weight")
    positions = positions[config.get("pad_token_id", 1) + 1 :]
    positions = positions + source.tensor("embeddings.token_type_embeddings.weight")[0]
    backbone = keras_nlp.models.RobertaBackbone(
        **bert.sizes(config), dropout=dropout, max_sequence_length=len(positions), dtype="float32"
    )
    source.encoder(backbone, bert.LAYER_NAMES)
    source.assign(backbone.embeddings.position_embedding.position_embeddings, positions)
    epsilon = config.get("layer_norm_eps", 1e-12)
    encoder = PackedEncoder(backbone, source.activation("hidden_act"), epsilon)
    encoder.reset_pooler(seed)
    return encoder
