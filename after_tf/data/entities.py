"""Rows whose label is about one entity in a text. An entity's other names follow it after `|`."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from after_tf.data.task import Split
from after_tf.data.text_hashes import first_text_hashes, normalise

_OPENING_WORDS = 6


def is_named(text: str, entity: str) -> bool:
    text = normalise(text)
    return any(name in text for name in map(normalise, entity.split("|")) if name)


def grouped_by_text(split: Split) -> Split:
    """The rows about one text are no independent samples. A split's own groups are kept."""
    if split.groups is not None:
        return split
    _, groups = np.unique(first_text_hashes(split), return_inverse=True)
    return dataclasses.replace(split, groups=groups)


def stand_in_entities(texts: Sequence[str]) -> list[str]:
    """An early word of each auxiliary text, so that the marker alone does not tell its domain."""
    openings = (text.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS] or [""] for text in texts)
    return [words[index % len(words)] for index, words in enumerate(openings)]
