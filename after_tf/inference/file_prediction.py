"""Streams a file through a model, keeping its rows and columns."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from after_tf.config.option import PathLike
from after_tf.data.own_files import find_text_columns
from after_tf.data.tables import Table, stream_table, write_table
from after_tf.data.tables.authorship import refuse_to_replace
from after_tf.data.tables.grid import BLANK_ROWS
from after_tf.data.tables.writing import given_rows
from after_tf.inference.answers import Answerer, beside

_COMMAND = "predict"


def predict_file(
    answerer: Answerer,
    source: PathLike,
    target: Path,
    *,
    overwrite: bool,
    formula_guard: bool,
    text_columns: Sequence[str] | None,
    **reading: Any,
) -> dict[str, Any]:
    """`reading` holds the options of `stream_table`."""
    task = answerer.task
    refuse_to_replace(target, _COMMAND, {"input_file": [source]}, overwrite=overwrite)
    chunks = stream_table(source, expected_columns=text_columns or task.text_columns, **reading)
    first = next(chunks)
    names = find_text_columns(first, task, text_columns)
    columns = [*first.columns, *beside(first.columns, answerer.columns)]
    without_text = 0

    def numbered() -> Iterator[tuple[int, list[Any]]]:
        for chunk in itertools.chain([first], chunks):
            answers = answerer.answer([chunk.column(name) for name in names])
            rows = zip(chunk.row_numbers, given_rows(chunk), answers, strict=True)
            yield from ((number, [*cells, *answer]) for number, cells, answer in rows)

    def rows() -> Iterator[list[Any]]:
        nonlocal without_text
        for row in _with_blank_rows(numbered(), first):
            without_text += row[len(first.columns)] is None
            yield row

    count = write_table(
        target, columns, rows(), like=first, formula_guard=formula_guard, command=_COMMAND
    )
    return {
        "rows": count,
        "without_text": without_text,
        "text_columns": list(names),
        "output_file": str(target),
        "notes": [note for note in first.notes if not note.startswith(BLANK_ROWS)] + answerer.notes,
    }


def _with_blank_rows(rows: Iterable[tuple[int, list[Any]]], first: Table) -> Iterator[list[Any]]:
    """Puts back those that the reader skipped, so that later answers line up with the input.

    An empty line is a row only where a row would have no separator.
    """
    layout, width = first.layout, len(first.columns)
    is_lines = layout.file_format in ("csv", "text") and not layout.separator
    last = (layout.skip_rows or 0) + first.has_header
    for number, row in rows:
        for skipped in range(last + 1, number):
            if is_lines or layout.sheet is not None or skipped in first.empty_rows:
                yield [None if first.originals else ""] * width + [None] * (len(row) - width)
        last = number
        yield row
