"""ModernBERT (Warner et al., 2024).

The checkpoint holds a layer's query, key and value matrices as one. Here they are three, as LoRA
adapts two of them.
"""

from typing import Any

import numpy as np

from after_tf.backbones.conversion import Converter, layer_variables
from after_tf.backbones.families.family import Family, HeadNames

_WORDS = "embeddings.tok_embeddings.weight"
_JOINED = "layers.{}.attn.Wqkv.weight"
_GLOBAL, _LOCAL = "full_attention", "sliding_attention"
_UNSUPPORTED = ("norm_bias", "attention_bias", "mlp_bias", "classifier_bias", "rope_scaling")


def _build(source: Converter, dropout: float, pooling: str) -> Any:
    from after_tf.backbones.packed.modernbert_encoder import ModernBertEncoder

    config = source.config
    for key in _UNSUPPORTED:
        if config.get(key):
            raise source.unsupported(key)
    count, period = config["num_hidden_layers"], config.get("global_attn_every_n_layers", 3)
    kinds = config.get("layer_types") or [_LOCAL if i % period else _GLOBAL for i in range(count)]
    encoder = ModernBertEncoder(
        vocabulary_size=config["vocab_size"],
        num_layers=count,
        num_heads=config["num_attention_heads"],
        width=config["hidden_size"],
        inner=config["intermediate_size"],
        max_length=config["max_position_embeddings"],
        local_layers=[index for index, kind in enumerate(kinds) if kind == _LOCAL],
        reach=config.get("local_attention", 128) // 2,
        global_base=_rotary_base(source, _GLOBAL, config.get("global_rope_theta", 160_000)),
        local_base=_rotary_base(source, _LOCAL, config.get("local_rope_theta", 10_000)),
        activation=source.activation("hidden_activation"),
        layer_norm_epsilon=config.get("norm_eps", 1e-5),
        dropout=dropout,
        pooling=pooling,
    )
    for index, block in enumerate(encoder.blocks):
        matrices = np.array_split(source.tensor(_JOINED.format(index)), 3)
        for dense, matrix in zip((block.query, block.key, block.value), matrices, strict=True):
            source.assign(dense.kernel, matrix.T)
    return encoder


def _rotary_base(source: Converter, kind: str, older: float | None) -> float:
    """Transformers 5 writes `rope_parameters`, and its predecessors a key for each kind."""
    parameters = (source.config.get("rope_parameters") or {}).get(kind) or {}
    base = parameters.get("rope_theta", older)
    if parameters.get("rope_type", "default") != "default" or not base:
        raise source.unsupported("rotary positions that are scaled or have no base")
    return base


def _variables(encoder: Any) -> dict[str, Any]:
    layers = {"embeddings.norm": encoder.embedding_norm}
    for index, block in enumerate(encoder.blocks):
        if block.attention_norm:
            layers[f"layers.{index}.attn_norm"] = block.attention_norm
        layers[f"layers.{index}.attn.Wo"] = block.merge
        layers[f"layers.{index}.mlp_norm"] = block.feedforward_norm
        layers[f"layers.{index}.mlp.Wi"] = block.widen
        layers[f"layers.{index}.mlp.Wo"] = block.narrow
    layers["final_norm"] = encoder.blocks[-1].final_norm
    variables = {_WORDS: encoder.word_embeddings}
    for name, layer in layers.items():
        variables |= layer_variables(name, layer)
    return variables


def _write_back(encoder: Any, tensors: dict[str, np.ndarray]) -> None:
    for index, block in enumerate(encoder.blocks):
        matrices = [dense.kernel.numpy().T for dense in (block.query, block.key, block.value)]
        tensors[_JOINED.format(index)] = np.concatenate(matrices)


FAMILY = Family(
    name="modernbert",
    tensor_prefix="model.",
    build=_build,
    variables=_variables,
    write_back=_write_back,
    masked_lm=HeadNames(
        "head.dense", "head.norm", "decoder", "decoder.bias", words=_WORDS, has_biases=False
    ),
    encoder_class="ModernBertEncoder",
)
