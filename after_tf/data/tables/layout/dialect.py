"""Cutting lines into cells, once the separator and the meaning of `"` are chosen."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from after_tf.data.tables import limits
from after_tf.data.tables.table import Row

# Decoded text never holds a lone surrogate, so this separator leaves every line whole.
NO_SEPARATOR = "\ud800"
# In `sentence@label` files only the last one separates.
LABEL_MARK = "@"

Record = tuple[int, list[str], list[str]]
"""A row's number, its cells, and the lines that they came from."""


@dataclass(frozen=True)
class Dialect:
    """How a text file is cut into cells.

    Attributes:
        separator: One character.
        quoted: Whether `"` encloses cells; otherwise it is an ordinary character.
        spaced: Whether spaces after a separator are padding, as in `text, label`.
        backslashes: Whether a quote within quotes is `\\"`, as Spark and MySQL write it.
    """

    separator: str
    quoted: bool = False
    spaced: bool = False
    backslashes: bool = False


class QuoteError(Exception):
    """A row that cannot be read with quoting."""

    def __init__(self, row_number: int, reason: str) -> None:
        super().__init__(reason)
        self.row_number = row_number


def split_rows(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    """Numbered rows. A blank row has no cells, but `""` is a row with an empty cell."""
    if dialect.quoted:
        for number, cells, raw in split_records(lines, dialect):
            yield number, cells if "".join(cells).strip() or '"' in raw[0] else []
    else:
        for number, line in enumerate(lines, 1):
            cells = split_line(line, dialect)
            yield number, cells if "".join(cells).strip() else []


def split_line(line: str, dialect: Dialect) -> list[str]:
    """The cells of one line, with `"` as an ordinary character."""
    cuts = 1 if dialect.separator == LABEL_MARK else -1
    cells = line.rstrip("\r\n").rsplit(dialect.separator, cuts)
    return [cell.lstrip(" ") for cell in cells] if dialect.spaced else cells


def split_records(
    lines: Iterable[str], dialect: Dialect, *, strict: bool = True
) -> Iterator[Record]:
    """Rows with quoting. Raises `QuoteError` where a quote is not closed at the end of a cell."""
    # The csv module's limit, 131,072 characters by default, is one for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_CHARACTERS))
    raw: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            raw.append(line)
            yield line

    reader = csv.reader(
        remembered(),
        delimiter=dialect.separator,
        skipinitialspace=dialect.spaced,
        escapechar="\\" if dialect.backslashes else None,
        doublequote=True,
        strict=strict,
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells, raw
            raw = []
    except csv.Error as error:
        raise QuoteError(
            number + 1, "a cell opens with a double quote that does not close at the cell's end"
        ) from error
