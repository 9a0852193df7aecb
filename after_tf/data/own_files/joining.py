"""Several training files as one table."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePath

from after_tf.data.findings import Finding, about_file, list_values
from after_tf.data.own_files.label_cells import PLACEHOLDERS, label_key, split_labels
from after_tf.data.own_files.label_column import find_label_column
from after_tf.data.own_files.labelled_rows import reading_notes
from after_tf.data.own_files.numbers import is_number
from after_tf.data.own_files.suggested_rows import suggested_rows
from after_tf.data.own_files.text_columns import find_text_columns, same_name
from after_tf.data.tables import Table
from after_tf.data.task import Task


@dataclasses.dataclass(frozen=True)
class Joined:
    """`suggested` holds the numbers of the rows that `suggest` chose."""

    table: Table
    suggested: list[int]
    findings: list[Finding]


def join_tables(tables: Sequence[Table], task: Task) -> Joined:
    """Under the first table's columns, which `task` names.

    A later file's row numbers are raised by a round number, which the table's source states.
    """
    first, *others = tables
    if not others:
        return Joined(first, suggested_rows(first), [])
    labels = _labels(first, task.label_column, task)
    task = dataclasses.replace(task, label_names=tuple(sorted(labels)))
    cells = tuple(map(list, first.cells))
    numbers, suggested = list(first.row_numbers), suggested_rows(first)
    source, findings = PurePath(first.source).name, list(reading_notes(first))
    step = max(1000, 10 ** len(str(max(table.row_numbers[-1] for table in tables))))
    for place, table in enumerate(others, 1):
        texts = find_text_columns(table, task, None)
        label = find_label_column(table, task, texts)
        findings += [*reading_notes(table), *_compare_labels(table, label, labels, task)]
        roles = dict(zip((*task.text_columns, task.label_column), (*texts, label), strict=True))
        for name, column in zip(first.columns, cells, strict=True):
            found = roles.get(name) or (
                name if table.columns == first.columns else same_name(table, name)
            )
            column += table.column(found) if found else [""] * len(table)
        numbers += [place * step + number for number in table.row_numbers]
        suggested += [place * step + number for number in suggested_rows(table)]
        source += f" + {PurePath(table.source).name} (rows from {place * step + 1})"
    return Joined(
        Table(source, first.columns, first.has_header, cells, numbers), suggested, findings
    )


def _labels(table: Table, column: str, task: Task) -> set[str]:
    cells = set(table.column(column))
    found = {label_key(x) for cell in cells for x in split_labels(cell, task.label_separator)}
    return found - PLACEHOLDERS


def _compare_labels(table: Table, column: str, first: set[str], task: Task) -> list[Finding]:
    own = _labels(table, column, task)
    if not own:
        statement = f"no row has a label in column {column!r}, so the file adds nothing"
        return [about_file("missing_label", statement, table.source, "warning")]
    if len(first) > 1 and own.isdisjoint(first) and not all(map(is_number, own | first)):
        statement = (
            f"column {column!r} has none of the first training file's labels, so "
            f"{list_values(sorted(own))} will be learnt beside {list_values(sorted(first))}"
        )
        return [about_file("other_labels", statement, table.source, "warning", len(own))]
    if column != task.label_column:
        return [about_file("columns", f"the label is read from {column!r}", table.source)]
    return []
