"""Labelled files read against a task that already exists."""

import os
from collections.abc import Sequence
from pathlib import Path

from after_tf.data.findings import Finding, about_file, list_rows, list_values
from after_tf.data.own_files.label_cells import label_key, name_labels
from after_tf.data.own_files.label_column import find_label_column
from after_tf.data.own_files.labelled_rows import LabelledRows, class_indices, read_rows
from after_tf.data.own_files.text_columns import find_text_columns
from after_tf.data.tables import Table, read_table
from after_tf.data.task import Split, Task
from after_tf.errors import InputError


def read_labelled(
    path: str | os.PathLike[str],
    task: Task,
    *,
    text_columns: Sequence[str] | None = None,
    label_column: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> tuple[Split, tuple[Finding, ...]]:
    """The rows of any labelled file, with the task's class indices, and what reading them found.

    Raises:
        InputError: The columns are not obvious, most rows are unusable, or a label is unknown.
    """
    expected = [*(text_columns or task.text_columns), label_column or task.label_column]
    table = open_table(path, header, encoding, expected)
    rows = match_rows(table, task, text_columns, label_column)
    if unknown := unknown_labels(rows, task):
        raise unknown_label_error(rows, task, unknown)
    findings = (*rows.findings, *other_columns(rows, task))
    return rows.to_split(task), findings


def files_in(paths: Sequence[Path]) -> list[Path]:
    """With each folder replaced by the files that are directly in it."""
    files = []
    for path in paths:
        inside = sorted(p for p in path.glob("[!.]*") if p.is_file()) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"The folder {path} has no files directly in it.")
        files += inside
    return files


def open_table(
    path: str | os.PathLike[str],
    header: bool | None,
    encoding: str | None,
    expected: Sequence[str | None],
) -> Table:
    """A table that has rows."""
    names = [str(name) for name in expected if name is not None]
    file = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises on an unknown ~user.
    table = read_table(file, header=header, encoding=encoding, expected_columns=names)
    if not len(table):
        raise InputError(f"{table.source} has no rows. Add texts with their labels.")
    return table


def match_rows(
    table: Table, task: Task, text_columns: Sequence[str] | None, label_column: str | None
) -> LabelledRows:
    """Reads the columns that are named, or else those that answer to the task's."""
    texts = find_text_columns(table, task, text_columns)
    if label_column is None:
        return read_rows(table, texts, find_label_column(table, task, texts), task)
    return read_rows(table, texts, table.resolve(str(label_column)), task)


def other_columns(rows: LabelledRows, task: Task) -> tuple[Finding, ...]:
    """A note on the columns that were read, if their names are not the task's."""
    if (rows.text_columns, rows.label_column) == (task.text_columns, task.label_column):
        return ()
    statement = (
        f"the text is read from {list_values(rows.text_columns)} and the label from "
        f"{rows.label_column!r}"
    )
    return (about_file("columns", statement, rows.table.source),)


def unknown_labels(rows: LabelledRows, task: Task) -> dict[str, int]:
    """The count of each spelling that is none of the task's labels."""
    known = class_indices(task)
    return {label: n for label, n in rows.spellings().items() if label_key(label) not in known}


def unknown_label_error(rows: LabelledRows, task: Task, unknown: dict[str, int]) -> InputError:
    known = list_values(task.label_names, 30)
    if task.label_codes:
        known += f" (or {list_values(task.label_codes, 30)})"
    return InputError(
        f"Column {rows.label_column!r} of {rows.table.source} has labels that the training data "
        f"lacks: {list_values(list(name_labels(unknown).values()))} "
        f"({list_rows(rows.rows_with(unknown))}). The known labels are {known}. Rename the labels "
        "or remove the rows, or check --label_column; `predict` takes a file without labels."
    )
