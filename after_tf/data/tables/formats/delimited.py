"""CSV, TSV and plain text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from after_tf.data.tables import limits
from after_tf.data.tables.decoding import Text
from after_tf.data.tables.grid import arrange, first_rows
from after_tf.data.tables.layout.dialect import LABEL_MARK, NO_SEPARATOR, Dialect, split_rows
from after_tf.data.tables.layout.quoting import settle_quoting
from after_tf.data.tables.layout.separator import find_separator, promises_table
from after_tf.data.tables.names import is_text_name
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Layout, Row, RowStream

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(text: Text, request: Request) -> RowStream:
    """Reads a text file as a table; one with no separator has a row for each line."""
    source = request.source
    if request.in_memory and text.content.size > limits.TABLE_ROWS:
        line_ends = sum(block.count(b"\n") for block in text.content.blocks())
        limits.check(source, line_ends, limits.TABLE_ROWS, "lines")
    # Excel obeys a first line such as `sep=;` and does not show it, so it has no row number.
    declared = _SEPARATOR_LINE.fullmatch(next(text.lines(), ""))
    notes: tuple[str, ...] = (f"Skipped the line sep={declared[1]}.",) if declared else ()

    def lines() -> Iterator[str]:
        return islice(text.lines(), 1, None) if declared else text.lines()

    numbered = ((n, [line] if line.strip() else []) for n, line in enumerate(lines(), 1))
    head = [line for _, (line,) in first_rows(numbered, source)]
    dialect = Dialect(declared[1]) if declared else find_separator(head, request)
    plain = dialect.separator == NO_SEPARATOR and not promises_table(request)
    if plain or dialect.separator == LABEL_MARK:
        first = head[0].strip().strip('"').split(dialect.separator)[0] if head else ""
        if request.header is None:
            request = replace(request, header=is_text_name(first, request.expected_columns))
    if not plain or request.header:
        dialect, quoting_notes = settle_quoting(lines, head, dialect, source)
        notes += quoting_notes
    if dialect.separator == LABEL_MARK:
        notes += ("Each line is split at its last @ into a text and a label.",)
    if dialect.spaced:
        notes += (f"Spaces after each {dialect.separator!r} are read as padding.",)

    def rows() -> Iterator[Row]:
        return split_rows(lines(), dialect)

    stream = arrange(rows, request, separated=True)
    layout = Layout("text") if plain else Layout("csv", separator=dialect.separator)
    if dialect.separator == NO_SEPARATOR:
        layout = replace(layout, separator=None)
    return replace(stream, notes=notes + stream.notes, layout=layout)
