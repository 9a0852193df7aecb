"""From a checkpoint to its encoder and tokenizer.

Importing this registers every class of either that a model.keras can hold.
"""

import keras
import keras_nlp

import after_tf.backbones.packed.modernbert_encoder
import after_tf.backbones.packed.mpnet_encoder
import after_tf.backbones.packed.xlnet_encoder
import after_tf.tokenizers.migration  # noqa: F401
from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.conversion import Converter, layer_variables
from after_tf.backbones.encoder import Encoder
from after_tf.backbones.families import FAMILIES
from after_tf.backbones.packed.packed_encoder import PackedEncoder
from after_tf.backbones.padded_encoder import PaddedEncoder, require_text_encoder
from after_tf.backbones.runs import load_run_encoder, load_run_tokenizer
from after_tf.tokenizers.kinds import read_tokenizer
from after_tf.tokenizers.presets import read_preset_tokenizer
from after_tf.tokenizers.tokenizer import Tokenizer


def load_encoder(
    checkpoint: Checkpoint, *, dropout: float = 0.1, seed: int = 0, pooling: str = "first"
) -> Encoder:
    """The pretrained encoder. `seed` draws the pooler where the checkpoint has none."""
    if checkpoint.is_run:
        return load_run_encoder(checkpoint.folder, dropout, pooling)
    family = checkpoint.architecture
    if family.build is None:
        return _load_preset(checkpoint, dropout, seed, pooling)
    source = Converter(checkpoint)
    encoder = family.build(source, dropout, pooling)
    source.fill(family.variables(encoder))
    if family.pooler and source.has(f"{family.pooler}.weight"):
        source.fill(layer_variables(family.pooler, encoder.pooler))
    else:
        encoder.reset_pooler(seed)
    return encoder


def load_tokenizer(checkpoint: Checkpoint, max_length: int, lowercase: bool = False) -> Tokenizer:
    """`lowercase` counts only where `checkpoint.can_lowercase`. Elsewhere the files decide."""
    if checkpoint.is_run:
        tokenizer = load_run_tokenizer(checkpoint.folder, max_length)
    elif checkpoint.is_preset:
        tokenizer = read_preset_tokenizer(checkpoint.folder, max_length)
    else:
        lowercase = lowercase and checkpoint.can_lowercase
        tokenizer = read_tokenizer(checkpoint.folder, max_length, lowercase)
        tokenizer = tokenizer.with_prefix(checkpoint.prefix)
    checkpoint.require_embeddings(tokenizer.vocabulary_size)
    return tokenizer


def as_encoder(backbone: keras.layers.Layer, pooling: str = "first") -> Encoder:
    """An encoder as it is, or a KerasNLP backbone: packed if it has a family, otherwise padded."""
    if isinstance(backbone, Encoder):
        return backbone
    classes = {cls.__name__ for cls in type(backbone).__mro__}
    if any(family.keras_nlp_class in classes for family in FAMILIES.values()):
        return PackedEncoder(backbone, pooling=pooling)
    require_text_encoder(backbone)
    return PaddedEncoder(backbone, pooling=pooling)


def _load_preset(checkpoint: Checkpoint, dropout: float, seed: int, pooling: str) -> Encoder:
    backbone = keras_nlp.models.Backbone.from_preset(
        str(checkpoint.folder), dropout=dropout, dtype="float32"
    )
    encoder = as_encoder(backbone, pooling)
    if not hasattr(backbone, "pooled_dense"):
        encoder.reset_pooler(seed)
    if "padding_mask" not in backbone.input:
        encoder.pad_id = load_tokenizer(checkpoint, checkpoint.max_length).template.pad_id
    return encoder
