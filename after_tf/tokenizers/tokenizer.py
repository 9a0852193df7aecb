"""A tokenizer is a normaliser, a model and a template."""

import dataclasses
import functools
import json
from collections.abc import Collection
from typing import Any, Self, get_args

import keras
import tensorflow as tf

from after_tf.errors import InputError
from after_tf.tokenizers import TEXT_BYTES, preparation
from after_tf.tokenizers.added_tokens import AddedToken, AddedTokenFinder, missing_token
from after_tf.tokenizers.character_map import CharacterMap
from after_tf.tokenizers.models.byte_pair import BytePair
from after_tf.tokenizers.models.sentencepiece import SentencePiece
from after_tf.tokenizers.models.unigram import Unigram, WordUnigram
from after_tf.tokenizers.models.wordpiece import WordPiece
from after_tf.tokenizers.normalizers import BertNormalizer, ComposingNormalizer, XLNetNormalizer
from after_tf.tokenizers.template import Template

Normalizer = BertNormalizer | XLNetNormalizer | ComposingNormalizer | CharacterMap
Model = WordPiece | BytePair | Unigram | WordUnigram | SentencePiece

_PARTS = {part.__name__: part for part in get_args(Normalizer | Model | Template | AddedToken)}
_SETTINGS = ("max_length", "mask_token", "normalize_tweets", "marks_entity", "prefix")


@keras.saving.register_keras_serializable(package="after_tf")
class Tokenizer(keras.layers.Layer):
    """Turns texts, or pairs of texts, into the inputs of a backbone.

    Bytes that are not UTF-8 are read as U+FFFD. A tokenizer holds only constants: no variables,
    lookup tables or files, so an export has nothing of it to track.

    Attributes:
        closing: How many special tokens end a row.
        normalize_tweets: Whether links and names are replaced first.
        marks_entity: Whether a second text is no pair's, but an entity to be marked in the first.
        prefix: The words that end the template's opening. `with_prefix` puts them there.
    """

    def __init__(
        self,
        normalizer: Normalizer | None,
        model: Model,
        template: Template,
        added_tokens: Collection[AddedToken] = (),
        *,
        max_length: int,
        mask_token: str = "<mask>",
        normalize_tweets: bool = False,
        marks_entity: bool = False,
        prefix: str = "",
    ) -> None:
        super().__init__()
        if max_length < (shortest := template.special_count(2) + 2):
            raise InputError(
                f"A max_length of {max_length} leaves no room for text beside the special tokens. "
                f"Use at least {shortest}."
            )
        self.normalizer, self.model, self.template = normalizer, model, template
        self.max_length, self.mask_token = max_length, mask_token
        self.normalize_tweets, self.marks_entity = normalize_tweets, marks_entity
        self.prefix, self.added_tokens = prefix, tuple(added_tokens)
        self.vocabulary_size = max([model.size, *(token.id + 1 for token in added_tokens)])
        self.special_ids = template.special_ids
        self.closing = len(template.closing)
        self._raw_tokens = AddedTokenFinder([t for t in added_tokens if not t.normalized])
        self._normalized_tokens = AddedTokenFinder(
            [self._normalize_token(token) for token in added_tokens if token.normalized]
        )
        self._traced_encode = functools.cache(self._trace_encode)
        self.built = True

    @property
    def mask_id(self) -> int:
        if len(ids := self.tokenize(tf.constant([self.mask_token])).values) != 1:
            raise missing_token(self.mask_token)
        return int(ids[0])

    def with_prefix(self, prefix: str) -> Self:
        """A tokenizer that starts each row with these words. A pair has them once."""
        if not prefix:
            return self
        ids = self.tokenize(tf.constant([prefix.removesuffix(" ")])).values.numpy().tolist()
        opening = [*self.template.opening, *ids]
        tokenizer = self.with_template(opening=opening, prefix_length=len(ids))
        tokenizer.prefix = prefix
        return tokenizer

    def with_template(self, **changes: Any) -> Self:
        template = dataclasses.replace(self.template, **changes)
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return type(self)(self.normalizer, self.model, template, self.added_tokens, **settings)

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """The int32 ids of valid UTF-8 texts, whole and without special tokens."""
        return self._raw_tokens.tokenize(
            texts, lambda rest: self._normalized_tokens.tokenize(self._normalize(rest), self.model)
        )

    def prepare_and_tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return preparation.prepare(self.tokenize, texts, tweets=self.normalize_tweets)

    def encode(
        self, text: tf.Tensor, text_pair: tf.Tensor | None = None
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Token ids and segment ids, with special tokens, cut to `max_length`."""
        columns = [tf.reshape(each, [-1]) for each in (text, text_pair) if each is not None]
        settings = (getattr(self, name) for name in _SETTINGS)
        return self._traced_encode(len(columns), *settings)(*columns)

    def count_tokens(self, text: tf.Tensor, text_pair: tf.Tensor | None = None) -> tf.Tensor:
        """Each row's length, with special tokens, before it is cut."""
        _, _, lengths = self._tokenize_columns(text, text_pair)
        return tf.cast(tf.add_n(lengths), tf.int32) + self.template.special_count(len(lengths))

    def call(self, text: tf.Tensor, text_pair: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        return self.template.pad(*self.encode(text, text_pair))

    def get_config(self) -> dict[str, Any]:
        # Keras takes a string in a config for the custom object of that name, and a dictionary
        # with the keys "class_name" and "config" for an object. A vocabulary can hold any word.
        parts = [self.normalizer, self.model, self.template, *self.added_tokens]
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return {"parts": json.dumps(parts, default=_describe), **settings}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        settings = dict(config)
        normalizer, model, template, *added = map(_rebuild, json.loads(settings.pop("parts")))
        return cls(normalizer, model, template, added, **settings)

    def _trace_encode(self, columns: int, *_settings: Any) -> Any:
        """One graph serves until a setting changes."""

        def encode(text: tf.Tensor, text_pair: tf.Tensor | None = None) -> Any:
            ids, starts, lengths = self._tokenize_columns(text, text_pair)
            room = self.max_length - self.template.special_count(len(lengths))
            return self.template.frame(ids, starts, _longest_first(lengths, room))

        specs = [tf.TensorSpec([None], tf.string)] * columns
        return tf.function(encode, autograph=False).get_concrete_function(*specs)

    def _normalize(self, texts: tf.Tensor) -> tf.Tensor:
        return self.normalizer(texts) if self.normalizer else texts

    def _normalize_token(self, token: AddedToken) -> AddedToken:
        content = self._normalize(tf.constant([token.content]))[0].numpy().decode()
        return dataclasses.replace(token, content=content)

    def _tokenize_columns(
        self, text: tf.Tensor, text_pair: tf.Tensor | None
    ) -> tuple[tf.Tensor, list[tf.Tensor], list[tf.Tensor]]:
        """All ids in one vector, and for each column where its texts start and their lengths."""
        if self.prefix.endswith(" ") and isinstance(self.model, BytePair):
            text = " " + text  # Here a space is part of the word that follows it.
        columns = [tf.strings.substr(x, 0, TEXT_BYTES) for x in (text, text_pair) if x is not None]
        texts = tf.strings.unicode_transcode(tf.reshape(tf.stack(columns), [-1]), "UTF-8", "UTF-8")
        count = len(columns)
        if self.marks_entity and count == 2:
            room = self.max_length - self.template.special_count(1)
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


def _describe(part: Any) -> dict[str, Any]:
    fields = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    return {"type": type(part).__name__, "fields": fields}


def _rebuild(saved: dict[str, Any] | None) -> Any:
    return None if saved is None else _PARTS[saved["type"]](**saved["fields"])
