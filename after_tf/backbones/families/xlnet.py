"""XLNet (Yang et al., 2019)."""

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter
from after_tf.backbones.packed.xlnet_encoder import XLNetEncoder
from after_tf.errors import InputError

_SUPPORTED = {"attn_type": "bi", "bi_data": False, "clamp_len": -1}


def convert(checkpoint: Checkpoint, dropout: float, seed: int) -> XLNetEncoder:
    config, source = checkpoint.config, Converter(checkpoint)
    for key, value in _SUPPORTED.items():
        if config.get(key, value) != value:
            raise InputError(
                f"The backbone {checkpoint.name} has {key}={config[key]}, which is not supported."
            )
    encoder = XLNetEncoder(
        vocabulary_size=config["vocab_size"],
        num_layers=config["n_layer"],
        num_heads=config["n_head"],
        width=config["d_model"],
        inner=config["d_inner"],
        activation=source.activation("ff_activation"),
        epsilon=config.get("layer_norm_eps", 1e-12),
        dropout=dropout,
    )
    source.assign(encoder.embeddings, source.tensor("word_embedding.weight"))
    for index, block in enumerate(encoder.blocks):
        for name, weight in block.attention.items():
            source.assign(weight, source.tensor(f"layer.{index}.rel_attn.{name}"))
        source.norm(block.attention_norm, f"layer.{index}.rel_attn.layer_norm")
        source.dense(block.widen, f"layer.{index}.ff.layer_1")
        source.dense(block.narrow, f"layer.{index}.ff.layer_2")
        source.norm(block.feedforward_norm, f"layer.{index}.ff.layer_norm")
    if source.has("sequence_summary.summary.weight"):
        source.dense(encoder.pooler, "sequence_summary.summary")
    else:
        encoder.reset_pooler(seed)
    return encoder
