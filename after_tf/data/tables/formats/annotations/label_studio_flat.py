"""Label Studio's JSON-MIN, CSV and TSV exports: a row for each annotation."""

import dataclasses
from collections import defaultdict
from typing import Any

from after_tf.data.tables.formats.annotations.annotated import (
    Labels,
    cells_or_blanks,
    not_labels,
    with_labels,
)
from after_tf.data.tables.formats.annotations.label_studio import control_labels, is_answer
from after_tf.data.tables.nested import nested
from after_tf.data.tables.table import Table

_MARKS = {"id", "annotation_id", "annotator", "lead_time"}
BOOKKEEPING = _MARKS | {"created_at", "updated_at", "agreement", "was_cancelled"}


def from_flat_label_studio(table: Table) -> Table | None:
    """Nothing tells a task's own fields from its answers, so any of them may be the label."""
    if not _MARKS.issubset(table.columns):
        return None
    fields = [name for name in table.columns if name not in BOOKKEEPING]
    if not fields:
        return None
    tasks, cancelled = _tasks(table, fields)
    first_rows = [rows[0] for rows in tasks]
    numbers = [table.row_numbers[row] for row in first_rows]
    counted = [_latest(table, rows) for rows in tasks]
    passed_over = not_labels(table.source, cancelled, "skipped")

    labels = {}
    for name in fields:
        cells = table.column(name)
        values = {cell: _values(cell) for cell in set(cells)}
        varies = any(cells[row] != cells[rows[0]] for rows in tasks for row in rows[1:])
        if varies or any(values.values()):
            values = {cell: found or [{"choices": cell}] for cell, found in values.items()}
            given = [[values[cells[row]] if cells[row] else [] for row in rows] for rows in counted]
            found = control_labels(given, table.source, numbers)
            labels[name] = Labels(found.answers, (*passed_over, *found.findings))
    converted = with_labels(table, labels, rows=first_rows)
    filled = [name for name in fields if any(converted.column(name))] or fields
    findings = {name: converted.label_findings.get(name, passed_over) for name in filled}
    return dataclasses.replace(converted, label_findings=findings)


def _tasks(table: Table, fields: list[str]) -> tuple[list[list[int]], list[int]]:
    """The rows of each task, and the numbers of the rows that were skipped."""
    # In CSV a task's own `id` field replaces Label Studio's, and it need not be unique.
    texts = max(map(table.column, fields), key=lambda cells: sum(map(len, _plain(cells))))
    flags = cells_or_blanks(table, "was_cancelled")
    tasks, cancelled = defaultdict(list), []
    for row, (task, text, flag) in enumerate(zip(table.column("id"), texts, flags, strict=True)):
        if flag.strip().lower() in ("", "false", "0"):
            tasks[task, text].append(row)
        else:
            cancelled.append(table.row_numbers[row])
    return list(tasks.values()), cancelled


def _plain(cells: list[str]) -> set[str]:
    return {cell for cell in cells if not cell.startswith(("{", "[{"))}


def _latest(table: Table, rows: list[int]) -> list[int]:
    """Each annotator's last annotation. A task that has none has a row without an id."""
    ids, annotators = table.column("annotation_id"), table.column("annotator")
    in_order = sorted((row for row in rows if ids[row]), key=lambda row: ids[row].zfill(20))
    return list({annotators[row] or row: row for row in in_order}.values())


def _values(cell: str) -> list[Any]:
    """The answers in a cell, unless it is a single choice, which is written as its name."""
    value = nested(cell)
    return [each for each in (value if isinstance(value, list) else [value]) if is_answer(each)]
