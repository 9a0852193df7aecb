"""What is done to a text before it is tokenized, in ops that an export can hold.

Both steps follow Nevalainen (2020): a tweet loses its links and names, and the word ENTITY goes
before each mention of the entity that a row is about.
"""

from collections.abc import Callable

import tensorflow as tf

from after_tf.tokenizers import rows
from after_tf.tokenizers.tweets import LINKS, NAMES

Tokenize = Callable[[tf.Tensor], tf.RaggedTensor]

MARKER = "ENTITY"
_NARROWEST_WINDOW = 32
_LONGEST_ENTITY = 1000
# Other scripts have no spaces, or join particles to a name, so there a mention may start anywhere.
_WORD = r"([\p{Latin}\p{Greek}\p{Cyrillic}\pN]+)"
_OPEN, _CLOSE, _MARK = "\x01", "\x02", "\x03"
_REWRITE = rf"{_MARK}\1{MARKER} \2"
_SPACE = r"[\s\pZ]"
_replace = tf.strings.regex_replace


def prepare(tokenize: Tokenize, texts: tf.Tensor, *, tweets: bool) -> tf.RaggedTensor:
    return tokenize(_replace(_replace(texts, *LINKS), *NAMES) if tweets else texts)


def around_entities(
    tokenize: Tokenize, texts: tf.Tensor, entities: tf.Tensor, room: int, *, tweets: bool
) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Each marked text's `room` tokens that are nearest a mention, and how many it had in all.

    A text has windows for its first mentions only, so that each is wide enough to be read.
    """
    texts = _replace(texts, *LINKS) if tweets else texts  # A name in a link is no mention.
    pieces = rows.cut(_marked(texts, entities), _MARK.encode())
    tokens = prepare(tokenize, _replace(pieces.values, f"[{_OPEN}{_CLOSE}]", ""), tweets=tweets)
    whole = rows.regroup(tokens, pieces.row_splits)
    marks = tf.gather(tokens.row_splits, tf.ragged.range(pieces.row_starts(), pieces.row_limits()))
    marks = marks[:, 1 : 1 + max(room // _NARROWEST_WINDOW, 1)]  # No mention starts piece 0.

    row, place = whole.value_rowids(), tf.range(whole.row_splits[-1])
    following = rows.positions(marks.values, place)
    first, last = tf.gather(marks.row_starts(), row), tf.gather(marks.row_limits() - 1, row)
    before, after = (
        tf.abs(tf.gather(marks.values, tf.clip_by_value(index, first, last)) - place)
        for index in (following - 1, following)
    )
    order = tf.argsort(row * tf.size(place, tf.int64) + tf.minimum(before, after), stable=True)
    kept = tf.gather(place - tf.gather(whole.row_splits, row), tf.math.invert_permutation(order))
    lengths = whole.row_lengths()
    splits = tf.pad(tf.cumsum(tf.minimum(lengths, room)), [[1, 0]])
    return rows.from_splits(tf.boolean_mask(whole.values, kept < room), splits), lengths


def _marked(texts: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
    """With a cut and the marker before each mention. An entity that is never named goes first.

    An entity's other names follow it after `|`. Names match whole words as written or,
    failing that, in any case or, failing that too, the start of a word.
    """
    entities = tf.strings.substr(entities, 0, _LONGEST_ENTITY, "UTF8_CHAR")
    entities = _replace(entities, rf"({_SPACE}|\p{{Cc}})+", " ")
    entities = _replace(_replace(entities, r" ?\|[ |]*", "|"), r"^[ |]+|[ |]+$", "")
    names = _replace(_bracketed(entities), r"[!-/:-@\[-`{}~]", r"\\\0")
    # RE2 has no lookaround, so it is the brackets that keep a name from matching inside a word.
    names = _replace(names, " ", f"{_SPACE}+".replace("\\", "\\\\"))
    starts = _replace(names, rf"{_CLOSE}(\||$)", r"\1")
    patterns = tf.stack(["( ?)(" + names, "(?i)( ?)(" + names, "(?i)( ?)(" + starts], 1) + ")"
    bracketed = _bracketed(texts)

    def mark(row: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        text = marked = row[0]
        for pattern in tf.unstack(row[1]):
            tried = tf.raw_ops.RegexReplace(input=text, pattern=pattern, rewrite=_REWRITE)
            marked = tf.where(tf.equal(marked, text), tried, marked)
        return marked

    mark = tf.autograph.experimental.do_not_convert(mark)
    marked = tf.map_fn(mark, (bracketed, patterns), fn_output_signature=tf.string)
    first_names = _replace(entities, r"\|.*", "")
    unnamed = tf.equal(marked, bracketed) | tf.equal(entities, "")
    marked = tf.where(unnamed, f"{_MARK}{MARKER} " + first_names + ": " + bracketed, marked)
    return _OPEN + marked  # Piece 0 is then never empty, which would lose it.


def _bracketed(texts: tf.Tensor) -> tf.Tensor:
    texts = _replace(texts, f"[{_OPEN}{_CLOSE}{_MARK}]", "")
    return _replace(texts, _WORD, rf"{_OPEN}\1{_CLOSE}")
