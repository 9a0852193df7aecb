"""Whether `"` encloses cells or is an ordinary character, judged over the whole file.

GLUE's files have no quoting, while pandas and Excel quote theirs, and the first thousand rows of
the two can be the same. The wrong choice merges rows or leaves quotes in the texts.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from after_tf.data.tables.grid import usual_width
from after_tf.data.tables.layout.dialect import (
    LABEL_MARK,
    NO_SEPARATOR,
    Dialect,
    QuoteError,
    split_line,
    split_records,
)
from after_tf.data.tables.layout.profiles import Profile, profile_columns
from after_tf.data.tables.notes import Tally, notes_of
from after_tf.data.tables.table import fold
from after_tf.errors import InputError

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
    def from_a_csv_writer(self) -> bool:
        return self.escaped > self.loose or self.enclosed > 10 * self.loose


def settle_quoting(
    lines: Lines, head: Sequence[str], dialect: Dialect, source: str
) -> tuple[Dialect, tuple[str, ...]]:
    """The dialect with its quoting chosen, and notes. `head` is the first non-blank lines."""
    if dialect.separator == LABEL_MARK:
        return dialect, ()
    sample = _sample(head, dialect)
    width = usual_width(sample)
    quotes = _count_quotes(lines, dialect, width)
    if not quotes.opening:
        return dialect, ()
    needs_quoting = quotes.torn > 0 or quotes.from_a_csv_writer
    # Commas are nearly always quoted. Tabs are not, so there quoting has to show a use.
    sound_without = dialect.separator == "\t" and not needs_quoting
    # Lines that a quote may have torn apart must not vouch for themselves.
    whole = [row for row in sample[1:] if len(row) == width and "".join(row).count('"') % 2 == 0]
    profiles = profile_columns(whole, width)
    quoted = replace(dialect, quoted=True)
    readings = [quoted, replace(quoted, backslashes=True)] if quotes.backslashed else [quoted]
    faults = []
    for reading in readings:
        try:
            spanning_notes = _check_quoted(lines, reading, profiles)
        except QuoteError as fault:
            faults.append(fault)
        else:
            pointless = sound_without and (reading.backslashes or not spanning_notes)
            return (dialect, ()) if pointless else (reading, spanning_notes)
    if sound_without:
        return dialect, ()
    first = faults[0]
    if needs_quoting:
        raise InputError(
            f"{source}, row {first.row_number}: {first}, so rows would be merged or cut. If the "
            'file is complete, put that whole text in double quotes and write each " in it as "".'
        )
    return dialect, (
        f"Double quotes are read as ordinary characters, since in row {first.row_number} {first}.",
    )


def _sample(head: Sequence[str], dialect: Dialect) -> list[list[str]]:
    """The first rows, with quoting or without, whichever makes them more alike."""
    quoted = [cells for _, cells, _ in split_records(head, dialect, strict=False)]
    literal = [split_line(line, dialect) for line in head]
    return quoted if dialect.separator == NO_SEPARATOR else max(quoted, literal, key=_regularity)


def _regularity(rows: list[list[str]]) -> tuple[bool, int]:
    width = usual_width(rows)
    return width > 1, sum(len(row) == width for row in rows)


def _count_quotes(lines: Lines, dialect: Dialect, width: int) -> _Quotes:
    quotes = _Quotes()
    for line in lines():
        if '"' not in line:
            continue
        cells = split_line(line, dialect)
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


def _check_quoted(lines: Lines, dialect: Dialect, profiles: list[Profile]) -> tuple[str, ...]:
    """Reads the whole file with quoting, and raises `QuoteError` if that cannot be right."""
    spanning = Tally("A quoted text spans several lines")
    doubtful = Tally("Check that a quoted text of two lines is not two rows with stray quotes")
    bare_quotes = False
    for number, _, raw in split_records(lines(), dialect):
        if len(raw) > 1:
            joined = _count_joined_rows(raw, dialect, profiles)
            if joined > 2:
                raise QuoteError(number, _JOINED)
            (doubtful if joined else spanning).add(number)
        elif dialect.separator == NO_SEPARATOR and raw[0].find('"') > 0:
            bare_quotes = True
        if bare_quotes and spanning.count:
            raise QuoteError(spanning.first[0], "a double quote is not closed on its line")
    # Among many texts with line breaks, one will now and then look like two rows by chance.
    if doubtful.count * 10 > spanning.count:
        raise QuoteError(doubtful.first[0], _JOINED)
    return notes_of(spanning, doubtful)


def _count_joined_rows(raw: list[str], dialect: Dialect, profiles: list[Profile]) -> int:
    """How many rows two stray quotes have joined, or 0 if the lines read as one text."""
    lines = [split_line(line.replace('"', ""), dialect) for line in raw if line.strip()]
    rows = [cells for cells in lines if len(cells) == len(profiles) > 1]
    if len(rows) == 2 and '""' in "".join(raw):
        return 0  # Two lines are too little to set against an escaped quote.
    if any(profile.closed for profile in profiles):
        # In a sorted file the sample lacks the later labels, but the lines then share theirs.
        labels = Counter(pair for cells in rows for pair in enumerate(map(fold, cells)))
        whole = sum(_has_labels(cells, profiles, labels) for cells in rows)
    elif dialect.separator == "\t":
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
