"""Everything that differs from one backbone architecture to the next."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from after_tf.backbones.conversion import WORDS

if TYPE_CHECKING:
    from after_tf.backbones.conversion import Converter
    from after_tf.backbones.encoder import Encoder


@dataclasses.dataclass(frozen=True)
class HeadNames:
    """What a checkpoint calls the parts of its masked-LM head.

    Attributes:
        words: The encoder's table that the decoder may be tied to.
        has_biases: Whether `dense` and `norm` have.
    """

    dense: str
    norm: str
    decoder: str
    bias: str
    words: str = WORDS
    has_biases: bool = True


@dataclasses.dataclass(frozen=True)
class Sizes:
    """The keys of config.json that hold the sizes.

    Attributes:
        positions: Or their number, where config.json has none.
        reserved_positions: How many of them no token can have.
    """

    layers: str = "num_hidden_layers"
    width: str = "hidden_size"
    positions: str | int = "max_position_embeddings"
    reserved_positions: int = 0


KERAS_NLP_SIZES = Sizes(layers="num_layers", width="hidden_dim", positions="max_sequence_length")


@dataclasses.dataclass(frozen=True)
class Family:
    """A run is planned before TensorFlow starts, so only its functions may import that.

    Attributes:
        name: The `model_type` of config.json.
        tensor_prefix: What a checkpoint with a head puts before the names of the encoder's tensors.
        build: Makes the encoder from the checkpoint, the dropout rate and the name of a pooling.
            A KerasNLP preset needs none.
        variables: The encoder's variables that are plain copies of tensors, by the tensors' names.
        write_back: Puts among the tensors any variable that `build` had to derive from them.
        pooler: The name of the dense layer that summarises a row, which a checkpoint may lack.
        keras_nlp_class: The KerasNLP backbone of this architecture, if it can run packed.
        encoder_class: The name of its encoder's class, if it has its own.
        can_lowercase: Whether a recipe may lower-case the input of a cased model.
        reads_hdf5: Whether tf_model.h5 is read where there are no safetensors.
    """

    name: str
    sizes: Sizes = Sizes()
    tensor_prefix: str = ""
    build: Callable[[Converter, float, str], Encoder] | None = None
    variables: Callable[[Any], dict[str, Any]] = lambda encoder: {}
    write_back: Callable[[Any, dict[str, np.ndarray]], None] | None = None
    pooler: str | None = None
    masked_lm: HeadNames | None = None
    keras_nlp_class: str | None = None
    encoder_class: str | None = None
    supports_lora: bool = True
    can_lowercase: bool = False
    reads_hdf5: bool = False
