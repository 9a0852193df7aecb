"""Labelled files read against a task that already exists."""

import dataclasses
import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from after_tf.config.option import as_list
from after_tf.data.findings import Finding, about_file, about_rows, list_rows, list_values
from after_tf.data.own_files.label_cells import label_key, name_labels
from after_tf.data.own_files.label_column import find_label_columns, named_label_columns
from after_tf.data.own_files.label_reading import class_indices
from after_tf.data.own_files.label_sets import gather_labels
from after_tf.data.own_files.labelled_rows import LabelledRows, read_rows
from after_tf.data.own_files.suggested_rows import suggested_rows
from after_tf.data.own_files.text_columns import find_text_columns
from after_tf.data.tables import Table, read_table
from after_tf.data.tables.formats.folders import is_one_table
from after_tf.data.task import Split, Task
from after_tf.errors import InputError

_SHOWN_LABELS = 8


def read_labelled(
    path: str | os.PathLike[str],
    task: Task,
    *,
    text_columns: Sequence[str] | None = None,
    label_column: str | None = None,
    keep_unknown: bool = False,
    **reading: Any,
) -> tuple[Split, tuple[Finding, ...]]:
    """The rows of any labelled file, with the task's class indices, and what reading them found.

    With `keep_unknown`, labels that the task lacks are numbered after its own, and not left out.

    Raises:
        InputError: The columns are not obvious, or most rows are unusable or of unknown labels.
    """
    expected = [*(text_columns or task.text_columns), *as_list(label_column or task.label_column)]
    table = open_table(path, expected, **reading)
    rows = match_rows(table, task, text_columns, label_column, keep_unknown=keep_unknown)
    findings = (*rows.findings, *other_columns(rows, task))
    if keep_unknown:
        others = name_labels(_unknown_labels(rows, task)).values()
        task = dataclasses.replace(task, label_names=(*task.label_names, *others))
    if numbers := suggested_rows(table):
        statement = "`suggest` chose the rows for being hard, so their scores are not typical"
        findings += (about_rows("suggested_rows", statement, table.source, numbers),)
    return rows.to_split(task), findings


def files_in(paths: Sequence[Path]) -> list[Path]:
    """With each folder that is not itself a table replaced by the files directly in it."""
    files = []
    for path in paths:
        inside = [path]
        if path.is_dir() and not is_one_table(path):
            inside = sorted(p for p in path.glob("[!.]*") if p.is_file())
        if not inside:
            raise InputError(f"The folder {path} has no files directly in it.")
        files += inside
    return files


def open_table(
    path: str | os.PathLike[str],
    expected: Sequence[str | None],
    **reading: Any,
) -> Table:
    """A table that has rows."""
    names = [str(name) for name in expected if name is not None]
    file = os.path.expanduser(path)  # noqa: PTH111 - Path's raises on an unknown ~user.
    table = read_table(file, expected_columns=names, **reading)
    if not len(table):
        raise InputError(f"{table.source} has no rows. Add texts with their labels.")
    return table


def match_rows(
    table: Table,
    task: Task,
    text_columns: Sequence[str] | None,
    label_column: str | None,
    *,
    keep_unknown: bool = False,
) -> LabelledRows:
    """Reads the columns that are named, or else those that answer to the task's."""
    texts = find_text_columns(table, task, text_columns)
    if label_column is None:
        names = find_label_columns(table, task, texts)
    else:
        names = named_label_columns(table, label_column)
    table, label = gather_labels(table, names)
    return _checking_labels(read_rows(table, texts, label, task), task, keep_unknown)


def other_columns(rows: LabelledRows, task: Task) -> tuple[Finding, ...]:
    """A note on the columns that were read, if their names are not the task's."""
    if (rows.text_columns, rows.label_column) == (task.text_columns, task.label_column):
        return ()
    statement = (
        f"the text is read from {list_values(rows.text_columns)} and the label from "
        f"{rows.label_column!r}"
    )
    return (about_file("columns", statement, rows.table.source),)


def _unknown_labels(rows: LabelledRows, task: Task) -> dict[str, int]:
    known = class_indices(task)
    return {label: n for label, n in rows.spellings().items() if label_key(label) not in known}


def _checking_labels(rows: LabelledRows, task: Task, keep: bool) -> LabelledRows:
    """Rows with a label that is no class of the task are refused if they are most rows."""
    if not (unknown := _unknown_labels(rows, task)):
        return rows
    numbers, total = rows.rows_with(unknown), len(rows.kept)
    names = list(name_labels(unknown).values())
    listed = ", ".join(_with_nearest(name, task) for name in names[:_SHOWN_LABELS])
    if len(names) > _SHOWN_LABELS:
        listed += f" and {len(names) - _SHOWN_LABELS:,} more"
    if len(numbers) > total / 2 or len(unknown) == len(rows.spellings()):
        classes = list_values(task.label_names, 30)
        if task.label_codes:
            classes += f" (or {list_values(task.label_codes, 30)})"
        raise InputError(
            f"Column {rows.label_column!r} of {rows.table.source} has labels that the training "
            f"data lacks: {listed} ({list_rows(numbers)}). The known labels are {classes}. Rename "
            "the labels or remove the rows, or check --label_column; `predict` takes a file "
            "without labels."
        )
    if keep:
        statement = (
            f"{len(numbers):,} of {total:,} rows count as wrongly answered, for a label that no "
            f"training row has: {listed}"
        )
        finding = about_rows("unseen_label", statement, rows.table.source, numbers, "note")
        return dataclasses.replace(rows, findings=(*rows.findings, finding))
    statement = (
        f"{len(numbers):,} of {total:,} rows {'is' if len(numbers) == 1 else 'are'} left out of "
        f"the score for a label that no training row has: {listed}. Unless that is a misspelling, "
        "the model cannot get such a row right, so the score is flattered"
    )
    finding = about_rows("unseen_label", statement, rows.table.source, numbers)
    return dataclasses.replace(rows.parted(numbers)[0], findings=(*rows.findings, finding))


def _with_nearest(label: str, task: Task) -> str:
    """`'biling' (nearest: 'billing')`, or the label alone if no class is spelt much like it."""
    names = {label_key(name): name for name in task.label_names}
    if nearest := difflib.get_close_matches(label_key(label), names, n=1, cutoff=0.5):
        return f"{list_values([label])} (nearest: {list_values([names[nearest[0]]])})"
    return list_values([label])
