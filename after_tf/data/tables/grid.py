"""Rows of cells, as text files and worksheets hold them, to a table with named columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from after_tf.data.tables import limits
from after_tf.data.tables.header import find_header, has_row_names
from after_tf.data.tables.notes import Tally, notes_of
from after_tf.data.tables.profiles import Profile, profile_columns
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Row, RowStream, unique_names
from after_tf.errors import InputError

SAMPLE_ROWS = 1000
_SAMPLE_CHARACTERS = 8 * limits.MIB


@dataclass(frozen=True)
class _Top:
    """How a table begins. Data starts after row `number`; `cells` is empty without a header."""

    number: int
    cells: list[str]
    names: list[str]
    last_column: Profile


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
    for number, cells in _limit_blanks(rows(), source):
        if not cells:
            blanks.add(number)
        elif number < top.number:
            titles.add(number)
        elif number == top.number:
            continue
        elif _repeats_header(cells, top):
            repeats.add(number)
        else:
            count += 1
            limits.check_cells(source, number, cells)
            if len(cells) > width:
                used = _used_width(cells)
                if used > full and separated:
                    _check_stray_cells(source, number, cells[:used], top)
                    stray.add(number)
                width = max(width, used)
                limits.check(source, width, limits.COLUMNS, "columns")
            elif len(cells) < min(full, width) and separated:
                short.add(number)
            elif len(cells) > full and separated and _used_width(cells) > full:
                _check_stray_cells(source, number, cells[: _used_width(cells)], top)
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
        limits.check_cells(source, *row)
        sample.append(row)
        size += sum(map(len, row[1])) + len(row[1])
        if size > _SAMPLE_CHARACTERS:
            break
    return sample


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells in a row; of two as common, the larger."""
    widths = [len(cells) for cells in rows]
    return max(set(widths), key=lambda width: (widths.count(width), width), default=0)


def _find_top(sample: list[Row], request: Request, separated: bool) -> _Top:
    if not sample:
        raise InputError(f"{request.source} is empty. Give a file with at least one row.")
    index = find_header(sample, request)
    number, header = (0, []) if index is None else sample[index]
    below = [cells for row_number, cells in sample if row_number > number]
    names = header or [""] * usual_width(below)
    if header and separated and has_row_names(header, below):
        names = ["", *header]
    regular = [cells for cells in below if _used_width(cells) <= len(names)]
    return _Top(number, header, names, profile_columns(regular or below, len(names))[-1])


def _check_stray_cells(source: str, number: int, cells: list[str], top: _Top) -> None:
    """Tells a remark beside the table from a text whose separator has pushed its row along."""
    last, full = top.last_column, len(top.names)
    in_place = not cells[full - 1].strip() or (last.closed and last.admits(cells[full - 1]))
    if not in_place or last.admits(cells[-1]):
        raise InputError(
            f"{source}, row {number}: {len(cells)} cells where the table has {full} columns, so a "
            f"text seems to hold the separator (near {cells[full - 1][:40]!r}). Put that text in "
            "double quotes, or give the extra column a name in the header."
        )


def _repeats_header(cells: list[str], top: _Top) -> bool:
    """Files that were joined end to end keep their headers. A lone cell may just be that word."""
    return cells == top.cells and len(cells) > 1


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
