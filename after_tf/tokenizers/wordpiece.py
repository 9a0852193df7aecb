"""BERT's WordPiece tokenizer (Devlin, Chang, Lee and Toutanova, 2019)."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import keras
import tensorflow as tf
import tensorflow_text

from after_tf.tokenizers import characters, rows, tokenizer_files
from after_tf.tokenizers.added_tokens import AddedToken, AddedTokenFinder
from after_tf.tokenizers.bert_normalizer import BertNormalizer
from after_tf.tokenizers.tokenizer import (
    TOKEN_NAMES,
    Tokenizer,
    missing_token,
    special_id,
    special_tokens,
)

_CLASSES = ("BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer")
_MAX_WORD_CHARACTERS = 100


@keras.saving.register_keras_serializable(package="after_tf")
class WordPieceTokenizer(Tokenizer):
    """Gives the ids of Transformers' `BertTokenizer`.

    A token's id is its position in `vocabulary`. `strip_accents=None` follows `lowercase`.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        *,
        max_length: int,
        lowercase: bool = True,
        strip_accents: bool | None = None,
        split_ideographs: bool = True,
        added_tokens: Sequence[AddedToken] = (),
        cls_token: str = "[CLS]",
        sep_token: str = "[SEP]",
        pad_token: str = "[PAD]",
        unk_token: str = "[UNK]",
        mask_token: str = "[MASK]",
        **kwargs: Any,
    ) -> None:
        normalization = {
            "lowercase": lowercase,
            "strip_accents": lowercase if strip_accents is None else strip_accents,
            "split_ideographs": split_ideographs,
        }
        names = (cls_token, sep_token, pad_token, unk_token, mask_token)
        ids = {token: index for index, token in enumerate(vocabulary)}
        added = special_tokens(ids, added_tokens, *names)
        if unk_token not in ids:
            raise missing_token(unk_token)
        super().__init__(
            arguments={"vocabulary": list(vocabulary), "added_tokens": list(added_tokens)}
            | normalization
            | dict(zip(TOKEN_NAMES, names, strict=True)),
            max_length=max_length,
            vocabulary_size=max(len(vocabulary), *(token.id + 1 for token in added.values())),
            pad_id=special_id(added, pad_token),
            start_id=special_id(added, cls_token),
            end_id=special_id(added, sep_token),
            pair_start_ids=(),
            pair_segment_id=1,
            **kwargs,
        )
        self._unk_token = unk_token
        self._normalize = BertNormalizer(**normalization)
        self._raw_tokens = AddedTokenFinder([t for t in added.values() if not t.normalized])
        self._normalized_tokens = AddedTokenFinder(
            [self._normalize_token(token) for token in added.values() if token.normalized]
        )
        # The model builder refuses repeated and empty tokens, which real vocabularies have. In
        # Transformers the last repeat counts. No word holds a space, so these fillers never match.
        distinct = [t if t and ids[t] == i else f" {i}" for i, t in enumerate(vocabulary)]
        self._pieces = tensorflow_text.FastWordpieceTokenizer(
            distinct,
            max_bytes_per_word=4 * _MAX_WORD_CHARACTERS + 1,
            token_out_type=tf.int32,
            unknown_token=unk_token,
            no_pretokenization=True,
        )

    @classmethod
    def from_folder(cls, folder: Path, max_length: int) -> Self:
        """The tokenizer of a Hugging Face BERT or DistilBERT checkpoint."""
        with tokenizer_files.reading(folder, _CLASSES) as files:
            files.require("normalizer", type=["BertNormalizer"], clean_text=[True])
            files.require("pre_tokenizer", type=["BertPreTokenizer"])
            files.require(
                "model",
                type=[None, "WordPiece"],
                continuing_subword_prefix=["##"],
                max_input_chars_per_word=[_MAX_WORD_CHARACTERS],
            )
            if files.pipeline:
                vocabulary = _by_position(files.pipeline["model"]["vocab"])
            else:
                lines = files.text("vocab.txt").removesuffix("\n").split("\n")
                vocabulary = [line.rstrip() for line in lines]
            setting = functools.partial(files.setting, part="normalizer")
            lowercase = setting("do_lower_case", True, field="lowercase")
            return cls(
                vocabulary,
                max_length=max_length,
                lowercase=lowercase,
                strip_accents=setting("strip_accents", lowercase, field="strip_accents"),
                split_ideographs=setting(
                    "tokenize_chinese_chars", True, field="handle_chinese_chars"
                ),
                added_tokens=files.added_tokens({token: id for id, token in enumerate(vocabulary)}),
                **files.token_names(*TOKEN_NAMES),
            )

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self._raw_tokens.tokenize(
            texts,
            lambda rest: self._normalized_tokens.tokenize(self._normalize(rest), self._word_pieces),
        )

    def _word_pieces(self, texts: tf.Tensor) -> tf.RaggedTensor:
        spaced = tf.strings.regex_replace(texts, f"[{characters.pattern('punctuation')}]", r" \0 ")
        words = rows.cut(spaced, b" ")
        # tensorflow-text limits a word's bytes, where BERT limits its characters.
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _MAX_WORD_CHARACTERS
        pieces = self._pieces.tokenize(tf.where(too_long, self._unk_token, words.values))
        return rows.regroup(pieces, words.row_splits)

    def _normalize_token(self, token: AddedToken) -> AddedToken:
        content = self._normalize(tf.constant([token.content]))[0].numpy().decode()
        return dataclasses.replace(token, content=content)


def _by_position(ids: Mapping[str, int]) -> list[str]:
    """The vocabulary as a list. An id that lost its token to a later repeat stays empty."""
    tokens = {id: token for token, id in ids.items()}
    if len(tokens) < len(ids) or min(tokens) < 0 or max(tokens) >= 2 * len(tokens):
        raise ValueError("the vocabulary's ids do not number its tokens")
    return [tokens.get(id, "") for id in range(max(tokens) + 1)]
