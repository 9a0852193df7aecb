"""XLNet's SentencePiece tokenizer (Kudo and Richardson, 2018), and its order of tokens."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import keras
import tensorflow as tf
import tensorflow_text

from after_tf.errors import InputError
from after_tf.tokenizers import characters, rows, tokenizer_files
from after_tf.tokenizers.added_tokens import AddedToken, AddedTokenFinder
from after_tf.tokenizers.sentencepiece_model import UNKNOWN_PIECE, ModelProto
from after_tf.tokenizers.tokenizer import Tokenizer, special_id, special_tokens

_SUMMARY_SEGMENT = 2


@keras.saving.register_keras_serializable(package="after_tf")
class UnigramTokenizer(Tokenizer):
    """Gives the ids of Transformers' `XLNetTokenizer`: `text <sep> text_pair <sep> <cls>`.

    Args:
        vocabulary: Each piece with its score.
        character_map: SentencePiece's compiled normalisation, in base 64.
    """

    closing = 2

    def __init__(
        self,
        vocabulary: Sequence[tuple[str, float]],
        *,
        max_length: int,
        unknown_id: int = 0,
        character_map: str = "",
        lowercase: bool = False,
        added_tokens: Sequence[AddedToken] = (),
        **kwargs: Any,
    ) -> None:
        ids = {piece: index for index, (piece, _) in enumerate(vocabulary)}
        added = special_tokens(ids, added_tokens, "<cls>", "<sep>", "<pad>")
        super().__init__(
            arguments={
                "vocabulary": list(vocabulary),
                "unknown_id": unknown_id,
                "character_map": character_map,
                "lowercase": lowercase,
                "added_tokens": list(added_tokens),
            },
            max_length=max_length,
            vocabulary_size=max(len(vocabulary), *(token.id + 1 for token in added.values())),
            pad_id=special_id(added, "<pad>"),
            start_id=special_id(added, "<cls>"),
            end_id=special_id(added, "<sep>"),
            pair_start_ids=(),
            pair_segment_id=1,
            **kwargs,
        )
        self._lowercase = lowercase
        self._added = AddedTokenFinder(list(added.values()))
        model = ModelProto(
            pieces=[
                {"piece": piece, "score": score, "type": UNKNOWN_PIECE if i == unknown_id else None}
                for i, (piece, score) in enumerate(vocabulary)
            ],
            trainer_spec={"unk_id": unknown_id},
            normalizer_spec={"precompiled_charsmap": base64.b64decode(character_map)},
        )
        # The other SentencePiece op holds a resource, which an export loses track of.
        self._pieces = tensorflow_text.FastSentencepieceTokenizer(model.SerializeToString())

    @classmethod
    def from_folder(cls, folder: Path, max_length: int, lowercase: bool = False) -> Self:
        with tokenizer_files.reading(folder, ["XLNetTokenizer"]) as files:
            if not files.pipeline:
                raise InputError("It needs the tokenizer.json that `save_pretrained` writes.")
            files.require("model", type=[None, "Unigram"], byte_fallback=[None, False])
            model, steps = files.pipeline["model"], files.pipeline["normalizer"]["normalizers"]
            added = files.added_tokens({piece: id for id, (piece, _) in enumerate(model["vocab"])})
            if files.settings.get("keep_accents") or any(token.normalized for token in added):
                raise InputError("keep_accents and normalized added tokens are not supported.")
            return cls(
                model["vocab"],
                max_length=max_length,
                unknown_id=model["unk_id"],
                character_map="".join(step.get("precompiled_charsmap") or "" for step in steps),
                lowercase=lowercase or bool(files.settings.get("do_lower_case")),
                added_tokens=added,
            )

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self._added.tokenize(texts, self._tokenize_rest)

    def encode(
        self, text: tf.Tensor, text_pair: tf.Tensor | None = None
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """The usual row, with its first token moved to its end."""
        ids, segments = super().encode(text, text_pair)
        lengths = ids.row_lengths()
        _, left = tf.raw_ops.RaggedRange(starts=-lengths, limits=0 * lengths, deltas=lengths**0)
        last = tf.equal(left, -1)
        return (
            ids.with_values(tf.where(last, self._special_ids[0], tf.roll(ids.values, -1, 0))),
            ids.with_values(tf.where(last, _SUMMARY_SEGMENT, tf.roll(segments.values, -1, 0))),
        )

    def call(self, text: tf.Tensor, text_pair: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        """Padded on the left."""
        inputs = super().call(text, text_pair)
        mask = inputs["padding_mask"]
        width = tf.shape(mask)[1]
        order = (tf.range(width) + tf.reduce_sum(mask, 1, keepdims=True)) % tf.maximum(width, 1)
        return {name: tf.gather(x, order, batch_dims=1) for name, x in inputs.items()}

    def _tokenize_rest(self, texts: tf.Tensor) -> tf.RaggedTensor:
        texts = tf.strings.regex_replace(texts, "``|''", '"')
        texts = tensorflow_text.normalize_utf8(texts, "NFKD")
        texts = tf.strings.regex_replace(texts, r"\pM", "")
        if self._lowercase:
            texts = tf.strings.lower(texts, "utf-8")
        texts = tf.strings.regex_replace(texts, f"[{characters.pattern('space')}]", " ")
        ids = self._pieces.tokenize(texts)
        return rows.from_splits(ids.values, tf.cast(ids.row_splits, tf.int64))
