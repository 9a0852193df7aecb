"""WordPiece (Devlin, Chang, Lee and Toutanova, 2019)."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf
import tensorflow_text

from after_tf.tokenizers import characters, rows
from after_tf.tokenizers.added_tokens import missing_token

MAX_WORD_CHARACTERS = 100


@dataclasses.dataclass
class WordPiece:
    """Splits at spaces and punctuation first. A token's id is its position in `vocabulary`."""

    vocabulary: Sequence[str]
    unk_token: str

    def __post_init__(self) -> None:
        self.size = len(self.vocabulary)
        self.ids = {token: id for id, token in enumerate(self.vocabulary)}
        if self.unk_token not in self.ids:
            raise missing_token(self.unk_token)
        # The model builder refuses repeated and empty tokens, which real vocabularies have. In
        # Transformers the last repeat counts. No word holds a space, so these fillers never match.
        distinct = [t if t and self.ids[t] == i else f" {i}" for i, t in enumerate(self.vocabulary)]
        self._pieces = tensorflow_text.FastWordpieceTokenizer(
            distinct,
            max_bytes_per_word=4 * MAX_WORD_CHARACTERS + 1,
            token_out_type=tf.int32,
            unknown_token=self.unk_token,
            no_pretokenization=True,
        )

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        spaced = tf.strings.regex_replace(texts, f"[{characters.pattern('punctuation')}]", r" \0 ")
        words = rows.cut(spaced, b" ")
        # tensorflow-text limits a word's bytes, where BERT limits its characters.
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > MAX_WORD_CHARACTERS
        pieces = self._pieces.tokenize(tf.where(too_long, self.unk_token, words.values))
        return rows.regroup(pieces, words.row_splits)
