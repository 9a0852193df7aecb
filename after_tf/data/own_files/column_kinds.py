"""What each column of a table looks like, by its name and a sample of its cells."""

import dataclasses
import re
from typing import Literal

from after_tf.data.own_files.label_cells import (
    PLACEHOLDERS,
    is_blank,
    is_structured,
    label_key,
    list_items,
)
from after_tf.data.own_files.numbers import is_number
from after_tf.data.tables.layout.profiles import count_words
from after_tf.data.tables.names import name_parts
from after_tf.data.tables.table import Table

Kind = Literal["empty", "whole", "fraction", "date", "code", "list", "structured", "words"]

_SAMPLE_ROWS = 400
_CELL_CHARACTERS = 500
_PROSE_WORDS = 3
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d|\d\d?:\d\d"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?[ -]{_MONTH}|{_MONTH})[ ,-]+\d{{1,4}})"
    r"(?:[-+\d:.,/ tz]|[ap]m|utc|gmt)*"
)
_CODE = re.compile(r"https?://\S+|\S+@\S+\.\w+|(?=\S*\d)[!-~]+")


@dataclasses.dataclass(frozen=True)
class Column:
    """A column, as far as a sample shows.

    Attributes:
        values: The label keys of the sampled cells that are not blank.
        filled: The share of cells that are not blank.
        words: The mean number of words in those.
    """

    name: str
    name_parts: tuple[str, ...]
    kind: Kind
    values: tuple[str, ...]
    filled: float
    words: float

    @property
    def distinct(self) -> int:
        return len(set(self.values))

    @property
    def repeats(self) -> bool:
        """Whether values recur, as classes do and ids do not."""
        return self.distinct <= 0.7 * len(self.values)

    @property
    def is_prose(self) -> bool:
        few_phrases = self.distinct <= min(20, len(self.values) / 4) and self.words < 6
        return self.kind == "words" and self.words >= _PROSE_WORDS and not few_phrases

    def is_named(self, words: frozenset[str]) -> bool:
        """Whether any part of the name is one of `words`, or its plural."""
        return any(part in words or part.removesuffix("s") in words for part in self.name_parts)


def describe_columns(table: Table) -> list[Column]:
    """Every column, from rows spread over the whole table."""
    # Steps of the golden ratio, as even ones can fall in with rows whose classes take turns.
    spread = {int(i * 0.6180339887 % 1 * len(table)) for i in range(_SAMPLE_ROWS)}
    rows = range(len(table)) if len(table) <= _SAMPLE_ROWS else sorted(spread)
    return [
        _describe(name, [cells[row][:_CELL_CHARACTERS] for row in rows])
        for name, cells in zip(table.columns, table.cells, strict=True)
    ]


def is_positional(name: str) -> bool:
    """Whether the name is only the position that an unnamed column goes by."""
    return name.isdecimal()


def _describe(name: str, sample: list[str]) -> Column:
    values = tuple(label_key(cell) for cell in sample if not is_blank(cell))
    words = sum(map(count_words, values))
    return Column(
        name=name,
        name_parts=name_parts(name),
        kind=_kind([value for value in values if value not in PLACEHOLDERS] or list(values)),
        values=values,
        filled=len(values) / max(len(sample), 1),
        words=words / max(len(values), 1),
    )


def _kind(values: list[str]) -> Kind:
    if not values:
        return "empty"
    most = 0.8 * len(values)
    if len(numbers := list(filter(is_number, values))) >= most:
        return "whole" if all(n.lstrip("-").isdecimal() for n in numbers) else "fraction"
    if sum(_DATE.fullmatch(value) is not None for value in values) >= most:
        return "date"
    if sum(map(is_structured, values)) >= most:
        return "structured"
    if sum(list_items(value) is not None for value in values) >= most:
        return "list"
    codes = sum(len(value) < 200 and _CODE.fullmatch(value) is not None for value in values)
    return "code" if codes >= most else "words"
