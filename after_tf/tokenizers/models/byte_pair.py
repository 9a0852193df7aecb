"""Byte-level byte-pair encoding (Sennrich et al., 2016; Radford et al., 2019)."""

import dataclasses
from collections.abc import Mapping, Sequence

import tensorflow as tf

from after_tf.errors import InputError
from after_tf.tokenizers import characters, rows
from after_tf.tokenizers.models.merge_table import MergeTable

_NOT_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}


@dataclasses.dataclass
class BytePair:
    """`merges` are the lines of merges.txt, such as "Ġ t".

    KerasNLP's tokenizer keeps a mutable cache, which an export cannot hold; this one has no state.
    """

    vocabulary: Mapping[str, int]
    merges: Sequence[str]
    add_prefix_space: bool

    def __post_init__(self) -> None:
        self.size = 1 + max(self.vocabulary.values(), default=0)
        # One id past the vocabulary stands for the cut between two words.
        self._byte_ids = tf.constant(_byte_ids(self.vocabulary, cut_id=self.size), tf.int64)
        self._merges = MergeTable(_merge_ids(self.vocabulary, self.merges), self.size + 1)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        if self.add_prefix_space:
            texts = tf.strings.regex_replace(texts, "^[^ ]", r" \0")
        words = _words(texts)
        distinct, which = tf.unique(words.values)
        joined = tf.strings.reduce_join(tf.concat([[""], distinct, [""]], 0), separator=rows.CUT)
        ids = tf.gather(self._byte_ids, tf.cast(tf.io.decode_raw(joined, tf.uint8), tf.int32))
        ids = tf.cast(self._merges.merge(ids), tf.int32)
        cuts = tf.reshape(tf.where(tf.equal(ids, self.size)), [-1])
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
