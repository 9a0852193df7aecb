"""Whether `"` encloses cells or is an ordinary character, judged over the whole file.

GLUE's files have no quoting, while pandas and Excel quote theirs, and the first thousand rows of
the two can be the same. The wrong choice merges rows or leaves quotes in the texts.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

from after_tf.data.tables.layout.profiles import Profile, profile_columns, usual_width
from after_tf.data.tables.notes import Tally
from after_tf.data.tables.request import Request
from after_tf.data.tables.splitting import (
    LABEL_MARK,
    QuoteError,
    split_leniently,
    split_line,
    split_rows,
)
from after_tf.data.tables.table import Layout, Row, fold

Lines = Callable[[], Iterator[str]]

_JOINED = "a pair of double quotes encloses lines that look like whole rows"
_ENCLOSED = re.compile(r'"(?:[^"]++|"")*+"')


@dataclass
class _Quotes:
    """The cells that hold a quote when lines are cut at every separator."""

    enclosed: int = 0  # "like this"
    escaped: int = 0  # "like ""this""", which are among the enclosed
    loose: int = 0  # like "this", which no CSV writer produces
    opening: int = 0  # any that start with a quote
    torn: int = 0  # lines of the wrong width with such a cell: quotes are holding something in
    backslashed: int = 0  # lines with \"

    @property
    def show_quoting(self) -> bool:
        return self.torn > 0 or self.escaped > self.loose or self.enclosed > 10 * self.loose


class Quoting:
    """Guesses what quotes mean in one file, and holds each guess to the rows as they are read."""

    def __init__(self, lines: Lines, head: Sequence[str], layout: Layout, request: Request) -> None:
        """`head` is the first non-blank lines, and `layout` has the separator."""
        self._lines, self._layout, self._given = lines, layout, request.quoting
        is_plain = layout.file_format == "text" and not request.header
        if self._given is None and (is_plain or layout.separator == LABEL_MARK):
            self._given = "none"
        sample = _sample(head, layout)
        self._width = width = usual_width(sample)
        # Lines that a quote may have torn apart must not vouch for themselves.
        whole = [
            row for row in sample[1:] if len(row) == width and "".join(row).count('"') % 2 == 0
        ]
        self._profiles = profile_columns(whole, width)

    def guess(self) -> Layout:
        """The likeliest layout. Commas are nearly always quoted; with tabs that must show a use."""
        quoted = replace(self._layout, quoting=self._given or "double")
        if self._given or quoted.separator != "\t":
            return quoted
        if self._quotes.opening and (self._quotes.show_quoting or self._count_spanning(quoted)):
            return quoted
        return replace(quoted, quoting="none")

    def guess_again(self) -> Layout | None:
        """The layout that is left, if any, when the first guess has met a `QuoteError`."""
        if self._given:
            return None
        escaped = replace(self._layout, quoting="backslash")
        if self._quotes.backslashed and self._count_spanning(escaped) is not None:
            return escaped
        return None if self._quotes.show_quoting else replace(escaped, quoting="none")

    def split(self, layout: Layout, skipped: Tally | None) -> tuple[Iterator[Row], list[Tally]]:
        """The rows, which raise `QuoteError` where the layout cannot be right, and their notes."""
        spanning = Tally("A quoted text spans several lines")
        doubtful = Tally("Check that a quoted text of two lines is not two rows with stray quotes")

        def check_lines(number: int, raw: list[str]) -> None:
            joined = 0 if self._given else _count_joined_rows(raw, layout, self._profiles)
            if joined > 2:
                raise QuoteError(number, _JOINED, raw[0])
            (doubtful if joined else spanning).add(number)

        def check_all() -> Iterator[Row]:
            # Among many texts with line breaks, one will now and then look like two rows by chance.
            if doubtful.count * 10 > spanning.count:
                raise QuoteError(doubtful.first[0], _JOINED)
            if spanning.count and not (self._given or layout.separator) and self._has_bare_quotes:
                raise QuoteError(spanning.first[0], "a double quote is not closed on its line")
            yield from ()

        rows = chain(split_rows(self._lines(), layout, check_lines, skipped), check_all())
        return rows, [spanning, doubtful, *([skipped] if skipped else [])]

    def _count_spanning(self, layout: Layout) -> int | None:
        """How many rows span lines, or None if the file cannot be read in this way."""
        rows, tallies = self.split(layout, None)
        try:
            deque(rows, maxlen=0)
        except QuoteError:
            return None
        return sum(tally.count for tally in tallies)

    @cached_property
    def _quotes(self) -> _Quotes:
        lines = islice(self._lines(), self._layout.skip_rows, None)
        return _count_quotes(lines, self._layout, self._width)

    @cached_property
    def _has_bare_quotes(self) -> bool:
        """Whether a row of a one-column file has a quote, and yet does not open with one."""
        inside = False
        for line in islice(self._lines(), self._layout.skip_rows, None):
            if not inside and line.find('"') > 0:
                return True
            inside ^= line.count('"') % 2 == 1
        return False


def _sample(head: Sequence[str], layout: Layout) -> list[list[str]]:
    """The first rows, with quoting or without, whichever makes them more alike."""
    quoted = list(split_leniently(head, layout))
    literal = [split_line(line, layout) for line in head]
    return max(quoted, literal, key=_regularity) if layout.separator else quoted


def _regularity(rows: list[list[str]]) -> tuple[bool, int]:
    width = usual_width(rows)
    return width > 1, sum(len(row) == width for row in rows)


def _count_quotes(lines: Iterator[str], layout: Layout, width: int) -> _Quotes:
    quotes = _Quotes()
    for line in lines:
        if '"' not in line:
            continue
        cells = split_line(line, layout)
        unclosed = False
        for cell in cells:
            if '"' not in cell:
                continue
            opens = cell.startswith('"')
            quotes.opening += opens
            if opens and _ENCLOSED.fullmatch(cell):
                quotes.enclosed += 1
                quotes.escaped += '""' in cell[1:-1]
            else:
                quotes.loose += 1
                unclosed |= cell.count('"') % 2 == 1 and (opens or cell.endswith('"'))
        quotes.torn += unclosed and len(cells) != width
        quotes.backslashed += '\\"' in line
    return quotes


def _count_joined_rows(raw: list[str], layout: Layout, profiles: list[Profile]) -> int:
    """How many rows two stray quotes have joined, or 0 if the lines read as one text."""
    cuts, separator = len(profiles) - 1, layout.separator
    if not separator or [line.count(separator) for line in raw].count(cuts) < 2:
        return 0
    lines = [split_line(line.replace('"', ""), layout) for line in raw if line.strip()]
    rows = [cells for cells in lines if len(cells) == len(profiles) > 1]
    if len(rows) == 2 and '""' in "".join(raw):
        return 0  # Two lines are too little to set against an escaped quote.
    if any(profile.closed for profile in profiles):
        # In a sorted file the sample lacks the later labels, but the lines then share theirs.
        labels = Counter(pair for cells in rows for pair in enumerate(map(fold, cells)))
        whole = sum(_has_labels(cells, profiles, labels) for cells in rows)
    elif layout.separator == "\t":
        whole = len(rows) if len(rows) > 2 else sum(all(map(str.strip, cells)) for cells in rows)
    else:
        tight = sum(all(cell[:1].strip() for cell in cells) for cells in rows)
        whole = tight if tight > 2 else 0
    return whole if whole > max(1, len(lines) / 2) else 0


def _has_labels(
    cells: list[str], profiles: list[Profile], nearby: Counter[tuple[int, str]]
) -> bool:
    """Stricter than `Profile.admits`, or a line that ends in "1,000" would end in a label."""
    fits = [
        value in profile.counts
        or (nearby[position, value] > 1 and not cells[position].startswith(" "))
        or (not profile.categorical and profile.admits(value))
        for position, (value, profile) in enumerate(zip(map(fold, cells), profiles, strict=True))
        if value and profile.closed
    ]
    return bool(fits) and all(fits)
