"""Copies a Hugging Face checkpoint's tensors into Keras variables."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from after_tf.errors import InputError

if TYPE_CHECKING:
    from after_tf.backbones.checkpoint import Checkpoint

WORDS = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"
SEGMENTS = "embeddings.token_type_embeddings.weight"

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

    def variables(self, backbone: Any) -> dict[str, Any]:
        """Those of a KerasNLP backbone by their tensors' names, but for positions and segments."""
        variables = {WORDS: backbone.token_embedding.embeddings}
        variables |= layer_variables("embeddings.LayerNorm", backbone.embeddings_layer_norm)
        names = (
            *self.query_key_value_output,
            self.attention_norm,
            *self.feedforward,
            self.feedforward_norm,
        )
        for index, block in enumerate(backbone.transformer_layers):
            attention = block._self_attention_layer
            layers = (
                attention._query_dense,
                attention._key_dense,
                attention._value_dense,
                attention._output_dense,
                block._self_attention_layer_norm,
                block._feedforward_intermediate_dense,
                block._feedforward_output_dense,
                block._feedforward_layer_norm,
            )
            for name, layer in zip(names, layers, strict=True):
                variables |= layer_variables(self.prefix.format(index) + name, layer)
        return variables


def layer_variables(name: str, layer: Any) -> dict[str, Any]:
    """The variables of a dense or a normalisation layer, by PyTorch's names."""
    return dict(zip((f"{name}.weight", f"{name}.bias"), layer.weights, strict=False))


def is_transposed(variable: Any) -> bool:
    """PyTorch holds a dense layer's matrix the other way round."""
    return variable.name == "kernel"


class Converter:
    def __init__(self, checkpoint: "Checkpoint") -> None:
        self._name, self.config = checkpoint.name, checkpoint.config
        self._tensors = checkpoint.tensors()
        positions = self.config.get("position_embedding_type") or "absolute"
        if positions != "absolute" or self.config.get("is_decoder") or self.config.get("auto_map"):
            raise self.unsupported("relative positions, causal attention or code of its own")

    def activation(self, key: str) -> str:
        name = self.config.get(key, "gelu")
        if name not in _ACTIVATIONS:
            raise self.unsupported(f"the activation {name}")
        return _ACTIVATIONS[name]

    def has(self, name: str) -> bool:
        return name in self._tensors

    def tensor(self, name: str) -> np.ndarray:
        if name not in self._tensors:
            raise InputError(f"The backbone {self._name} lacks the weight {name}.")
        return self._tensors[name].astype(np.float32, copy=False)

    def assign(self, variable: Any, value: np.ndarray) -> None:
        if value.size != np.prod(variable.shape):
            raise InputError(
                f"The weights of {self._name} do not fit its config.json: "
                f"{variable.path} should have shape {variable.shape}, not {value.shape}."
            )
        variable.assign(value.reshape(variable.shape))

    def fill(self, variables: Mapping[str, Any]) -> None:
        for name, variable in variables.items():
            tensor = self.tensor(name)
            self.assign(variable, tensor.T if is_transposed(variable) else tensor)

    def unsupported(self, what: str) -> InputError:
        return InputError(f"The backbone {self._name} uses {what}, which is not supported.")
