"""XLNet (Yang et al., 2019)."""

from typing import Any

from after_tf.backbones.conversion import Converter, layer_variables
from after_tf.backbones.families.family import Family, Sizes

_SUPPORTED = {"attn_type": "bi", "bi_data": False, "clamp_len": -1}


def _build(source: Converter, dropout: float, pooling: str) -> Any:
    from after_tf.backbones.packed.xlnet_encoder import XLNetEncoder

    config = source.config
    for key, value in _SUPPORTED.items():
        if config.get(key, value) != value:
            raise source.unsupported(f"{key}={config[key]}")
    return XLNetEncoder(
        vocabulary_size=config["vocab_size"],
        num_layers=config["n_layer"],
        num_heads=config["n_head"],
        width=config["d_model"],
        inner=config["d_inner"],
        activation=source.activation("ff_activation"),
        epsilon=config.get("layer_norm_eps", 1e-12),
        dropout=dropout,
        pooling=pooling,
    )


def _variables(encoder: Any) -> dict[str, Any]:
    variables = {"word_embedding.weight": encoder.embeddings}
    for index, block in enumerate(encoder.blocks):
        variables |= {f"layer.{index}.rel_attn.{name}": v for name, v in block.attention.items()}
        variables |= layer_variables(f"layer.{index}.rel_attn.layer_norm", block.attention_norm)
        variables |= layer_variables(f"layer.{index}.ff.layer_1", block.widen)
        variables |= layer_variables(f"layer.{index}.ff.layer_2", block.narrow)
        variables |= layer_variables(f"layer.{index}.ff.layer_norm", block.feedforward_norm)
    return variables


FAMILY = Family(
    name="xlnet",
    # Its positions are relative. 512 is the length that it was trained on.
    sizes=Sizes(layers="n_layer", width="d_model", positions=512),
    tensor_prefix="transformer.",
    build=_build,
    variables=_variables,
    pooler="sequence_summary.summary",
    encoder_class="XLNetEncoder",
    supports_lora=False,
    can_lowercase=True,
    # Its own repositories date from before safetensors, and their other file is a pickle.
    reads_hdf5=True,
)
