"""Normalisers change a text before it is cut into pieces. Their fields are what is saved."""

import dataclasses
import functools
import unicodedata

import numpy as np
import tensorflow as tf
import tensorflow_text

from after_tf.tokenizers import characters, rows


@dataclasses.dataclass
class XLNetNormalizer:
    """Unifies quotes and spaces, strips accents, and optionally lower-cases."""

    lowercase: bool

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        texts = tf.strings.regex_replace(texts, "``|''", '"')
        texts = tensorflow_text.normalize_utf8(texts, "NFKD")
        texts = tf.strings.regex_replace(texts, r"\pM", "")
        if self.lowercase:
            texts = tf.strings.lower(texts, "utf-8")
        return tf.strings.regex_replace(texts, f"[{characters.pattern('space')}]", " ")


@dataclasses.dataclass
class ComposingNormalizer:
    """Unicode's NFC."""

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        return tensorflow_text.normalize_utf8(texts, "NFC")


@dataclasses.dataclass
class BertNormalizer:
    """Drops control characters, unifies spaces, and optionally strips accents and lower-cases.

    tensorflow-text's normalisers fold case (ß becomes ss), apply NFKC (ﬁ becomes fi) and turn
    control characters into spaces. BERT's vocabularies were made with none of these.
    """

    lowercase: bool
    strip_accents: bool
    split_ideographs: bool

    def __post_init__(self) -> None:
        self._tables = [tf.constant(table) for table in _tables(self.lowercase, self.strip_accents)]

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        if self.split_ideographs:
            texts = tf.strings.regex_replace(texts, f"[{characters.pattern('ideograph')}]", r" \0 ")
        lasts, shifts, used = self._tables
        splits, points = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8")
        run = rows.positions(lasts, points)
        slots = tf.gather(shifts, run) + tf.expand_dims(points, 1)
        filled = tf.reshape(tf.where(tf.reshape(tf.gather(used, run), [-1])), [-1])
        return tf.raw_ops.UnicodeEncode(
            input_values=tf.gather(tf.reshape(slots, [-1]), filled),
            input_splits=rows.positions(filled, splits * used.shape[1]),
            output_encoding="UTF-8",
        )


@functools.cache
def _tables(lowercase: bool, strip_accents: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Runs of code points that change alike.

    For each run: its last code point, what to add to a code point to get each character of its
    replacement, and which of those slots are used.
    """
    replacements = _replacements(lowercase, strip_accents)
    width = max(map(len, replacements.values()))
    shifts = np.zeros((0x110000, width), np.int32)
    lengths = np.ones(0x110000, np.int8)
    for character, replacement in replacements.items():
        point = ord(character)
        lengths[point] = len(replacement)
        shifts[point, : len(replacement)] = [ord(new) - point for new in replacement]
    for points in characters.ranges("control"):
        lengths[points.start : points.stop] = 0
    changes = (shifts[1:] != shifts[:-1]).any(axis=1) | (lengths[1:] != lengths[:-1])
    lasts = np.flatnonzero(np.append(changes, True)).astype(np.int32)
    return lasts, shifts[lasts], np.arange(width) < lengths[lasts, None]


def _replacements(lowercase: bool, strip_accents: bool) -> dict[str, str]:
    lower = characters.lowercase() if lowercase else {}
    replacements = dict(lower)
    if strip_accents:
        accents = characters.members("accent")
        # Unicode never changes a decomposition, so Python's version of it does not matter.
        for character in characters.members("composed") | accents:
            parts = unicodedata.normalize("NFD", character)
            replacements[character] = "".join(lower.get(c, c) for c in parts if c not in accents)
    return replacements | dict.fromkeys(characters.members("space"), " ")
