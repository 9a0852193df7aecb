"""What every format is read into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from after_tf.errors import InputError

Row = tuple[int, list[str]]
"""A row's number, as its owner would find it, and its cells."""

_LISTED_COLUMNS = 40


@dataclass(frozen=True)
class Table:
    """Rows of a file, stored by column.

    Attributes:
        source: The path that was read.
        columns: Unique names. A column without one is named by its 0-based position.
        has_header: Whether the file names its columns.
        cells: One list for each column. Every cell is text as written; a missing one is "".
        row_numbers: For each row, its spreadsheet row (title and header counted), its line in
            JSON Lines, or its place from 1 in JSON and Parquet.
        notes: What was skipped or assumed, as sentences to show the user.
    """

    source: str
    columns: tuple[str, ...]
    has_header: bool
    cells: tuple[list[str], ...]
    row_numbers: Sequence[int]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.row_numbers)

    def column(self, name_or_position: str) -> list[str]:
        """The cells of the column that `resolve` finds."""
        return self.cells[self.columns.index(self.resolve(name_or_position))]

    def resolve(self, name_or_position: str) -> str:
        """Finds a column by exact name, by name ignoring case and outer spaces, or by position."""
        if name_or_position in self.columns:
            return name_or_position
        wanted = fold(name_or_position)
        alike = [name for name in self.columns if fold(name) == wanted]
        if len(alike) == 1:
            return alike[0]
        if not alike and wanted in map(str, range(len(self.columns))):
            return self.columns[int(wanted)]
        problem = "more than one column like" if alike else "no column"
        hint = "" if self.has_header else " If its first row holds the names, pass --header."
        raise InputError(
            f"{self.source} has {problem} {name_or_position!r}. Its columns are "
            f"{list_columns(self.columns)}; give one of these names or a 0-based position.{hint}"
        )


@dataclass(frozen=True)
class RowStream:
    """A file whose columns are known and whose rows, each of full width, are still to come."""

    columns: tuple[str, ...]
    has_header: bool
    notes: tuple[str, ...]
    row_count: int
    rows: Iterator[Row]


def fold(name: str) -> str:
    """A name without its case and outer spaces."""
    return name.strip().casefold()


def list_columns(columns: Sequence[str]) -> str:
    """Names as a message shows them."""
    shown = ", ".join(repr(name[:60]) for name in columns[:_LISTED_COLUMNS])
    rest = len(columns) - _LISTED_COLUMNS
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    """Names blank columns by position, and repeated ones `text`, `text.1`, as pandas does."""
    written, taken = set(names), set()
    repeats: dict[str, int] = {}
    result = []
    for position, name in enumerate(names):
        candidate = stem = name if name.strip() else str(position)
        while candidate in taken or (candidate != name and candidate in written):
            repeats[stem] = repeats.get(stem, 0) + 1
            candidate = f"{stem}.{repeats[stem]}"
        taken.add(candidate)
        result.append(candidate)
    return tuple(result)
