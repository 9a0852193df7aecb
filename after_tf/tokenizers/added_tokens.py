"""Tokens that are found in the text before it is split into words, such as a literal [SEP]."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import tensorflow as tf

from after_tf.errors import InputError
from after_tf.tokenizers import characters, rows
from after_tf.tokenizers.string_table import StringTable

TextToIds = Callable[[tf.Tensor], tf.RaggedTensor]


@dataclasses.dataclass(frozen=True)
class AddedToken:
    """A string that is always one token. The fields are those of Hugging Face's files.

    `normalized` looks for it after lower-casing and the like, not before. `lstrip` and `rstrip`
    make it swallow the white space on its left and on its right.
    """

    content: str
    id: int
    normalized: bool = False
    lstrip: bool = False
    rstrip: bool = False


def special_tokens(
    ids: Mapping[str, int], added_tokens: Sequence[AddedToken], *names: str
) -> dict[str, AddedToken]:
    """The added tokens by content, and with them the named special tokens of the vocabulary."""
    tokens = {name: AddedToken(name, ids[name]) for name in names if name in ids}
    return tokens | {token.content: token for token in added_tokens}


def special_ids(tokens: Mapping[str, AddedToken], *names: str) -> list[int]:
    for name in names:
        if name not in tokens:
            raise missing_token(name)
    return [tokens[name].id for name in names]


def missing_token(name: str) -> InputError:
    return InputError(
        f"The vocabulary lacks the special token {name}. Use the tokenizer files that were saved "
        "with the model."
    )


class AddedTokenFinder:
    """Finds added tokens, leftmost first and then longest first."""

    def __init__(self, tokens: Sequence[AddedToken]) -> None:
        longest_first = sorted(tokens, key=lambda token: -len(token.content))
        self._pattern = "|".join(_literal(token.content) for token in longest_first)
        self._strips = any(token.lstrip or token.rstrip for token in tokens)
        if tokens:
            self._contents = StringTable([token.content for token in tokens])
            self._ids = tf.constant([token.id for token in tokens])
            self._sides = tf.constant([[token.lstrip, token.rstrip] for token in tokens])

    def tokenize(self, texts: tf.Tensor, tokenize_rest: TextToIds) -> tf.RaggedTensor:
        """The ids of each text, where `tokenize_rest` handles what lies between added tokens."""
        if not self._pattern:
            return tokenize_rest(texts)
        marked = tf.strings.regex_replace(texts, self._pattern, rows.CUT + rb"\0" + rows.CUT)
        pieces = rows.cut(marked)
        entry, is_added = self._contents.find(pieces.values)
        between = tf.where(is_added, "", pieces.values)
        if self._strips:
            sides = tf.gather(self._sides, entry) & tf.expand_dims(is_added, 1)
            between = _strip(between, sides, rows.row_ids(pieces))
        rest = tokenize_rest(between)
        entry += tf.size(rest.values, tf.int64)
        ids = rows.spans(
            tf.concat([rest.values, self._ids], 0),
            tf.where(is_added, entry, rest.row_starts()),
            tf.where(is_added, entry + 1, rest.row_limits()),
        )
        return rows.regroup(ids, pieces.row_splits)


def _strip(pieces: tf.Tensor, sides: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
    """Removes the white space that a neighbour in the same text swallows on its (left, right)."""
    joined = tf.equal(text[:-1], text[1:])
    count = tf.size(pieces)
    end = tf.pad(joined & sides[1:, 0], [[0, 1]])[:count]
    start = tf.pad(joined & sides[:-1, 1], [[1, 0]])[:count]
    spaces = f"[{characters.pattern('space')}]+"
    pieces = tf.where(end, tf.strings.regex_replace(pieces, f"{spaces}$", ""), pieces)
    return tf.where(start, tf.strings.regex_replace(pieces, f"^{spaces}", ""), pieces)


def _literal(content: str) -> str:
    return "".join(rf"\x{{{ord(character):X}}}" for character in content)
