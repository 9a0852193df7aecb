"""What reading and checking the data turned up, short of a reason to stop."""

import dataclasses
import heapq
from collections.abc import Collection, Sequence
from typing import Literal

Severity = Literal["note", "warning"]
RowNumbers = Collection[int]

_STORED_ROWS = 20
_SHOWN_ROWS = 5
_SHOWN_CHARACTERS = 500


@dataclasses.dataclass(frozen=True)
class Finding:
    """One thing that the user should know about the data.

    Attributes:
        check: A stable key, such as `empty_text`.
        message: One sentence with the count, the file and the first few row numbers.
        count: How many rows, texts or labels the message counts; 0 if it counts none.
        source: The file or data set that `rows` refers to.
        rows: The first 20 rows concerned.
    """

    check: str
    message: str
    count: int
    source: str
    rows: tuple[int, ...]
    severity: Severity


def about_rows(
    check: str,
    statement: str,
    source: str,
    rows: RowNumbers,
    severity: Severity = "warning",
    count: int | None = None,
) -> Finding:
    """A finding whose message is `statement` with the file before it and the rows after it."""
    first = tuple(map(int, heapq.nsmallest(_STORED_ROWS, rows)))
    message = f"In {source}, {statement} ({list_rows(rows)})."
    return Finding(check, message, len(rows) if count is None else count, source, first, severity)


def reading_note(source: str, note: str) -> Finding:
    """Something that was skipped or assumed on the way from a file to its table."""
    return Finding(
        "reading", note if source in note else f"{source}: {note}", 0, source, (), "note"
    )


def list_rows(rows: RowNumbers) -> str:
    """`row 3`, or `rows 3, 4, 5, 6, 7 and 12 more`."""
    shown = ", ".join(map(str, heapq.nsmallest(_SHOWN_ROWS, rows)))
    rest = f" and {len(rows) - _SHOWN_ROWS:,} more" if len(rows) > _SHOWN_ROWS else ""
    return f"{'row' if len(rows) == 1 else 'rows'} {shown}{rest}"


def counted(count: int, one: str, many: str) -> str:
    """`1 row is` or `1,200 rows are`."""
    return f"{count:,} {one if count == 1 else many}"


def list_values(values: Sequence[str], shown: int = 8) -> str:
    """`'a', 'b' and 3 more`, each cut to a length that fits a message."""
    rest = f" and {len(values) - shown:,} more" if len(values) > shown else ""
    return ", ".join(repr(value[:40]) for value in values[:shown]) + rest


def shortened(text: str) -> str:
    """As much of a user's text as is shown beside an answer."""
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


def about_file(
    check: str, statement: str, source: str, severity: Severity = "note", count: int = 0
) -> Finding:
    """A finding that concerns no particular rows."""
    return Finding(check, f"In {source}, {statement}.", count, source, (), severity)
