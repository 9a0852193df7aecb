"""Cutting lines into cells, once the separator and the meaning of `"` are chosen."""

import csv
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.notes import Tally
from after_tf.data.tables.table import Layout, Row

# In `sentence@label` files only the last one separates.
LABEL_MARK = "@"
SEPARATORS_ONLY: list[str] = []
"""The cells of a blank row such as `,,`. It is told from an empty line by identity."""
# Decoded text never holds a lone surrogate, so this separator leaves every line whole.
_NO_SEPARATOR = "\ud800"


class QuoteError(Exception):
    """A row that cannot be read with quoting."""

    def __init__(self, row_number: int, reason: str, line: str = "") -> None:
        super().__init__(reason)
        self.row_number, self.line = row_number, line.strip()


def split_line(line: str, layout: Layout) -> list[str]:
    """The cells of one line, with `"` as an ordinary character."""
    cuts = 1 if layout.separator == LABEL_MARK else -1
    cells = line.rstrip("\r\n").rsplit(layout.separator or _NO_SEPARATOR, cuts)
    return [cell.lstrip(" ") for cell in cells] if layout.padded else cells


def split_leniently(lines: Iterable[str], layout: Layout) -> Iterator[list[str]]:
    """The cells of each row with quoting, whatever faults it has."""
    return iter(_reader(lines, layout, strict=False))


def split_rows(
    lines: Iterator[str],
    layout: Layout,
    check_lines: Callable[[int, list[str]], None] = lambda number, lines: None,
    skipped: Tally | None = None,
) -> Iterator[Row]:
    """The rows below `layout.skip_rows`. A blank one has no cells, but `""` is an empty cell.

    Args:
        lines: Every line of the file.
        layout: How to cut them.
        check_lines: Is given each row that spans several lines, and may raise `QuoteError`.
        skipped: Counts the rows with a faulty quote, in place of a `QuoteError`. The first line
            of such a row is left out, and reading goes on from the next.
    """
    number = layout.skip_rows or 0
    above = lines if layout.quoting == "none" else split_leniently(lines, layout)
    for _ in islice(above, number):
        pass
    if layout.quoting == "none":
        for number, line in enumerate(lines, number + 1):  # noqa: B020
            cells = split_line(line, layout)
            yield number, cells if cells[0].strip() or "".join(cells).strip() else _blank(cells)
        return
    again: Iterator[str] = iter(())
    while True:
        parsed, written = tee(chain(again, lines))
        reader, done = _reader(parsed, layout, strict=True), 0
        try:
            for cells in reader:
                number += 1
                done += 1
                line = next(written)
                if reader.line_num != done:
                    raw = [line, *islice(written, reader.line_num - done)]
                    done = reader.line_num
                    check_lines(number, raw)
                if cells and (cells[0].strip() or '"' in line or "".join(cells).strip()):
                    yield number, cells
                else:
                    yield number, _blank(cells)
            return
        except _CSV.Error:
            number += 1
            raw = list(islice(written, reader.line_num - done))
            reason = "a cell opens with a double quote that does not close at the cell's end"
            fault = QuoteError(number, reason, raw[0])
        except QuoteError as error:
            fault = error
        if skipped is None:
            raise fault
        skipped.add(number)
        again = iter([*raw[1:], *again])


def _blank(cells: list[str]) -> list[str]:
    return SEPARATORS_ONLY if len(cells) > 1 else []


def _reader(lines: Iterable[str], layout: Layout, *, strict: bool) -> Any:
    return _CSV.reader(
        lines,
        delimiter=layout.separator or _NO_SEPARATOR,
        skipinitialspace=bool(layout.padded),
        escapechar="\\" if layout.quoting == "backslash" else None,
        strict=strict,
    )


def _private_csv() -> Any:
    """The csv module's limit on a cell is one for all its users, but each instance has its own."""
    spec = importlib.util.find_spec(csv.reader.__module__)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2 * limits.LINE_CHARACTERS)
    return module


_CSV = _private_csv()
