"""The tokenizer of a KerasNLP preset, rebuilt from parts that an export can hold."""

import base64
from pathlib import Path
from typing import Any

import keras_nlp

from after_tf.errors import InputError
from after_tf.tokenizers.added_tokens import AddedToken
from after_tf.tokenizers.kinds import bert, roberta
from after_tf.tokenizers.models.sentencepiece import SentencePiece
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer


def read_preset_tokenizer(folder: Path, max_length: int) -> Tokenizer:
    if not (folder / "tokenizer.json").exists():
        raise InputError(
            f"The preset {folder} has no tokenizer. Call the tokenizer's save_to_preset on the "
            "same folder."
        )
    stock: Any = keras_nlp.tokenizers.Tokenizer.from_preset(str(folder))
    if isinstance(stock, keras_nlp.tokenizers.WordPieceTokenizer):
        # KerasNLP keeps accents for uncased models, whose vocabularies have none.
        return bert.build(
            list(stock.vocabulary),
            max_length=max_length,
            lowercase=stock.lowercase,
            strip_accents=stock.lowercase or stock.strip_accents,
        )
    if isinstance(stock, keras_nlp.tokenizers.RobertaTokenizer):
        mask = AddedToken(stock.mask_token, stock.mask_token_id, lstrip=True)
        return roberta.build(
            dict(stock.vocabulary), list(stock.merges), max_length=max_length, added_tokens=[mask]
        )
    if isinstance(stock, keras_nlp.tokenizers.SentencePieceTokenizer) and hasattr(
        stock, "cls_token"
    ):
        cls, sep = stock.cls_token_id, stock.sep_token_id
        model = SentencePiece(base64.b64encode(stock.proto).decode())
        template = Template([cls], [sep], [sep], stock.pad_token_id)
        return Tokenizer(None, model, template, max_length=max_length, mask_token=stock.mask_token)
    raise InputError(
        f"The preset {folder} has a {type(stock).__name__}, which is not supported. These are: "
        "WordPiece, RoBERTa's, and SentencePiece with [CLS] and [SEP]."
    )
