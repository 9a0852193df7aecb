"""Rows whose label is about one entity in a text. An entity's other names follow it after `|`."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from after_tf.data.task import Split, Task
from after_tf.data.text_hashes import normalise, unit_hashes

_OPENING_WORDS = 6
_WORD = re.compile("[0-9a-z\u00df-\u052f\u1e00-\u1fff]+")  # Latin, Greek and Cyrillic.


def is_named(text: str, entity: str) -> bool:
    """Whether the tokenizer will find a mention, which cannot start inside a word."""
    # No capital survives normalising, so one can mark where a word starts.
    text, names = (_WORD.sub(r"W\g<0>", normalise(each)) for each in (text, entity))
    return any(name.strip() in text for name in names.split("|") if name.strip())


def grouped_by_text(task: Task, split: Split) -> Split:
    """The rows about one text are no independent samples. A split's own groups are kept."""
    if split.groups is not None:
        return split
    _, groups = np.unique(unit_hashes(task, split), return_inverse=True)
    return dataclasses.replace(split, groups=groups)


def stand_in_entities(texts: Sequence[str]) -> list[str]:
    """An early word of each auxiliary text, so that the marker alone does not tell its domain."""
    openings = (text.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS] or [""] for text in texts)
    return [words[index % len(words)] for index, words in enumerate(openings)]
