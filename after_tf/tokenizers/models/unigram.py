"""SentencePiece's unigram model (Kudo and Richardson, 2018), as a tokenizer.json holds it."""

import base64
import dataclasses
from collections.abc import Sequence

import tensorflow as tf
import tensorflow_text

from after_tf.tokenizers import rows
from after_tf.tokenizers.models.model_proto import UNKNOWN_PIECE, ModelProto


@dataclasses.dataclass
class Unigram:
    """Each piece has a score. `character_map` is SentencePiece's own normalisation, in base 64."""

    vocabulary: Sequence[tuple[str, float]]
    unknown_id: int
    character_map: str

    def __post_init__(self) -> None:
        self.size = len(self.vocabulary)
        self.ids = {piece: id for id, (piece, _) in enumerate(self.vocabulary)}
        model = ModelProto(
            pieces=[{"piece": piece, "score": score} for piece, score in self.vocabulary],
            trainer_spec={"unk_id": self.unknown_id},
            normalizer_spec={"precompiled_charsmap": base64.b64decode(self.character_map)},
        )
        model.pieces[self.unknown_id].type = UNKNOWN_PIECE
        self._pieces = tensorflow_text.FastSentencepieceTokenizer(model.SerializeToString())

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        ids = self._pieces.tokenize(texts)
        return rows.from_splits(ids.values, tf.cast(ids.row_splits, tf.int64))
