"""What the caller has said about a file."""

from dataclasses import dataclass
from pathlib import Path

from after_tf.config.reading_options import ReadingOptions

# Few enough rows to be gone before the garbage collector looks at them twice.
_PART_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class Request(ReadingOptions):
    """The options of one read. Without `chunk_rows`, the table is to be held whole."""

    source: str
    expected_columns: tuple[str, ...] = ()
    chunk_rows: int | None = None

    @property
    def in_memory(self) -> bool:
        return self.chunk_rows is None

    @property
    def part_rows(self) -> int:
        """How many rows a reader hands on at a time."""
        return self.chunk_rows or _PART_ROWS


def extension(path: str) -> str:
    """The lower-case extension that names the format: "csv" for `Data.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix.lstrip(".")


def promises_table(request: Request) -> bool:
    """Whether the caller or the file's name says that it is a table rather than plain text."""
    if request.file_format is not None:
        return request.file_format != "text"
    return extension(request.source) in ("csv", "tsv", "tab", "psv", "xls", "xlsx")
