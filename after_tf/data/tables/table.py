"""What every format is read into."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from after_tf.data.tables.nested import field_names, pick
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

Row = tuple[int, list[str]]
"""A row's number, as its owner would find it, and its cells."""

ABSENT: Any = object()
"""Among a column's original values, a key that the record does not have."""

_LISTED_COLUMNS = 40
_SAMPLED_ROWS = 20


@dataclass(frozen=True)
class Layout:
    """How a file was read. What does not apply to its format is None.

    Attributes:
        file_format: Such as "csv" (with any separator), "text", "jsonl", "xlsx" or "memory".
        encoding: Python's name for the encoding of a text file.
        byte_order_mark: Whether a text file starts with one.
        separator: The character between cells.
        padded: Whether spaces after a separator are padding, as in `text, label`.
        quoting: "none" if `"` is an ordinary character. Otherwise it encloses cells, and within
            them is written "double" or, as by Spark and MySQL, after a "backslash".
        skip_rows: How many rows are above the table and its header.
        header: Whether the table's first row names its columns.
        sheet: The name of a workbook's sheet.
    """

    file_format: str = "memory"
    encoding: str | None = None
    byte_order_mark: bool | None = None
    separator: str | None = None
    padded: bool | None = None
    quoting: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    sheet: str | None = None

    def as_options(self) -> dict[str, Any]:
        """The reading options that would give this layout without a guess."""
        options = asdict(self) | {"byte_order_mark": None, "padded": None}
        if self.file_format == "csv":
            options["separator"] = f"{self.separator} " if self.padded else self.separator or "none"
        return {name: value for name, value in options.items() if value is not None}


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
        layout: How the file was read.
        originals: One list for each column, where the format has types: see `values`.
        arrow: In place of `originals`, the same rows and columns as Parquet or Arrow held them.
        empty_rows: The numbers of the skipped rows that had separators and nothing else.
    """

    source: str
    columns: tuple[str, ...]
    has_header: bool
    cells: tuple[list[str], ...]
    row_numbers: Sequence[int]
    notes: tuple[str, ...] = ()
    layout: Layout = Layout()
    originals: tuple[list[Any], ...] | None = None
    arrow: "pa.Table | None" = None
    empty_rows: Container[int] = ()

    @classmethod
    def from_values(
        cls,
        source: str,
        names: Sequence[str],
        values: Sequence[list[Any]],
        row_numbers: Sequence[int],
        *,
        notes: tuple[str, ...] = (),
        layout: Layout,
    ) -> "Table":
        """A table of typed values, given as one list for each name."""
        cells = tuple([plain_text(None if v is ABSENT else v) for v in column] for column in values)
        columns = unique_names(list(map(plain_text, names)))
        return cls(source, columns, True, cells, row_numbers, notes, layout, tuple(values))

    def __len__(self) -> int:
        return len(self.row_numbers)

    def column(self, name_or_position: str) -> list[str]:
        """The cells of the column that `resolve` finds."""
        if self._holder(name_or_position) is not None:
            return list(map(plain_text, self.values(name_or_position)))
        return self.cells[self.columns.index(self.resolve(name_or_position))]

    def values(self, name_or_position: str) -> list[Any]:
        """The column in the types that it came in. Where types exist, a missing value is None."""
        if (holder := self._holder(name_or_position)) is not None:
            path = name_or_position[len(holder) + 1 :].split(".")
            return [pick(value, path) for value in self.values(holder)]
        position = self.columns.index(self.resolve(name_or_position))
        return [None if value is ABSENT else value for value in self._originals(position)]

    def records(self) -> Iterator[dict[str, Any]]:
        """The rows in the types that they came in. A JSON record has only the keys that it had."""
        for row in zip(*map(self._originals, range(len(self.columns))), strict=True):
            pairs = zip(self.columns, row, strict=True)
            yield {name: value for name, value in pairs if value is not ABSENT}

    def fields(self) -> list[str]:
        """The columns, with the dotted names of its fields in place of one that holds objects."""
        top = self.slice(0, _SAMPLED_ROWS)
        names: dict[str, None] = {}
        for column in self.columns:
            values = [value for value in top.values(column) if value is not None]
            found = [name for value in values for name in field_names(column, value)]
            names |= dict.fromkeys(found or [column])
        return list(names)

    def has_field(self, name: str) -> bool:
        """Whether the name has dots, and leads to a field within the cell of any row."""
        return self._holder(name) is not None and any(
            v not in (None, []) for v in self.values(name)
        )

    def _holder(self, name: str) -> str | None:
        """The column that a dotted name points into, unless it is a column's own name."""
        if "." not in name or fold(name) in map(fold, self.columns):
            return None
        holders = [column for column in self.columns if name.startswith(f"{column}.")]
        return max(holders, key=len, default=None)

    def _originals(self, position: int) -> list[Any]:
        if self.arrow is not None:
            return list(self.arrow.column(position).to_pylist())
        return (self.originals or self.cells)[position]

    def slice(self, start: int, stop: int) -> "Table":
        """Some of the rows. Only a slice from the start keeps the notes."""
        return replace(
            self,
            cells=tuple(column[start:stop] for column in self.cells),
            row_numbers=self.row_numbers[start:stop],
            notes=() if start else self.notes,
            originals=self.originals and tuple(column[start:stop] for column in self.originals),
            arrow=None if self.arrow is None else self.arrow[start:stop],
        )

    def resolve(self, name_or_position: str) -> str:
        """Finds a column by exact name, by name ignoring case and outer spaces, or by position."""
        if name_or_position in self.columns or self.has_field(name_or_position):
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
            f"{list_columns(self.fields())}; give one of these names or a 0-based position.{hint}"
        )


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
