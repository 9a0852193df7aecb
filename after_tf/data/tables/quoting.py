"""Whether `"` encloses cells or is an ordinary character, judged over the whole file.

GLUE's files have no quoting, while pandas and Excel quote theirs, and the first thousand rows of
the two can be the same. The wrong choice merges rows or leaves quotes in the texts.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from after_tf.data.tables.dialect import (
    LABEL_MARK,
    NO_SEPARATOR,
    Dialect,
    QuoteError,
    split_line,
    split_records,
    split_rows,
)
from after_tf.data.tables.grid import first_rows, usual_width
from after_tf.data.tables.notes import Tally, notes_of
from after_tf.data.tables.profiles import Profile, profile_columns
from after_tf.errors import InputError

Lines = Callable[[], Iterator[str]]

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


def settle_quoting(lines: Lines, dialect: Dialect, source: str) -> tuple[Dialect, tuple[str, ...]]:
    """The dialect with its quoting chosen, and notes on it."""
    if dialect.separator == LABEL_MARK:
        return dialect, ()
    sample = _sample(lines, dialect, source)
    width = usual_width(sample)
    quotes = _count_quotes(lines, dialect, width)
    if not quotes.opening:
        return dialect, ()
    if dialect.separator == "\t" and not quotes.torn and not quotes.from_a_csv_writer:
        return dialect, ()
    profiles = profile_columns([row for row in sample if len(row) == width][1:], width)
    quoted = replace(dialect, quoted=True)
    readings = [quoted, replace(quoted, backslashes=True)] if quotes.backslashed else [quoted]
    faults = []
    for reading in readings:
        try:
            return reading, _check_quoted(lines, reading, profiles)
        except QuoteError as fault:
            faults.append(fault)
    if quotes.torn or quotes.from_a_csv_writer:
        last = max(faults, key=lambda fault: fault.row_number)
        raise InputError(
            f"{source}, row {last.row_number}: {last}, so rows would be merged or cut. If the file "
            'is complete, put that whole text in double quotes and write each " within it as "".'
        )
    return dialect, (
        f"Double quotes are read as ordinary characters, since in row {faults[0].row_number} "
        f"{faults[0]}.",
    )


def _sample(lines: Lines, dialect: Dialect, source: str) -> list[list[str]]:
    """First rows that read the same either way or, if those are few, as quoting reads them."""
    literal = [cells for _, cells in first_rows(split_rows(lines(), dialect), source)]
    records = split_records(
        (dialect.separator.join(row) + "\n" for row in literal), dialect, strict=False
    )
    quoted = [cells for _, cells, _ in records]
    return max(quoted, literal, key=_regularity)


def _regularity(rows: list[list[str]]) -> tuple[bool, float]:
    width = usual_width(rows)
    return width > 1, sum(len(row) == width for row in rows) / max(len(rows), 1) - (len(rows) < 2)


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
    bare_quotes = False
    for number, _, raw in split_records(lines(), dialect):
        if len(raw) > 1:
            spanning.add(number)
            if _are_rows(raw, dialect, profiles):
                raise QuoteError(number, f"a double quote encloses {len(raw)} lines that are rows")
        elif dialect.separator == NO_SEPARATOR and raw[0].find('"') > 0:
            bare_quotes = True
        if bare_quotes and spanning.count:
            raise QuoteError(spanning.first[0], "a double quote is not closed on its line")
    return notes_of(spanning)


def _are_rows(raw: list[str], dialect: Dialect, profiles: list[Profile]) -> bool:
    """Whether the lines of one quoted row are rows themselves, joined by two stray quotes."""
    closed = [(index, profile) for index, profile in enumerate(profiles) if profile.closed]
    if not closed and dialect.separator != "\t":
        return False
    rows = [split_line(line, dialect) for line in raw if line.strip()]
    whole = sum(
        len(cells) == len(profiles)
        and all(not cells[i] or profile.admits(cells[i].strip('"')) for i, profile in closed)
        for cells in rows
    )
    return whole > max(1, len(rows) / 2)
