"""A task's rows as lists of words, prepared as they are for a backbone."""

import functools
from collections.abc import Sequence

import tensorflow as tf

from after_tf.data.task import Task
from after_tf.tokenizers import preparation

_CHUNK_ROWS = 512
_BETWEEN_TEXTS, _NO_WORDS = "|", "_"
_WORD = r"[\pL\pN\pM_]+(?:['’]\pL+)*|\S"


def split_words(task: Task, columns: Sequence[Sequence[str]], limit: int) -> list[list[str]]:
    """From 1 to `limit` words a row. Each text of a pair gets half."""

    def split(texts: tf.Tensor) -> tf.RaggedTensor:
        texts = tf.strings.regex_replace(texts, r"[\pZ\pC]", " ")
        texts = tf.strings.regex_replace(texts, r"\p{Han}", r" \0 ")
        return tf.strings.split(tf.strings.regex_replace(texts, _WORD, r" \0 "))

    found, tweets = [], task.normalize_tweets
    prepared = functools.partial(preparation.prepare, split, tweets=tweets)
    for start in range(0, len(columns[0]), _CHUNK_ROWS):
        chunk = [tf.constant(list(column[start : start + _CHUNK_ROWS])) for column in columns]
        if task.has_entity:
            words, _ = preparation.around_entities(split, chunk[0], chunk[1], limit, tweets=tweets)
        elif task.is_pair:
            first, second = (prepared(texts)[:, : (limit - 1) // 2] for texts in chunk)
            words = tf.concat([first, tf.fill([len(chunk[0]), 1], _BETWEEN_TEXTS), second], 1)
        else:
            words = prepared(chunk[0])[:, :limit]
        found += [[word.decode() for word in row] or [_NO_WORDS] for row in words.to_list()]
    return found
