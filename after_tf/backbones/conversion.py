"""Copies a Hugging Face checkpoint's tensors into KerasNLP layers."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.errors import InputError

_ACTIVATIONS = {
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "relu": "relu",
}


@dataclasses.dataclass(frozen=True)
class LayerNames:
    """What a family calls the parts of Transformer layer number `{}`."""

    prefix: str
    query_key_value_output: Sequence[str]
    attention_norm: str
    feedforward: Sequence[str]
    feedforward_norm: str


def shared_weights(backbone: Any, names: LayerNames) -> Iterator[tuple[Any, str, bool]]:
    """All but positions, segments and pooler: each variable, its name, and if it is transposed."""
    yield backbone.token_embedding.embeddings, "embeddings.word_embeddings.weight", False
    norms = {"embeddings.LayerNorm": backbone.embeddings_layer_norm}
    for index, layer in enumerate(backbone.transformer_layers):
        prefix, attention = names.prefix.format(index), layer._self_attention_layer
        denses = (
            attention._query_dense,
            attention._key_dense,
            attention._value_dense,
            attention._output_dense,
            layer._feedforward_intermediate_dense,
            layer._feedforward_output_dense,
        )
        sources = (*names.query_key_value_output, *names.feedforward)
        for dense, source in zip(denses, sources, strict=True):
            yield dense.kernel, f"{prefix}{source}.weight", True
            yield dense.bias, f"{prefix}{source}.bias", False
        norms[prefix + names.attention_norm] = layer._self_attention_layer_norm
        norms[prefix + names.feedforward_norm] = layer._feedforward_layer_norm
    for name, norm in norms.items():
        yield norm.gamma, f"{name}.weight", False
        yield norm.beta, f"{name}.bias", False


class Converter:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._tensors = checkpoint.tensors()
        config = checkpoint.config
        positions = config.get("position_embedding_type") or "absolute"
        if positions != "absolute" or config.get("is_decoder") or config.get("auto_map"):
            raise self._unsupported("relative positions, causal attention or code of its own")

    def activation(self, key: str) -> str:
        name = self._checkpoint.config.get(key, "gelu")
        if name not in _ACTIVATIONS:
            raise self._unsupported(f"the activation {name}")
        return _ACTIVATIONS[name]

    def has(self, name: str) -> bool:
        return name in self._tensors

    def tensor(self, name: str) -> np.ndarray:
        if name not in self._tensors:
            raise InputError(f"The backbone {self._checkpoint.name} lacks the weight {name}.")
        return self._tensors[name].astype(np.float32, copy=False)

    def assign(self, variable: Any, value: np.ndarray) -> None:
        if value.size != np.prod(variable.shape):
            raise InputError(
                f"The weights of {self._checkpoint.name} do not fit its config.json: "
                f"{variable.path} should have shape {variable.shape}, not {value.shape}."
            )
        variable.assign(value.reshape(variable.shape))

    def dense(self, layer: Any, name: str) -> None:
        self.assign(layer.kernel, self.tensor(f"{name}.weight").T)
        self.assign(layer.bias, self.tensor(f"{name}.bias"))

    def norm(self, layer: Any, name: str) -> None:
        self.assign(layer.gamma, self.tensor(f"{name}.weight"))
        self.assign(layer.beta, self.tensor(f"{name}.bias"))

    def encoder(self, backbone: Any, names: LayerNames) -> None:
        for variable, name, transposed in shared_weights(backbone, names):
            self.assign(variable, self.tensor(name).T if transposed else self.tensor(name))

    def _unsupported(self, what: str) -> InputError:
        return InputError(
            f"The backbone {self._checkpoint.name} uses {what}, which is not supported."
        )
