"""SentencePiece's unigram model (Kudo and Richardson, 2018), as a tokenizer.json holds it."""

import base64
import dataclasses
from collections.abc import Sequence

import tensorflow as tf
import tensorflow_text

from after_tf.tokenizers import characters, rows
from after_tf.tokenizers.models.model_proto import UNKNOWN_PIECE, ModelProto

# The op adds scores in float32, so rounding would choose between "..." "." and "." "...", where
# Transformers sees a tie. Multiples of this add up exactly, over some 200 pieces.
_STEP = 2.0**-13


@dataclasses.dataclass
class Unigram:
    """Each piece has a score. `character_map` is SentencePiece's own normalisation, in base 64."""

    vocabulary: Sequence[tuple[str, float]]
    unknown_id: int
    character_map: str

    def __post_init__(self) -> None:
        self.size = len(self.vocabulary)
        self.ids = {piece: id for id, (piece, _) in enumerate(self.vocabulary)}
        self._pieces = _library_model(self.vocabulary, self.unknown_id, self.character_map)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        ids = self._pieces.tokenize(texts)
        return rows.from_splits(ids.values, tf.cast(ids.row_splits, tf.int64))


@dataclasses.dataclass
class WordUnigram:
    """The same for each word apart, as Transformers runs XLM-RoBERTa's. It normalises nothing."""

    vocabulary: Sequence[tuple[str, float]]
    unknown_id: int

    def __post_init__(self) -> None:
        self.size = len(self.vocabulary)
        rounded = [(piece, round(score / _STEP) * _STEP) for piece, score in self.vocabulary]
        self._pieces = _library_model(rounded, self.unknown_id, "")

    @property
    def ids(self) -> dict[str, int]:
        return {piece: id for id, (piece, _) in enumerate(self.vocabulary)}

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        spaces = f"[{characters.pattern('space')}]"
        words = rows.cut(tf.strings.regex_replace(texts, spaces, " "), b" ")
        ids = self._pieces.tokenize(words.values)
        pieces = rows.from_splits(ids.values, tf.cast(ids.row_splits, tf.int64))
        return rows.regroup(pieces, words.row_splits)


def _library_model(
    vocabulary: Sequence[tuple[str, float]], unknown_id: int, character_map: str
) -> tensorflow_text.FastSentencepieceTokenizer:
    model = ModelProto(
        pieces=[{"piece": piece, "score": score} for piece, score in vocabulary],
        trainer_spec={"unk_id": unknown_id},
        normalizer_spec={"precompiled_charsmap": base64.b64decode(character_map)},
    )
    model.pieces[unknown_id].type = UNKNOWN_PIECE
    return tensorflow_text.FastSentencepieceTokenizer(model.SerializeToString())
