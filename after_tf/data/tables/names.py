"""Words that people use as column names."""

import re
from collections.abc import Sequence

from after_tf.data.tables.table import fold

_TEXT = (
    "text sentence tweet review comment content body message document abstract description "
    "utterance feedback texte texto testo tekst текст 文本"
)
_OTHER = (
    "id idx index key label class category target sentiment polarity score rating stars "
    "question answer query prompt response title headline subject summary premise hypothesis "
    "prediction probability intent topic tag name date time timestamp source split entity "
    "input output string user author language url unnamed 标签"
)
TEXT_WORDS = frozenset(_TEXT.split())
_WORDS = TEXT_WORDS | frozenset(_OTHER.split())
_NAME_PART = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def name_parts(name: str) -> tuple[str, ...]:
    """The lower-case words and numbers of a column's name."""
    return tuple(_NAME_PART.findall(_CAMEL_HUMP.sub("_", name).casefold()))


def is_expected(cell: str, expected: Sequence[str]) -> bool:
    """Whether the caller asked for this name. A position such as "1" is no evidence."""
    name = fold(cell)
    return bool(name) and not name.isdigit() and any(name == fold(other) for other in expected)


def is_usual_name(cell: str, words: frozenset[str] = _WORDS) -> bool:
    """Whether the cell reads like `text`, `Labels`, `sentence1`, `ticket_id` or `Review Text`.

    Words that are set apart by spaces must all be usual, as "great review" is a text.
    """
    if len(cell) > 40 or cell.rstrip().endswith((".", "!", "?")):
        return False
    found = [
        word in words or word.removesuffix("s") in words
        for word in name_parts(cell)
        if not word.isdecimal()
    ]
    if len(cell.split()) > 1:
        return len(cell.split()) == 2 and bool(found) and all(found)
    return any(found)


def is_text_name(cell: str, expected: Sequence[str]) -> bool:
    """Whether a cell with nothing beside it is surely a name, and not a one-word text."""
    return is_expected(cell, expected) or fold(cell).removesuffix("s") in TEXT_WORDS


def count_names(cells: Sequence[str], expected: Sequence[str]) -> int:
    """How many of the cells are expected or usual column names."""
    return sum(is_expected(cell, expected) or is_usual_name(cell) for cell in cells)
