"""Rows of cells, as text files and worksheets hold them, to a table with named columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.layout.header import has_same_names
from after_tf.data.tables.layout.profiles import first_rows
from after_tf.data.tables.layout.top import Top, find_top
from after_tf.data.tables.notes import Tally, bad_rows, notes_of
from after_tf.data.tables.parts import join
from after_tf.data.tables.request import Request
from after_tf.data.tables.splitting import SEPARATORS_ONLY
from after_tf.data.tables.table import Layout, Row, Table, fold, unique_names
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError

BLANK_ROWS = "Skipped as blank"
_FENCE = "```"


def arrange(
    rows: Iterable[Row], top: Top, layout: Layout, request: Request, tallies: Sequence[Tally] = ()
) -> Iterator[Table]:
    """The parts of the table below `top`, as `assemble` takes them.

    Args:
        rows: Every row of the file. A blank one has no cells.
        top: How the table begins.
        layout: How the rows were cut. With a separator, another width is a sign of damage.
        request: The caller's options.
        tallies: Whatever else is counted while the rows are read, for the notes.
    """
    grid = _Grid(top, layout, request)
    names, start, size = frozenset(map(fold, top.header)), top.last_row, request.part_rows
    numbers: list[int] = []
    kept: list[list[str]] = []
    width = grid.width
    for number, cells in rows:
        # As `fold` does, but without a call for each row.
        ordinary = len(cells) == width and cells[0].strip().casefold() not in names
        if (ordinary and number > start) or grid.keeps(number, cells):
            numbers.append(number)
            kept.append(cells)
            if len(kept) == size:
                yield grid.part(numbers, kept)
                numbers, kept = [], []
    notes = notes_of(*tallies, *grid.tallies)
    yield replace(grid.part(numbers, kept), notes=notes, empty_rows=grid.empty_rows)


def arrange_values(
    rows: Sequence[tuple[int, list[Any]]],
    layout: Layout,
    request: Request,
    as_text: Callable[[Any], str] = plain_text,
) -> Table:
    """A table of rows that are in memory, and whose values have types."""
    texts = [(number, list(map(as_text, row))) for number, row in rows]
    top = find_top(first_rows(texts, request), request, separated=False)
    table = join(arrange(texts, top, layout, request))
    wanted = set(table.row_numbers)
    kept = [row for number, row in rows if number in wanted]
    return replace(table, originals=_columns(kept, len(table.columns), None))


class _Grid:
    """Judges the rows that are out of the ordinary, and widens the table for those it keeps."""

    def __init__(self, top: Top, layout: Layout, request: Request) -> None:
        self.top, self.request = top, request
        self.layout = replace(layout, header=bool(top.header), skip_rows=top.skip_rows)
        self.width = _used_width(top.names) or 1
        self.columns: tuple[str, ...] = ()
        self.blank_run = self.last_blank = 0
        self.empty_rows: set[int] = set()
        self.tallies = (
            Tally("Skipped as a title above the header"),
            Tally("Skipped as a further row of the header"),
            Tally(BLANK_ROWS),
            Tally("Skipped as the end of a Markdown code block"),
            Tally("Skipped as a repeat of the header"),
            Tally("Fewer cells than columns, so the rest are empty"),
            Tally("Cells beyond the last column, kept in unnamed columns"),
            bad_rows(),
        )

    def keeps(self, number: int, cells: list[str]) -> bool:
        titles, subheads, blanks, fences, repeats, short, stray, bad = self.tallies
        top, source, full = self.top, self.request.source, len(self.top.names)
        if not cells:
            self.blank_run = self.blank_run + 1 if number == self.last_blank + 1 else 1
            self.last_blank = number
            limits.check(source, self.blank_run, limits.BLANK_ROWS_IN_A_ROW, "blank rows in a row")
            blanks.add(number)
            if cells is SEPARATORS_ONLY:
                self.empty_rows.add(number)
            return False
        if number <= top.last_row:
            if number != top.skip_rows + 1:
                (titles if number <= top.skip_rows else subheads).add(number)
            return False
        if len(cells) == 1 and cells[0].strip() == _FENCE and top.skip_rows:
            fences.add(number)
            return False
        if self._repeats_header(number, cells):
            repeats.add(number)
            return False
        if self.layout.separator and len(cells) < (_used_width(top.names) or full):
            short.add(number)
        elif self.layout.separator and len(cells) > full:
            if _is_shifted(cells, top):
                if not self.request.skip_bad_rows:
                    raise self._shifted_error(number, cells)
                bad.add(number)
                return False
            if _used_width(cells) > full:
                stray.add(number)
        self.width = max(self.width, _used_width(cells))
        limits.check(source, self.width, limits.COLUMNS, "columns")
        return True

    def part(self, numbers: list[int], rows: list[list[str]]) -> Table:
        if len(self.columns) != self.width:
            self.columns = unique_names([*self.top.names, *[""] * self.width][: self.width])
        cells, named = _columns(rows, self.width, ""), bool(self.top.header)
        return Table(self.request.source, self.columns, named, cells, numbers, layout=self.layout)

    def _repeats_header(self, number: int, cells: list[str]) -> bool:
        """Files that were joined keep their headers. A lone cell may just be that word."""
        if len(cells) < 2 or not has_same_names(cells, self.top.header):
            return False
        if list(map(fold, cells)) != list(map(fold, self.top.header)):
            raise InputError(
                f"{self.request.source}, row {number}: the header is repeated with its columns in "
                "another order, as when unlike files are joined. Give all rows the same order."
            )
        return True

    def _shifted_error(self, number: int, cells: list[str]) -> InputError:
        row = (self.layout.separator or "").join(cells)
        return InputError(
            f"{self.request.source}, row {number}: {len(cells)} cells where the table has "
            f"{len(self.top.names)}, so a text seems to hold the separator: {row[:200]!r}. Put "
            "that text in double quotes or, if the extra cells are a column, name it in the "
            "header. --skip_bad_rows leaves out such rows."
        )


def _is_shifted(cells: list[str], top: Top) -> bool:
    """Tells a remark beside the table from a text whose separator has pushed its row along."""
    full, used, last = len(top.names), _used_width(cells), top.profiles[-1]
    if used <= full and len(cells) == top.usual_width:
        return False  # Every row ends in a separator.
    misplaced = used > full and (
        last.admits(cells[used - 1]) or (bool(cells[full - 1].strip()) and not last.closed)
    )
    return misplaced or any(
        profile.closed and cell.strip() and not profile.admits(cell)
        for cell, profile in zip(cells, top.profiles, strict=False)
    )


def _columns(rows: list[list[Any]], width: int, missing: Any) -> tuple[list[Any], ...]:
    columns = list(map(list, zip_longest(*rows, fillvalue=missing)))[:width]
    return (*columns, *([missing] * len(rows) for _ in range(width - len(columns))))


def _used_width(cells: Sequence[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width
