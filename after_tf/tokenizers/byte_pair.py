"""RoBERTa's byte-level byte-pair tokenizer (Sennrich et al., 2016; Radford et al., 2019)."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import keras
import tensorflow as tf

from after_tf.errors import InputError
from after_tf.tokenizers import characters, rows, tokenizer_files
from after_tf.tokenizers.added_tokens import AddedToken, AddedTokenFinder
from after_tf.tokenizers.merge_table import MergeTable
from after_tf.tokenizers.tokenizer import TOKEN_NAMES, Tokenizer, special_id, special_tokens

_NOT_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}


@keras.saving.register_keras_serializable(package="after_tf")
class BytePairTokenizer(Tokenizer):
    """Gives the ids of Transformers' `RobertaTokenizer`.

    `merges` are the lines of merges.txt, such as "Ġ t". Unless `added_tokens` says otherwise, the
    mask token swallows the space before it, as RoBERTa's does.

    KerasNLP's tokenizer keeps a mutable cache, which an export cannot hold; this one has no state.
    """

    def __init__(
        self,
        vocabulary: Mapping[str, int],
        merges: Sequence[str],
        *,
        max_length: int,
        add_prefix_space: bool = False,
        added_tokens: Sequence[AddedToken] = (),
        cls_token: str = "<s>",
        sep_token: str = "</s>",
        pad_token: str = "<pad>",
        unk_token: str = "<unk>",
        mask_token: str = "<mask>",
        **kwargs: Any,
    ) -> None:
        names = (cls_token, sep_token, pad_token, unk_token, mask_token)
        if mask_token in vocabulary and all(token.content != mask_token for token in added_tokens):
            added_tokens = [
                *added_tokens,
                AddedToken(mask_token, vocabulary[mask_token], lstrip=True),
            ]
        added = special_tokens(vocabulary, added_tokens, *names)
        size = 1 + max([*vocabulary.values(), *(token.id for token in added.values())], default=0)
        super().__init__(
            arguments={
                "vocabulary": dict(vocabulary),
                "merges": list(merges),
                "add_prefix_space": add_prefix_space,
                "added_tokens": list(added_tokens),
                **dict(zip(TOKEN_NAMES, names, strict=True)),
            },
            max_length=max_length,
            vocabulary_size=size,
            pad_id=special_id(added, pad_token),
            start_id=special_id(added, cls_token),
            end_id=special_id(added, sep_token),
            pair_start_ids=[special_id(added, sep_token)],
            pair_segment_id=0,
            **kwargs,
        )
        self._add_prefix_space = add_prefix_space
        self._raw_tokens = AddedTokenFinder([t for t in added.values() if not t.normalized])
        self._normalized_tokens = AddedTokenFinder([t for t in added.values() if t.normalized])
        # One id past the vocabulary stands for the cut between two words.
        self._byte_ids = tf.constant(_byte_ids(vocabulary, cut_id=size), tf.int64)
        self._merges = MergeTable(_merge_ids(vocabulary, merges), size + 1)

    @classmethod
    def from_folder(cls, folder: Path, max_length: int) -> Self:
        """The tokenizer of a Hugging Face RoBERTa checkpoint."""
        with tokenizer_files.reading(folder, ["RobertaTokenizer"]) as files:
            files.require("normalizer", type=[None])
            files.require("pre_tokenizer", type=["ByteLevel"], use_regex=[None, True])
            files.require(
                "model",
                type=[None, "BPE"],
                dropout=[None, 0],
                continuing_subword_prefix=[None, ""],
                end_of_word_suffix=[None, ""],
                ignore_merges=[None, False],
            )
            if files.pipeline:
                model = files.pipeline["model"]
                vocabulary = model["vocab"]
                merges = [m if isinstance(m, str) else " ".join(m) for m in model["merges"]]
            else:
                vocabulary = json.loads(files.text("vocab.json"))
                merges = files.text("merges.txt").splitlines()
            names = files.token_names(*TOKEN_NAMES)
            # Transformers' mask token keeps the space before it unless a file says otherwise.
            mask = names.get("mask_token", "<mask>")
            added = special_tokens(vocabulary, files.added_tokens(vocabulary), mask)
            return cls(
                vocabulary,
                merges,
                max_length=max_length,
                add_prefix_space=files.setting(
                    "add_prefix_space", False, part="pre_tokenizer", field="add_prefix_space"
                ),
                added_tokens=list(added.values()),
                **names,
            )

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self._raw_tokens.tokenize(
            texts, lambda rest: self._normalized_tokens.tokenize(rest, self._byte_pairs)
        )

    def _byte_pairs(self, texts: tf.Tensor) -> tf.RaggedTensor:
        if self._add_prefix_space:
            texts = tf.strings.regex_replace(texts, "^[^ ]", r" \0")
        words = _words(texts)
        distinct, which = tf.unique(words.values)
        joined = tf.strings.reduce_join(tf.concat([[""], distinct, [""]], 0), separator=rows.CUT)
        ids = tf.gather(self._byte_ids, tf.cast(tf.io.decode_raw(joined, tf.uint8), tf.int32))
        ids = tf.cast(self._merges.merge(ids), tf.int32)
        cuts = tf.reshape(tf.where(tf.equal(ids, self.vocabulary_size)), [-1])
        pieces = rows.spans(ids, tf.gather(cuts, which) + 1, tf.gather(cuts, which + 1))
        return rows.regroup(pieces, words.row_splits)


def _words(texts: tf.Tensor) -> tf.RaggedTensor:
    """GPT-2's split into contractions, letters, numbers, other signs and white space."""
    letter, number, space = map(characters.pattern, ("letter", "number", "space"))
    # The last of several spaces belongs to what follows. RE2 has no look-ahead to say so.
    texts = tf.strings.regex_replace(texts, f"[{space}][^{space}]", rows.CUT + rb"\0")
    word = (
        f"'(?:s|t|re|ve|m|ll|d)| ?(?:[{letter}]+|[{number}]+|[^{space}{letter}{number}]+)"
        f"|[{space}]+"
    )
    return rows.cut(tf.strings.regex_replace(texts, word, rb"\0" + rows.CUT))


def _byte_ids(vocabulary: Mapping[str, int], cut_id: int) -> list[int]:
    """A visible Latin-1 byte is spelled as itself, and the others count up from U+0100."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    ids = []
    for byte in range(0x100):
        token = chr(0x100 + hidden.index(byte) if byte in hidden else byte)
        if byte not in _NOT_IN_UTF8 and token not in vocabulary:
            raise InputError(
                f"The vocabulary has no token for the byte {byte:#04x}, so text would be lost. "
                "Use a byte-level vocabulary."
            )
        ids.append(cut_id if byte in _NOT_IN_UTF8 else vocabulary[token])
    return ids


def _merge_ids(vocabulary: Mapping[str, int], merges: Sequence[str]) -> list[tuple[int, int, int]]:
    ids = []
    for row, merge in enumerate(merges, 1):
        if not merge or merge.startswith("#version"):
            continue
        left, _, right = merge.partition(" ")
        if not all(token in vocabulary for token in (left, right, left + right)):
            raise InputError(
                f"Row {row} of the merges, {merge!r}, does not join two tokens of the vocabulary "
                "into a third. Use the merges that were saved with the vocabulary."
            )
        ids.append((vocabulary[left], vocabulary[right], vocabulary[left + right]))
    return ids
