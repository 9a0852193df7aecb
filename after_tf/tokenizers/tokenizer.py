"""What every tokenizer shares: special tokens, truncation, padding and saving."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from after_tf.errors import InputError
from after_tf.tokenizers import preparation, rows
from after_tf.tokenizers.added_tokens import AddedToken

TOKEN_NAMES = ("cls_token", "sep_token", "pad_token", "unk_token", "mask_token")
_PREPARATION = ("normalize_tweets", "marks_entity")


class Tokenizer(keras.layers.Layer):
    """Turns texts, or pairs of texts, into the ids that Transformers gives.

    A row is `start text end`, and a pair goes on with `pair_start_ids text_pair end`. Bytes that
    are not UTF-8 are read as U+FFFD. A tokenizer holds only constants: no variables, lookup tables
    or files, so an export has nothing of it to track.

    A subclass defines `tokenize`, and passes its own constructor's `arguments` to be saved.

    Attributes:
        closing: How many special tokens end a row.
        normalize_tweets: Whether links and names are replaced first.
        marks_entity: Whether a second text is no pair's, but an entity to be marked in the first.
    """

    closing = 1
    normalize_tweets = marks_entity = False

    def __init__(
        self,
        *,
        arguments: Mapping[str, Any],
        max_length: int,
        vocabulary_size: int,
        pad_id: int,
        start_id: int,
        end_id: int,
        pair_start_ids: Sequence[int],
        pair_segment_id: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        shortest = 5 + len(pair_start_ids)
        if max_length < shortest:
            raise InputError(
                f"A max_length of {max_length} leaves no room for text beside the special tokens. "
                f"Use at least {shortest}."
            )
        self.max_length = max_length
        self.vocabulary_size = vocabulary_size
        self.pad_id = pad_id
        self.special_ids = (start_id, end_id, *pair_start_ids)
        self._special_ids = tf.constant(self.special_ids)
        self._pair_start_length = len(pair_start_ids)
        self._pair_segment_id = pair_segment_id
        # Keras takes a string in a config for the custom object of that name, and a dictionary
        # with the keys "class_name" and "config" for an object. A vocabulary can hold any word.
        self._arguments = json.dumps(arguments, default=vars)
        self.built = True

    @property
    def mask_id(self) -> int:
        name = json.loads(self._arguments).get("mask_token", "<mask>")
        if len(ids := self.tokenize(tf.constant([name])).values) != 1:
            raise missing_token(name)
        return int(ids[0])

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """The int32 ids of valid UTF-8 texts, whole and without special tokens."""
        raise NotImplementedError

    def prepare_and_tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return preparation.prepare(self.tokenize, texts, tweets=self.normalize_tweets)

    def encode(
        self, text: tf.Tensor, text_pair: tf.Tensor | None = None
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Token ids and segment ids, with special tokens, cut to `max_length`."""
        ids, starts, lengths = self._tokenize_columns(text, text_pair)
        kept = _longest_first(lengths, self.max_length - self._special_count(len(lengths)))
        # A row is a series of (start, length) spans of the ids followed by the special ids.
        one = tf.ones_like(kept[0])
        specials = one * tf.size(ids, tf.int64)
        end = (specials + 1, one)
        parts = [(specials, one), (starts[0], kept[0]), end]
        if is_pair := len(lengths) == 2:
            parts += [(specials + 2, one * self._pair_start_length), (starts[1], kept[1]), end]
        begin, size = (tf.reshape(tf.stack(side, 1), [-1]) for side in zip(*parts, strict=True))
        spans = rows.spans(tf.concat([ids, self._special_ids], 0), begin, begin + size)
        token_ids = rows.from_splits(spans.values, spans.row_splits[:: len(parts)])
        if not (is_pair and self._pair_segment_id):
            return token_ids, token_ids.with_values(tf.zeros_like(token_ids.values))
        _, position = tf.raw_ops.RaggedRange(
            starts=-2 - kept[0], limits=token_ids.row_lengths() - 2 - kept[0], deltas=one
        )
        return token_ids, token_ids.with_values(tf.where(position < 0, 0, self._pair_segment_id))

    def count_tokens(self, text: tf.Tensor, text_pair: tf.Tensor | None = None) -> tf.Tensor:
        """Each row's length, with special tokens, before it is cut."""
        _, _, lengths = self._tokenize_columns(text, text_pair)
        return tf.cast(tf.add_n(lengths), tf.int32) + self._special_count(len(lengths))

    def call(self, text: tf.Tensor, text_pair: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        """The inputs of a backbone, padded to the longest row."""
        token_ids, segment_ids = self.encode(text, text_pair)
        return {
            "token_ids": token_ids.to_tensor(self.pad_id),
            "segment_ids": segment_ids.to_tensor(),
            "padding_mask": token_ids.with_values(tf.ones_like(token_ids.values)).to_tensor(),
        }

    def get_config(self) -> dict[str, Any]:
        config = {name: getattr(self, name) for name in ("name", "max_length", *_PREPARATION)}
        return {**config, "arguments": self._arguments}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments = json.loads(config["arguments"])
        arguments["added_tokens"] = [AddedToken(**token) for token in arguments["added_tokens"]]
        tokenizer = cls(**arguments, max_length=config["max_length"], name=config["name"])
        for name in _PREPARATION:
            setattr(tokenizer, name, config.get(name, False))
        return tokenizer

    def _special_count(self, columns: int) -> int:
        return 2 if columns == 1 else 3 + self._pair_start_length

    def _tokenize_columns(
        self, text: tf.Tensor, text_pair: tf.Tensor | None
    ) -> tuple[tf.Tensor, list[tf.Tensor], list[tf.Tensor]]:
        """All ids in one vector, and for each column where its texts start and their lengths."""
        columns = [text] if text_pair is None else [text, text_pair]
        texts = tf.strings.unicode_transcode(tf.reshape(tf.stack(columns), [-1]), "UTF-8", "UTF-8")
        count = len(columns)
        if self.marks_entity and count == 2:
            room = self.max_length - self._special_count(1)
            texts, names = tf.split(texts, 2)
            ids, lengths = preparation.around_entities(
                self.tokenize, texts, names, room, tweets=self.normalize_tweets
            )
            return ids.values, [ids.row_starts()], [lengths]
        ids = self.prepare_and_tokenize(texts)
        return ids.values, tf.split(ids.row_starts(), count), tf.split(ids.row_lengths(), count)


def _longest_first(lengths: list[tf.Tensor], room: int) -> list[tf.Tensor]:
    """How much of each text stays. An odd place goes to the longer text; in a tie, the second."""
    if len(lengths) == 1:
        return [tf.minimum(lengths[0], room)]
    first, second = lengths
    share = (room + tf.cast(first > second, tf.int64)) // 2
    first = tf.minimum(first, tf.maximum(room - second, share))
    return [first, tf.minimum(second, room - first)]


def special_tokens(
    ids: Mapping[str, int], added_tokens: Sequence[AddedToken], *names: str
) -> dict[str, AddedToken]:
    """The added tokens by content, and with them the named special tokens of the vocabulary."""
    tokens = {name: AddedToken(name, ids[name]) for name in names if name in ids}
    return tokens | {token.content: token for token in added_tokens}


def special_id(tokens: Mapping[str, AddedToken], name: str) -> int:
    if name not in tokens:
        raise missing_token(name)
    return tokens[name].id


def missing_token(name: str) -> InputError:
    return InputError(
        f"The vocabulary lacks the special token {name}. Use the tokenizer files that were saved "
        "with the model."
    )
