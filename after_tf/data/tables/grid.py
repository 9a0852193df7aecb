"""Rows of cells, as text files and worksheets hold them, to a table with named columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from after_tf.data.tables import limits
from after_tf.data.tables.layout.header import find_header, has_row_names, has_same_names
from after_tf.data.tables.layout.profiles import Profile, profile_columns
from after_tf.data.tables.notes import Tally, notes_of
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Row, RowStream, fold, unique_names
from after_tf.errors import InputError

SAMPLE_ROWS = 1000
_SAMPLE_CHARACTERS = 8 * limits.MIB


@dataclass(frozen=True)
class _Top:
    """How a table begins. Data starts after row `number`; `cells` is empty without a header."""

    number: int
    cells: list[str]
    folded: tuple[str, ...]
    names: list[str]
    profiles: list[Profile]
    usual_width: int


def arrange(rows: Callable[[], Iterator[Row]], request: Request, *, separated: bool) -> RowStream:
    """Finds the header and checks every row, so that no fault is found after rows are handed out.

    Args:
        rows: Starts a pass over the rows, in which a blank row has no cells.
        request: The caller's options.
        separated: Whether cells were cut at a separator, so that a row of another width is a sign
            of damage.
    """
    source = request.source
    top = _find_top(first_rows(rows(), source), request, separated)
    titles = Tally("Skipped as a title above the header")
    blanks = Tally("Skipped as blank")
    repeats = Tally("Skipped as a repeat of the header")
    short = Tally("Fewer cells than columns, so the rest are empty")
    stray = Tally("Cells beyond the last column, kept in unnamed columns")
    full, width, count = len(top.names), _used_width(top.names), 0
    needed = width or full
    for number, cells in _limit_blanks(rows(), source):
        limits.check_cells(source, number, cells)
        if not cells:
            blanks.add(number)
        elif number < top.number:
            titles.add(number)
        elif number > top.number and _repeats_header(cells, top):
            if tuple(map(fold, cells)) != top.folded:
                raise InputError(
                    f"{source}, row {number}: the header is repeated with its columns in another "
                    "order, as when unlike files are joined. Give all rows the same order."
                )
            repeats.add(number)
        elif number > top.number:
            count += 1
            if len(cells) > width:
                width = max(width, _used_width(cells))
                limits.check(source, width, limits.COLUMNS, "columns")
            if separated and len(cells) < needed:
                short.add(number)
            elif separated and len(cells) > full:
                _check_long_row(source, number, cells, top)
                if _used_width(cells) > full:
                    stray.add(number)
    width = max(width, 1)
    return RowStream(
        columns=unique_names(_fit(top.names, width)),
        has_header=bool(top.cells),
        notes=notes_of(titles, blanks, repeats, short, stray),
        row_count=count,
        rows=(
            (number, cells if len(cells) == width else _fit(cells, width))
            for number, cells in rows()
            if cells and number > top.number and not _repeats_header(cells, top)
        ),
    )


def first_rows(rows: Iterable[Row], source: str) -> list[Row]:
    """The non-blank rows that a layout is judged by."""
    sample, size = [], 0
    for row in islice((row for row in _limit_blanks(rows, source) if row[1]), SAMPLE_ROWS):
        limits.check(source, len(row[1]), limits.COLUMNS, "columns")
        sample.append(row)
        size += sum(map(len, row[1])) + len(row[1])
        if size > _SAMPLE_CHARACTERS:
            break
    return sample


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells in a row; of two as common, the larger."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_top(sample: list[Row], request: Request, separated: bool) -> _Top:
    if not sample:
        raise InputError(f"{request.source} is empty. Give a file with at least one row.")
    index = find_header(sample, request)
    number, header = (0, []) if index is None else sample[index]
    below = [cells for row_number, cells in sample if row_number > number]
    names = header or [""] * usual_width(below)
    if header and separated and has_row_names(header, below):
        names = ["", *header]
    regular = [cells for cells in below if len(cells) <= len(names)] or below
    profiles = profile_columns(regular, len(names))
    return _Top(number, header, tuple(map(fold, header)), names, profiles, usual_width(regular))


def _check_long_row(source: str, number: int, cells: list[str], top: _Top) -> None:
    """Tells a remark beside the table from a text whose separator has pushed its row along."""
    full, used, last = len(top.names), _used_width(cells), top.profiles[-1]
    if used <= full and len(cells) == top.usual_width:
        return  # Every row ends in a separator.
    misplaced = used > full and (
        last.admits(cells[used - 1]) or (bool(cells[full - 1].strip()) and not last.closed)
    )
    if misplaced or any(
        profile.closed and cell.strip() and not profile.admits(cell)
        for cell, profile in zip(cells, top.profiles, strict=False)
    ):
        raise InputError(
            f"{source}, row {number}: {len(cells)} cells where the table has {full}, so a text "
            f"seems to hold the separator (near {cells[full - 1][:40]!r}). Put that text in double "
            "quotes or, if the extra cells are a column, name it in the header."
        )


def _repeats_header(cells: list[str], top: _Top) -> bool:
    """Files that were joined end to end keep their headers. A lone cell may just be that word."""
    return len(cells) > 1 and fold(cells[0]) in top.folded and has_same_names(cells, top.cells)


def _limit_blanks(rows: Iterable[Row], source: str) -> Iterator[Row]:
    run = 0
    for row in rows:
        run = 0 if row[1] else run + 1
        if run:
            limits.check(source, run, limits.BLANK_ROWS_IN_A_ROW, "blank rows in a row")
        yield row


def _used_width(cells: Sequence[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _fit(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))
