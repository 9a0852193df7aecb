"""CSV, TSV and plain text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from after_tf.data.tables import limits
from after_tf.data.tables.decoding import Text
from after_tf.data.tables.grid import arrange
from after_tf.data.tables.layout.profiles import first_rows
from after_tf.data.tables.layout.quoting import Quoting
from after_tf.data.tables.layout.separator import find_separator
from after_tf.data.tables.layout.top import find_top
from after_tf.data.tables.names import is_text_name
from after_tf.data.tables.notes import bad_rows
from after_tf.data.tables.parts import assemble
from after_tf.data.tables.request import Request
from after_tf.data.tables.splitting import LABEL_MARK, QuoteError
from after_tf.data.tables.table import Layout, Table
from after_tf.errors import InputError

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(text: Text, request: Request) -> Iterable[Table]:
    """Reads a text file as a table; one with no separator has a row for each line."""
    if request.in_memory and text.content.size > limits.TABLE_ROWS:
        line_ends = sum(block.count(b"\n") for block in text.content.blocks())
        limits.check(request.source, line_ends, limits.TABLE_ROWS, "lines")
    # Excel obeys a first line such as `sep=;` and does not show it, so it has no row number.
    declared = _SEPARATOR_LINE.fullmatch(next(text.lines(), ""))
    notes = [f"Skipped the line sep={declared[1]}."] if declared else []
    if declared and request.separator is None:
        request = replace(request, separator=declared[1])

    def lines() -> Iterator[str]:
        return islice(text.lines(), 1, None) if declared else text.lines()

    numbered = ((n, [line] if line.strip() else []) for n, line in enumerate(lines(), 1))
    head = [line for _, (line,) in first_rows(numbered, request)]
    layout = replace(find_separator(head, request), skip_rows=request.skip_rows)
    if request.header is None and (layout.file_format == "text" or layout.separator == LABEL_MARK):
        first = head[0].strip().strip('"') if head else ""
        name = first.split(LABEL_MARK)[0] if layout.separator else first
        request = replace(request, header=is_text_name(name, request.expected_columns))
    if layout.separator == LABEL_MARK:
        notes.append("Each line is split at its last @ into a text and a label.")
    if layout.padded:
        notes.append(f"Spaces after each {layout.separator!r} are read as padding.")

    quoting = Quoting(lines, head, layout, request)
    try:
        tables = _read(quoting, quoting.guess(), request)
    except QuoteError as fault:
        tables = _read_again(quoting, fault, request, notes)
    return (replace(table, notes=(*notes, *table.notes)) for table in tables)


def _read_again(
    quoting: Quoting, fault: QuoteError, request: Request, notes: list[str]
) -> Iterable[Table]:
    """After the likeliest meaning of `"` has failed somewhere in the file."""
    if (other := quoting.guess_again()) is not None:
        if other.quoting == "none":
            notes.append(
                f"Double quotes are read as ordinary characters, since in row {fault.row_number} "
                f"{fault}."
            )
        return _read(quoting, other, request)
    if request.skip_bad_rows:
        try:
            return _read(quoting, quoting.guess(), request, skipping=True)
        except QuoteError as remaining:
            fault = remaining
    shown = f": {fault.line[:200]!r}" if fault.line else ""
    raise InputError(
        f"{request.source}, row {fault.row_number}: {fault}, so rows would be merged or cut{shown}."
        ' If the file is complete, put that whole text in double quotes and write each " in it as '
        '"". Or say what quotes mean with --quoting, or leave out such rows with --skip_bad_rows.'
    ) from fault


def _read(
    quoting: Quoting, layout: Layout, request: Request, *, skipping: bool = False
) -> Iterable[Table]:
    sample, _ = quoting.split(layout, bad_rows() if skipping else None)
    top = find_top(first_rows(sample, request), request, separated=True)

    def parts() -> Iterator[Table]:
        rows, tallies = quoting.split(layout, bad_rows() if skipping else None)
        return arrange(rows, top, layout, request, tallies)

    return assemble(parts, request)
