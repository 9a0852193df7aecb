"""From any supported checkpoint to its encoder and tokenizer."""

import dataclasses
from collections.abc import Callable
from typing import Any

import keras_nlp

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.backbones.encoder import Encoder
from after_tf.backbones.families import bert, distilbert, roberta, xlnet
from after_tf.backbones.packed.packed_encoder import PackedEncoder
from after_tf.errors import InputError
from after_tf.tokenizers.byte_pair import BytePairTokenizer
from after_tf.tokenizers.tokenizer import Tokenizer
from after_tf.tokenizers.unigram import UnigramTokenizer
from after_tf.tokenizers.wordpiece import WordPieceTokenizer


@dataclasses.dataclass(frozen=True)
class Family:
    convert: Callable[[Checkpoint, float, int], Encoder]
    tokenizer: type[WordPieceTokenizer | BytePairTokenizer | UnigramTokenizer]


FAMILIES = {
    "bert": Family(bert.convert, WordPieceTokenizer),
    "distilbert": Family(distilbert.convert, WordPieceTokenizer),
    "roberta": Family(roberta.convert, BytePairTokenizer),
    "xlnet": Family(xlnet.convert, UnigramTokenizer),
}


def load_encoder(checkpoint: Checkpoint, *, dropout: float = 0.1, seed: int = 0) -> Encoder:
    """The pretrained encoder. `seed` draws the pooler where the checkpoint has none."""
    family = FAMILIES[checkpoint.family]
    if not checkpoint.is_preset:
        return family.convert(checkpoint, dropout, seed)
    backbone = keras_nlp.models.Backbone.from_preset(
        str(checkpoint.folder), dropout=dropout, dtype="float32"
    )
    encoder = PackedEncoder(backbone)
    if not hasattr(backbone, "pooled_dense"):
        encoder.reset_pooler(seed)
    return encoder


def load_tokenizer(checkpoint: Checkpoint, max_length: int, lowercase: bool = False) -> Tokenizer:
    """`lowercase` is for XLNet. The other families' files decide for themselves."""
    family = FAMILIES[checkpoint.family]
    if family.tokenizer is UnigramTokenizer:
        return UnigramTokenizer.from_folder(checkpoint.folder, max_length, lowercase)
    if not checkpoint.is_preset:
        return family.tokenizer.from_folder(checkpoint.folder, max_length)
    if not (checkpoint.folder / "tokenizer.json").exists():
        raise InputError(
            f"The preset {checkpoint.name} has no tokenizer. Call the tokenizer's save_to_preset "
            "on the same folder."
        )
    stock: Any = keras_nlp.tokenizers.Tokenizer.from_preset(str(checkpoint.folder))
    if family.tokenizer is BytePairTokenizer:
        return BytePairTokenizer(dict(stock.vocabulary), list(stock.merges), max_length=max_length)
    # KerasNLP keeps accents for uncased models, whose vocabularies have none.
    return WordPieceTokenizer(
        list(stock.vocabulary),
        max_length=max_length,
        lowercase=stock.lowercase,
        strip_accents=stock.lowercase or stock.strip_accents,
    )
