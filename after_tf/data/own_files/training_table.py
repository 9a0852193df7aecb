"""The training files as one table, and the task that its columns make."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

from after_tf.config.data_options import FileOptions
from after_tf.config.option import as_list
from after_tf.data.findings import Finding, about_file, list_values
from after_tf.data.own_files.column_kinds import describe_columns, is_positional
from after_tf.data.own_files.joining import join_tables
from after_tf.data.own_files.label_column import (
    choose_label_columns,
    named_label_columns,
    sure_labels,
)
from after_tf.data.own_files.label_sets import gather_labels
from after_tf.data.own_files.labelled_rows import both_text_and_label
from after_tf.data.own_files.scoring_files import open_table
from after_tf.data.own_files.suggested_rows import suggested_rows
from after_tf.data.own_files.task_type import find_label_format
from after_tf.data.own_files.text_columns import (
    choose_text_columns,
    resolve_text_columns,
    same_name,
)
from after_tf.data.tables import Table
from after_tf.data.tables.table import Layout
from after_tf.data.task import Task
from after_tf.errors import InputError
from after_tf.tasks import CLASSIFICATION


@dataclasses.dataclass(frozen=True)
class TrainingTable:
    """`task` still lacks its labels. `suggested` numbers the rows that `suggest` chose.

    Attributes:
        files: Each file, by what its row numbers were raised by.
    """

    table: Table
    task: Task
    group_column: str | None
    time_column: str | None
    suggested: list[int]
    findings: tuple[Finding, ...]
    layout: Layout
    files: dict[int, str]


def read_training_table(options: FileOptions) -> TrainingTable:
    """The options name columns of the first file, and the others are matched to it."""
    first, *others = _open_tables(options)
    group = _group_column(first, options)
    time = None if options.time_column is None else first.resolve(str(options.time_column))
    reserved = {name for name in (group, time) if name}
    first, task, findings = _choose_columns(first, options, reserved)
    joined = join_tables([first, *others], task, reserved)
    found = find_label_format(
        joined.table, task.label_column, options, none_is_an_answer=joined.none_is_an_answer
    )
    task = dataclasses.replace(
        task,
        task_type=found.task_type,
        metrics=found.task_type.metrics,
        label_separator=found.separator,
    )
    findings += [*joined.findings, *found.findings]
    return TrainingTable(
        joined.table,
        task,
        group,
        time,
        joined.suggested,
        tuple(findings),
        first.layout,
        joined.files,
    )


def _open_tables(options: FileOptions) -> list[Table]:
    """With the sheets of `suggest` last."""
    sources = options.train_sources
    if not sources:
        raise InputError("There is no file to train on. Pass --train_file.")
    paths = [os.path.realpath(each) for each in sources if isinstance(each, str | os.PathLike)]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"--train_file names {twice[0]} twice. Give each file once.")
    named: list[Any] = [
        *as_list(options.text_columns or ()),
        options.entity_column,
        *as_list(options.label_column or ()),
    ]
    tables = [open_table(each, named, **options.reading) for each in sources]
    return sorted(tables, key=lambda table: bool(suggested_rows(table)))


def _group_column(table: Table, options: FileOptions) -> str | None:
    """A training file that is not to be split need not have the column."""
    if options.group_column is None:
        return None
    name = str(options.group_column)
    if options.dev_file is not None and not is_positional(name):
        return same_name(table, name) or name
    return table.resolve(name)


def _choose_columns(
    table: Table, options: FileOptions, reserved: set[str]
) -> tuple[Table, Task, list[Finding]]:
    """The table with its labels in one column, and the task without its type or labels.

    `reserved` are the group and time columns.
    """
    named = options.label_column
    labels = [] if named is None else named_label_columns(table, named)
    texts = resolve_text_columns(table, as_list(options.text_columns or ()))
    entity = () if options.entity_column is None else (table.resolve(str(options.entity_column)),)
    columns = [] if texts and labels else describe_columns(table)
    columns = [column for column in columns if column.name not in entity]
    findings = []
    if not texts:
        texts = choose_text_columns(table, columns, labels or sure_labels(columns))
        if unused := [c.name for c in columns if c.is_prose and c.name not in (*texts, *labels)]:
            statement = (
                f"the model reads {list_values(texts)} and not the text in {list_values(unused)}; "
                "--text_columns takes one column or two"
            )
            findings.append(about_file("unused_text", statement, table.source, count=len(unused)))
    if entity and (len(texts) > 1 or entity[0] in (*texts, *labels)):
        raise InputError(
            f"--entity_column goes with one other column of text, and {table.source} is read for "
            f"{list_values(texts)}. Give the text, the entity and the label a column each."
        )
    texts += entity
    labels = labels or choose_label_columns(table, columns, {*texts, *reserved})
    if both := [name for name in labels if name in texts]:
        raise both_text_and_label(table, both[0])
    gathered, label = gather_labels(table, labels)
    task = Task(
        name=_folder_name(table.source),
        task_type=CLASSIFICATION,
        text_columns=texts,
        label_column=label,
        label_names=(),
        metrics=(),
        label_separator=options.label_separator,
        file_columns=table.columns if any(map(is_positional, (*texts, *labels))) else (),
        has_entity=bool(entity),
        normalize_tweets=bool(options.normalize_tweets),
    )
    return gathered, task, findings


def _folder_name(source: str) -> str:
    stem = Path(re.sub(r"(?i)\.gz$", "", source)).stem
    return re.sub(r"[^\w-]+", "_", stem)[:40].strip("_-") or "data"
