"""What a column's first values say about the rest: the evidence behind every guess of layout."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from after_tf.data.tables import limits
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Row, fold

_SAMPLE_ROWS = 1000
_SAMPLE_CHARACTERS = 8 * limits.MIB

# Numbers, dates and times in any locale's punctuation.
_NUMERIC = re.compile(r"[-+−($€£ ]*[.,]?\d[-+\d.,:/'\s]*(?:[et][-+\d.:]+z?)?[ %)$€£]*")
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})
# Scripts that put no spaces between words, and about how many characters make one.
_UNSPACED = (
    (re.compile("[\u3400-\u9fff]"), 2),  # Han
    (re.compile("[\u3040-\u30ff]"), 3),  # Kana
    (re.compile("[\u0e00-\u109f\u1780-\u17ff]"), 5),  # Thai, Lao, Tibetan, Myanmar, Khmer
)
_NAME_WORDS = 3
_NAME_CHARACTERS = 40


@dataclass(frozen=True)
class Profile:
    """A sample of a column. `counts` holds its folded values, blanks left out."""

    counts: Counter[str]
    size: int
    numeric: bool
    categorical: bool
    short_share: float

    @property
    def closed(self) -> bool:
        """Whether a value can be seen not to belong, which is never so of free text."""
        return self.numeric or self.categorical

    def admits(self, cell: str) -> bool:
        """Whether the cell is a number among numbers, or a category seen before."""
        value = fold(cell)
        return value in self.counts or (self.numeric and is_numeric(value))


def first_rows(rows: Iterable[Row], request: Request) -> list[Row]:
    """The non-blank rows that a layout is judged by."""
    sample: list[Row] = []
    size, last = 0, request.skip_rows or 0
    for number, cells in rows:
        if number <= last:
            continue
        if not cells:
            limit = limits.BLANK_ROWS_IN_A_ROW
            limits.check(request.source, number - last, limit, "blank rows in a row")
            continue
        limits.check(request.source, len(cells), limits.COLUMNS, "columns")
        sample.append((number, cells))
        size, last = size + sum(map(len, cells)) + len(cells), number
        if len(sample) == _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
            break
    return sample


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells in a row; of two as common, the larger."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def profile_columns(rows: Sequence[Sequence[str]], width: int) -> list[Profile]:
    """Profiles of the first `width` columns."""
    columns = list(zip_longest(*(row[:width] for row in rows), fillvalue=""))
    return [_profile(column) for column in columns + [()] * (width - len(columns))]


def is_numeric(value: str) -> bool:
    """Whether a folded value is a number, date or time."""
    return len(value) <= _NAME_CHARACTERS and _NUMERIC.fullmatch(value) is not None


def count_words(value: str) -> float:
    """About how many words a text has, in any script."""
    unspaced = 0 if value.isascii() else sum(len(s.findall(value)) / n for s, n in _UNSPACED)
    return max(len(value.split()), unspaced)


def is_short(value: str) -> bool:
    """Whether a folded value is more like a name or a label than a sentence."""
    return (
        len(value) <= _NAME_CHARACTERS
        and count_words(value) <= _NAME_WORDS
        and not value.endswith(("!", "。", "！", "？"))
        and not (value.endswith((".", "?")) and len(value.split()) == _NAME_WORDS)
    )


def _profile(column: Sequence[str]) -> Profile:
    counts = Counter(filter(None, map(fold, column)))
    size = counts.total()
    present = sum(count for value, count in counts.items() if value not in MISSING)
    numbers = sum(count for value, count in counts.items() if is_numeric(value))
    short = sum(count for value, count in counts.items() if is_short(value))
    return Profile(
        counts=counts,
        size=size,
        numeric=numbers > 0 and numbers >= 0.9 * present,
        categorical=size > 0 and len(counts) <= 0.7 * size and short >= 0.8 * size,
        short_share=short / size if size else 0.0,
    )
